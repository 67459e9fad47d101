"""Clusters whose objects have the size and the variety of those in production."""
