"""A local control plane with simulated nodes, for trying Berth and for testing it."""
