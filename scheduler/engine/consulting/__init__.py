"""Attempts that ask extenders, and so are suspended until the answers come."""
