"""The plain form of a plugin, which is asked about one node at a time."""
