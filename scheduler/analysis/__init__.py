"""Questions about a cluster, answered by the engine with no I/O."""
