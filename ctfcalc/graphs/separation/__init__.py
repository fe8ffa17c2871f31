"""d-separation among counterfactuals: `walk` is the plain test that the kernel trusts, and `paths` the fast one."""
