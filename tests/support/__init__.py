"""An API server in memory, and an engine wired to it."""
