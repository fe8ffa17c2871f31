"""The program over response functions, and the bounds and constraints that it gives as formulas."""
