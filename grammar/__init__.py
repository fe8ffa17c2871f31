"""Text to terms and graphs."""
