"""The cluster as columns and indexes, and trial changes to it."""
