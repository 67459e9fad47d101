"""The fields that `-o json` prints, and those of the log as JSON."""

import json
import logging
from unittest import mock

from msgspec import inspect

from scheduler.analysis.capacity.compaction import Compaction
from scheduler.analysis.capacity.headroom import Headroom
from scheduler.analysis.explain.answers import Explanation, Overview
from scheduler.analysis.queues.overview import QueueOverview
from scheduler.analysis.rightsizing.report import Report
from scheduler.analysis.shadow.choices import Act, Choice, Disagreement, Objection
from scheduler.analysis.shadow.engine import Shadow
from scheduler.analysis.simulation.result import Comparison
from scheduler.cli.logs import JsonFormatter
from scheduler.config.catalogue import Catalogue
from scheduler.config.describe import describe
from scheduler.config.listing import list_plugins
from scheduler.config.load import load_config
from scheduler.live import shadowing
from scheduler.model.errors import BerthError
from scheduler.model.pod import parse_pod
from tests.builders import pod
from tests.compatibility import SAMPLES

_SCALARS = {
    inspect.StrType: "string",
    inspect.LiteralType: "string",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
    inspect.AnyType: "anything",
}


def fields():
    shapes = {
        "explain POD": _of_struct(Explanation),
        "explain -f": [".items[]: as for explain POD"],
        "explain": _of_struct(Overview),
        "capacity POD": _of_struct(Headroom),
        "capacity": [*_of_struct(Compaction), ".caveats[]: string"],
        "queues": _of_struct(QueueOverview),
        "rightsize": _of_struct(Report),
        "simulate": _of_simulation(),
        "plugins": _of_plugins(),
        "config show": _of_configuration(),
        "--log-format json": _of_log(),
    }
    for command, lines in shapes.items():
        yield from (f"{command} {line}" for line in lines)


def _of_struct(struct):
    return _of_type("", inspect.type_info(struct))


def _of_type(path, shape):
    match shape:
        case inspect.UnionType():
            yield f"{path}: may be null"
            [present] = (each for each in shape.types if not isinstance(each, inspect.NoneType))
            yield from _of_type(path, present)
        case inspect.StructType():
            for field in shape.fields:
                yield from _of_type(f"{path}.{field.encode_name}", field.type)
        case inspect.CollectionType():
            yield from _of_type(f"{path}[]", shape.item_type)
        case inspect.DictType():
            yield from _of_type(f"{path}.*", shape.value_type)
        case _:
            yield f"{path}: {_SCALARS[type(shape)]}"
            yield from (f"{path} = {value}" for value in getattr(shape, "values", ()))


def _of_simulation():
    """As `print_as_json` reshapes it."""
    for line in _of_struct(Comparison):
        if not line.startswith((".variants[].result.timeline", ".variants[].result.notes")):
            yield line.replace(".result.", ".")


def _of_plugins():
    def load():
        raise BerthError("it cannot be imported")

    listing = list_plugins(Catalogue(installed={"Broken": load}))
    return paths_in({"plugins": listing}, ".plugins[].args[].default")


def _of_configuration():
    config = load_config((SAMPLES / "configuration.yaml").read_text())
    return paths_in(describe(config), ".profiles[].pluginConfig[].args")


def _of_log():
    settings = load_config(None).settings
    objection = Objection("", "b", settings.profiles[0].filters[:1], {"NodeAffinity": 1})
    choice = Choice(Act.BIND, parse_pod(json.dumps(pod("p")).encode()), "a")
    with (
        mock.patch.object(shadowing.log, "handle") as handle,
        mock.patch.object(shadowing.log, "isEnabledFor", return_value=True),
    ):
        shadowing._log_disagreement(Disagreement(choice, objection))
        shadowing._log_totals(Shadow(settings, print))
    crash = logging.makeLogRecord({"exc_info": (ValueError, ValueError(), None)})
    for record in (crash, *(call.args[0] for call in handle.call_args_list)):
        yield from paths_in(json.loads(JsonFormatter().format(record)), ".disagreement.points")
    yield from (f".disagreement.decision = {each}" for each in Act)


def paths_in(value, opaque=None, path=""):
    """Those of the leaves, as jq writes them. The keys under the path `opaque` are data."""
    if isinstance(value, dict) and path != opaque:
        for name, item in value.items():
            yield from paths_in(item, opaque, f"{path}.{name}")
    elif isinstance(value, list) and path != opaque:
        for item in value:
            yield from paths_in(item, opaque, f"{path}[]")
    else:
        yield path
