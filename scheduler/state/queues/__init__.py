"""Queues: their tree, and who uses how much of which."""
