"""Gangs, from their first member to their start or release, and room that is kept for jobs."""
