"""Checks a plugin's argument that names a label."""

from scheduler.framework.plugin import ArgumentError
from scheduler.model.labels import is_label_key


def check_label_key(field: str, key: str) -> None:
    if not is_label_key(key):
        raise ArgumentError(field, f"{key[:80]!r} is not a label key")
