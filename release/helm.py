"""Helm, fetched on first use like the Kubernetes programs."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path

from scheduler.model.errors import BerthError
from scheduler.sandbox.binaries import Bundle, installed

ROOT = Path(__file__).parents[1]
CHART = ROOT / "charts" / "berth"
RELEASE, NAMESPACE = "berth", "berth-system"
HELM_3, HELM_4 = "3.19.0", "4.2.0"


class HelmError(BerthError):
    """What Helm printed as it failed."""


def helm_program(version: str = HELM_3) -> Path:
    bundle = Bundle(f"helm-{version}", "Helm", (f"kubernetes-helm =={version}",), ("helm",))
    return installed(bundle) / "bin" / "helm"


def helm(
    *arguments: str | Path, values: Mapping[str, object] | None = None, version: str = HELM_3
) -> str:
    command = [helm_program(version), *arguments]
    if values is not None:
        command.append("--values=-")
    result = subprocess.run(
        command, input=json.dumps(values), capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise HelmError(result.stderr.strip())
    return result.stdout


def template(values: Mapping[str, object], *arguments: str) -> str:
    """It contacts no cluster."""
    return helm("template", RELEASE, CHART, f"--namespace={NAMESPACE}", *arguments, values=values)
