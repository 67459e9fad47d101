class ReadsUsage:
    """Marks a plugin that reads `cluster.loads`, which is else never measured."""
