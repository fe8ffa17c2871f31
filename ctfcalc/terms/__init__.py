"""Counterfactual events and the formulas built from them."""
