class ReadsHistory:
    """Marks a plugin that reads `cluster.history` or `cluster.starting`, which are else empty."""
