"""Finding the steps that lead from a query to its estimand."""
