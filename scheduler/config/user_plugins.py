"""Checks a user's plugin class, and registers it like a built-in one."""

import dataclasses
import inspect
import math
from typing import get_origin, get_type_hints

from scheduler.config.convert import describe_type, fields_of
from scheduler.config.findings import Findings, nearest
from scheduler.config.registry import DEFAULTS, Registration
from scheduler.framework.guard.calls import Calls, Guarded, describe_error
from scheduler.framework.guard.order import GuardedOrder
from scheduler.framework.guard.plugin import GuardedPlugin, filters, scores
from scheduler.framework.plain.plugin import NodePlugin
from scheduler.framework.plugin import Plugin, Reads
from scheduler.framework.queue_order import QueuePlugin
from scheduler.model.errors import BerthError

MIN_REFRESH_SECONDS = 0.1

METHODS = {
    "key": ("pod", "cluster", "now"),
    "filter": ("key", "rows"),
    "score": ("key", "rows"),
    "normalise": ("key", "raw"),
    "check": ("key", "node"),
    "rate": ("key", "node"),
    "rank": ("pod",),
    "fetch": (),
}
_RESERVED = {*METHODS, "data", "name", "reads"}
_INTERNAL = ("gate", "minds", "wakes", "awaits", "shortfalls", "watches", "takes_numbers")


def points_of(candidate: object) -> tuple[str, ...]:
    """Where a class would run. Nowhere means that it is no plugin, or only a base for others."""
    if not isinstance(candidate, type):
        return ()
    if issubclass(candidate, QueuePlugin):
        return ("queueSort",) if candidate.rank is not QueuePlugin.rank else ()
    if not issubclass(candidate, Plugin):
        return ()
    return ("filter",) * filters(candidate) + ("score",) * scores(candidate)


def register(plugin_type: type, origin: str) -> Registration:
    try:
        problem = _find_problem(plugin_type)
    except NameError as error:
        problem = f"has a type annotation that cannot be resolved: {describe_error(error)}"
    if problem:
        raise BerthError(f"{origin}: {plugin_type.__name__} {problem}")
    return Registration(plugin_type, points_of(plugin_type), origin=origin)


def guard(plugin: object, path: str, findings: Findings) -> Guarded | None:
    assert isinstance(plugin, Plugin | QueuePlugin)
    guarded = (
        GuardedOrder(plugin, Calls(plugin))
        if isinstance(plugin, QueuePlugin)
        else GuardedPlugin(plugin, Calls(plugin))
    )
    seconds: object = plugin.refresh_seconds
    is_valid = isinstance(seconds, int | float) and MIN_REFRESH_SECONDS <= seconds < math.inf
    if guarded.fetches and not is_valid:
        findings.refuse(f"{path}.refreshSeconds", f"must be a number from {MIN_REFRESH_SECONDS} up")
        return None
    return guarded


def _find_problem(plugin_type: type) -> str:
    if plugin_type.__name__ in DEFAULTS:
        return "has the name of one of kube-scheduler's plugins; rename it"
    if problem := _field_problem(plugin_type) or _method_problem(plugin_type):
        return problem
    if not points_of(plugin_type):
        return "does nothing: give it check or rate, filter or score, or rank"
    if issubclass(plugin_type, Plugin) and not isinstance(plugin_type.reads, Reads):
        return "must set reads to a member of Reads"
    return ""


def _field_problem(plugin_type: type) -> str:
    declared = {field.name for field in dataclasses.fields(plugin_type)}
    if taken := sorted(declared & _RESERVED):
        return f"has an argument called {taken[0]}, a name that every plugin uses; rename it"
    for name, hint in get_type_hints(plugin_type).items():
        is_class_variable = "ClassVar" in str(get_origin(hint) or hint)
        if name not in declared and name not in _RESERVED and not is_class_variable:
            return f"needs @dataclass(frozen=True), which makes {name} an argument"
    for name, field in fields_of(plugin_type).items():
        try:
            describe_type(field.type)
        except TypeError as error:
            return f"has the argument {name}, but {error}"
    return ""


def _method_problem(plugin_type: type) -> str:
    base = next(each for each in (NodePlugin, Plugin, QueuePlugin) if issubclass(plugin_type, each))
    own = {
        name
        for name in (*METHODS, *_INTERNAL)
        if getattr(plugin_type, name, None) is not getattr(base, name, None)
    }
    for name in sorted(own):
        if name in _INTERNAL:
            if hasattr(base, name):
                return f"overrides {name}, which only Berth's own plugins can"
        elif not hasattr(base, name):
            return f"has {name}, which a subclass of {base.__name__} is never asked for"
        elif not _accepts(plugin_type, name):
            return f"must define {name} as `def {name}({', '.join(('self', *METHODS[name]))})`"
    rules = [name for name in ("check", "rate", "filter", "score") if hasattr(base, name)]
    if own.isdisjoint(rules):  # it would pass every node
        for name in sorted(set(dir(plugin_type)) - set(dir(base))):
            if callable(getattr(plugin_type, name)) and (meant := nearest(name, rules, 0.7)):
                return f"has {name}, which Berth never calls; did you mean {meant}?"
    if hasattr(plugin_type, "normalize") and "normalise" not in own:
        return "has normalize, but the method is spelt normalise"
    return ""


def _accepts(plugin_type: type, name: str) -> bool:
    method = getattr(plugin_type, name)
    if not callable(method) or inspect.iscoroutinefunction(method):
        return False
    takes_self = inspect.isfunction(inspect.getattr_static(plugin_type, name))
    try:
        if takes_self:
            inspect.signature(method).bind(None, *METHODS[name])
    except TypeError:
        return False
    return True
