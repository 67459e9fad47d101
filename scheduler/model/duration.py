"""The type of an argument that a file gives as Go writes it, such as 1m30s."""

from typing import NewType

Duration = NewType("Duration", float)
"""Seconds."""
