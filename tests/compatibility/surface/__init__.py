"""What Berth offers, derived from its code: one fact on each line."""

import hashlib

from tests.compatibility import SAMPLES
from tests.compatibility.surface import (
    commands,
    configuration,
    literals,
    outputs,
    python,
    schemas,
    serving,
)

LISTINGS = SAMPLES.parents[1] / "listings"


def _samples():
    """So that a search and replace cannot change one along with the code."""
    for path in SAMPLES.parent.rglob("*.*"):
        if path.is_file() and path.suffix != ".pyc":
            digest = hashlib.sha256(path.read_bytes()).hexdigest()
            yield f"{path.relative_to(SAMPLES.parent)} {digest[:16]}"


SURFACES = {
    "commands": commands.commands,
    "environment": literals.environment,
    "json-output": outputs.fields,
    "routes": serving.routes,
    "metrics": serving.metrics,
    "labels-and-annotations": literals.labels_and_annotations,
    "reasons": literals.reasons,
    "resources": schemas.resources,
    "chart-values": schemas.chart_values,
    "configuration": configuration.fields,
    "plugins-and-presets": configuration.plugins_and_presets,
    "expression-variables": configuration.expression_variables,
    "sheet-columns": configuration.sheet_columns,
    "python": python.names,
    "samples": _samples,
}


def offered(name):
    return set(SURFACES[name]())


def listed(name):
    return set((LISTINGS / f"{name}.txt").read_text().splitlines())


def complaints(offered, listed):
    found = []
    if gone := sorted(listed - offered):
        advice = "This breaks the promise of docs/compatibility.md. Gone or changed:"
        found.append("\n  ".join([advice, *gone]))
    if new := sorted(offered - listed):
        advice = "Not listed. To keep these for good, run `python -m tests.compatibility`:"
        found.append("\n  ".join([advice, *new]))
    return "\n".join(found)
