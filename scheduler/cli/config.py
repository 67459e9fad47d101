"""`berth config check` and `berth config show`."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scheduler.cli.options import PluginSources, Preset, read_config
from scheduler.cli.tables import print_table

if TYPE_CHECKING:
    from scheduler.config.load import Config

app = typer.Typer(help="Check a KubeSchedulerConfiguration, or see what it means.")

_FILE_HELP = "YAML or JSON, alone or inside a ConfigMap; - reads standard input."


class Shown(StrEnum):
    TABLE = "table"
    JSON = "json"
    YAML = "yaml"


@app.command()
def check(
    file: Annotated[Path, typer.Argument(help=_FILE_HELP)],
    preset: Preset = None,
    plugin: PluginSources = None,
) -> None:
    """Report every mistake in a file, and exit with 1 if there is one. Needs no cluster."""
    config = read_config(file, plugin, preset=preset)
    _print_notices(config)
    print(f"Valid. Berth would serve: {', '.join(each.name for each in config.settings.profiles)}")


@app.command()
def show(
    file: Annotated[Path | None, typer.Argument(help=_FILE_HELP)] = None,
    preset: Preset = None,
    plugin: PluginSources = None,
    output: Annotated[
        Shown, typer.Option("--output", "-o", help="The format. yaml is a file for --config.")
    ] = Shown.TABLE,
) -> None:
    """Print the effective profiles: plugins, weights and args. With no file, the defaults."""
    from scheduler.config.describe import as_file, describe

    config = read_config(file, plugin, preset=preset)
    if output is Shown.JSON:
        print(json.dumps(describe(config), indent=2))
        return
    _print_notices(config)
    if output is Shown.YAML:
        print(_as_yaml(as_file(config)))
    else:
        _print_tables(describe(config))


def _print_notices(config: "Config") -> None:
    for notice in config.notices:
        print(f"notice: {notice}", file=sys.stderr)


def _print_tables(description: dict[str, Any]) -> None:
    print(_as_yaml({k: v for k, v in description.items() if k not in ("profiles", "notices")}))
    for profile in description["profiles"]:
        share = profile["percentageOfNodesToScore"]
        scored = "all" if share == 100 else f"{share}% of"
        print(f"\nProfile {profile['schedulerName']} (scores {scored} nodes)")
        _print_plugins(profile["plugins"])
        if args := {entry["name"]: entry["args"] for entry in profile["pluginConfig"]}:
            print("\n" + _as_yaml({"Args": args}))


def _print_plugins(plugins: dict[str, list[dict[str, Any]]]) -> None:
    rows = [("POINT", "PLUGIN", "WEIGHT")]
    for point, entries in plugins.items():
        for index, entry in enumerate(entries or [{"name": "(none)"}]):
            rows.append(("" if index else point, entry["name"], str(entry.get("weight", ""))))
    print_table(rows)


def _as_yaml(values: dict[str, Any]) -> str:
    import yaml

    return yaml.safe_dump(values, sort_keys=False).rstrip()
