"""Runs the `berth` command in this process."""

import sys
from unittest import mock

from scheduler.cli.main import main


def berth(*words, entry=main):
    """Its exit status."""
    with mock.patch.object(sys, "argv", ["berth", *map(str, words)]):
        try:
            entry()
        except SystemExit as exit:
            return exit.code
    return 0
