"""kopf operators, each on a thread of its own."""
