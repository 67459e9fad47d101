"""Sizes running pods by their use, as each ResizePolicy asks."""
