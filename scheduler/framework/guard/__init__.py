"""Stands between the engine and a user's plugin: checks its answers, names it and times it."""
