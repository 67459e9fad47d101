"""Simulated nodes: one process that reports what every node's kubelet would, and runs nothing."""
