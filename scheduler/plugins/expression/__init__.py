"""Filters and scores that a configuration writes in CEL."""

from scheduler.plugins.expression.plugin import Expression

__all__ = ["Expression"]
