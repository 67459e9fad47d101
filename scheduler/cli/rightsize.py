"""`berth rightsize`."""

from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from scheduler.cli.judging import JudgeBy, open_world
from scheduler.cli.options import (
    Context,
    Kubeconfig,
    PluginSources,
    Preset,
    Prometheus,
    PrometheusConfig,
    read_config,
)
from scheduler.cli.sources import Namespace
from scheduler.cli.tables import print_json
from scheduler.cli.words import UsageError
from scheduler.model.duration import seconds_with_days

if TYPE_CHECKING:
    from scheduler.analysis.rightsizing.recommending import Rule
    from scheduler.analysis.rightsizing.report import Report

_LONGEST_HISTORY, _LONGEST_SAMPLING = "14d", "1d"  # a profile keeps the peaks of 15 dates
_NO_HISTORY = (
    "the metrics API has no history to recommend from; give --prometheus URL, "
    "or watch present use for a while, as with --sample 30m"
)


class Layout(StrEnum):
    TABLE = "table"
    JSON = "json"
    PATCHES = "patches"


def _duration(text: str) -> object:
    return typer.Option(metavar="DURATION", help=text, show_default=False)


def rightsize(
    target: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TYPE/NAME]", help="Only this workload.", show_default=False),
    ] = None,
    namespace: Namespace = None,
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="Size the workloads of every namespace.")
    ] = False,
    prometheus: Prometheus = None,
    prometheus_config: PrometheusConfig = None,
    history: Annotated[str | None, _duration("How far back to look. Otherwise 7d.")] = None,
    sample: Annotated[
        str | None, _duration("In place of history, watch use for this long.")
    ] = None,
    min_history: Annotated[
        str | None, _duration("With less, recommend nothing. Otherwise 1d, or half of --sample.")
    ] = None,
    percentile: Annotated[
        float, typer.Option(metavar="N", help="Of use, for the request: 50 to 100.")
    ] = 90,
    headroom: Annotated[
        float,
        typer.Option(
            metavar="PERCENT", help="Of the limit above the peak, given a week's history."
        ),
    ] = 20,
    config: JudgeBy = None,
    preset: Preset = None,
    plugin: PluginSources = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    output: Annotated[Layout, typer.Option("--output", "-o", help="The format.")] = Layout.TABLE,
) -> None:
    """Recommend requests and limits from measured use. It changes nothing."""
    if target and all_namespaces:
        raise UsageError("a workload is in one namespace, so leave out --all-namespaces")
    if history is not None and sample is not None:
        raise UsageError("give either --history or --sample")
    back = _seconds("--history", "7d" if history is None else history, _LONGEST_HISTORY)
    watched = None if sample is None else _seconds("--sample", sample, _LONGEST_SAMPLING)
    rule = _rule(percentile, headroom, min_history, back, watched)

    import asyncio

    from scheduler.adapters.kube.client import ApiClient
    from scheduler.adapters.kube.credentials import load_credentials
    from scheduler.adapters.objects.cluster import take_snapshot
    from scheduler.adapters.usage.choosing import open_source, read_usage_settings
    from scheduler.cli.rightsize_output import print_patches, print_report
    from scheduler.cli.rightsize_running import Question, answer

    settings = read_usage_settings(prometheus, prometheus_config)
    if str(config) != "-":  # a mistake is to show now, not after the history has been read
        read_config(config, plugin, preset=preset)
    credentials = load_credentials(kubeconfig, context)
    own = (namespace or "").strip().lower() or credentials.namespace
    judge = partial(open_world, config=config, preset=preset, sources=plugin, seed=0)
    counting = None if output is Layout.PATCHES else judge
    question = Question(
        None if all_namespaces else own, target or [], back, watched, rule, counting
    )

    async def ask() -> "Report":
        async with ApiClient(credentials) as client, open_source(settings, client) as source:
            if not (watched or source.has_history):
                raise UsageError(_NO_HISTORY)
            return await answer(question, await take_snapshot(credentials, own), client, source)

    report = asyncio.run(ask())
    if output is Layout.JSON:
        print_json(report)
    elif output is Layout.TABLE:
        print_report(report, has_namespaces=all_namespaces)
    else:
        cluster = {"kubeconfig": kubeconfig and kubeconfig.absolute(), "context": context}
        print_patches(report, [f"--{flag}={value}" for flag, value in cluster.items() if value])


def _rule(
    percentile: float, headroom: float, min_history: str | None, back: float, watched: float | None
) -> "Rule":
    from scheduler.analysis.rightsizing.recommending import Rule

    if not 50 <= percentile <= 100:
        raise UsageError(f"--percentile must be from 50 to 100, not {percentile:g}")
    if not (headroom == 0 or 1 <= headroom <= 1000):
        raise UsageError(f"--headroom is in percent: 0, or from 1 to 1000, not {headroom:g}")
    least = watched / 2 if watched else Rule.min_history
    if min_history is not None:
        least = _seconds("--min-history", min_history, _LONGEST_HISTORY, may_be_zero=True)
    if least >= (watched or back):
        flag = "--sample" if watched else "--history"
        raise UsageError(f"{flag} must be longer than --min-history ({min_history or '1d'})")
    return Rule(percentile, headroom, least)


def _seconds(flag: str, text: str, longest: str, *, may_be_zero: bool = False) -> float:
    seconds = seconds_with_days(text)
    if seconds is None or seconds < 0 or not (seconds or may_be_zero):
        raise UsageError(f"{flag} takes a duration such as 30m, 12h or 7d, not {text[:40]!r}")
    if seconds > (seconds_with_days(longest) or 0):
        raise UsageError(f"{flag} can be at most {longest}")
    return seconds
