"""Measured use: what each workload tends to use, and what each node does now."""
