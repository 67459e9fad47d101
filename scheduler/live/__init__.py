"""Keeps an engine fed from a cluster, and performs its actions."""
