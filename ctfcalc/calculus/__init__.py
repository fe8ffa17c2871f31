"""The rules of the counterfactual calculus, derivations, and the kernel that checks them."""
