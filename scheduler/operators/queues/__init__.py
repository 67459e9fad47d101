"""Keeps the status of each Queue."""
