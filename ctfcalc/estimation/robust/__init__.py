"""Doubly robust, cross-fitted estimates."""
