"""Showing that a query is not identifiable by the rank of its gradient and those of the data."""
