"""The user's tables, coded for the estimators."""
