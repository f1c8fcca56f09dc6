"""Plumbing that every other package shares; it knows nothing of the paper."""
