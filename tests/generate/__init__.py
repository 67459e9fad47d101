"""Seeded random clusters, pods and configurations that a real API server accepts."""
