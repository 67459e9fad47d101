"""Berth against the real kube-scheduler, on random clusters. See docs/testing.md."""
