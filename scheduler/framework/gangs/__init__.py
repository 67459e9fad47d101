"""Deciding for a whole gang. All of it leaves the cluster as it was."""
