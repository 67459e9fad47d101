"""The plugin contract, and the runner that filters, scores and caches."""
