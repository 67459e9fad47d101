"""Kubernetes objects as typed structs: quantities, selectors, requests."""
