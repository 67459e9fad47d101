"""Victims where queues shield some pods, and expose others."""
