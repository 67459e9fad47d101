"""Kubernetes objects in bulk: from files, from a cluster, and to a snapshot."""
