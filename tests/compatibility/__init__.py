"""Holds Berth to the promise of docs/compatibility.md."""

from pathlib import Path

import yaml

SAMPLES = Path(__file__).parent / "samples" / "v1alpha1"


def sample(name):
    """The one document of a sample in YAML or JSON."""
    return yaml.safe_load((SAMPLES / name).read_text())
