"""Berth, a Kubernetes scheduler. The packages below this one are internal."""
