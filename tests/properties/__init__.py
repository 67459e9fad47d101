"""Seeded tests of what must hold under any sequence of events."""
