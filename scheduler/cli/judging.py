"""The rules by which the commands that only read judge a cluster."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scheduler.cli.options import read_config
from scheduler.model.errors import BerthError

if TYPE_CHECKING:
    from scheduler.analysis.world import World
    from scheduler.framework.policy import Policy
    from scheduler.model.snapshot import Snapshot

JudgeBy = Annotated[
    Path | None,
    typer.Option("--config", help="A KubeSchedulerConfiguration, in place of the published one."),
]


def open_world(
    snapshot: "Snapshot",
    config: Path | None,
    preset: str | None,
    sources: list[str] | None,
    *,
    seed: int | None = None,
    is_followed: bool = False,
) -> "World":
    """Whoever follows a world also keeps its plugins' data fresh."""
    from scheduler.adapters.plugin_sources import find_plugins
    from scheduler.analysis.world import World

    prepare = None if is_followed else fetch_once
    if config or preset:
        given = read_config(config, sources, preset=preset)
        return World(snapshot, given, seed=seed, prepare=prepare)
    return World(snapshot, catalogue=find_plugins(sources or ()), seed=seed, prepare=prepare)


def fetch_once(plugins: Iterable["Policy"]) -> None:
    from scheduler.framework.guard.calls import describe_error

    for plugin in {id(each): each for each in plugins if each.fetches}.values():
        try:
            plugin.receive(plugin.fetch())
        except Exception as error:
            failure = f"fetch() raised {describe_error(error)}"
            raise BerthError(f"the plugin {plugin.name} has no data: {failure}") from None
