"""The user's own proofs."""
