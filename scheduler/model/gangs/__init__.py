"""Gangs as users write them: on pods, and as the PodGroups of two APIs."""
