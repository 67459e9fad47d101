"""What `scheduler` and `scheduler.testing` export."""

import dataclasses
import inspect
from enum import Enum

import scheduler
import scheduler.testing
from scheduler.adapters.plugin_sources import ENTRY_POINT_GROUP
from scheduler.config.user_plugins import METHODS

# The built-in plugins share these classes, and have more of them than users do.
_PLUGIN_MEMBERS = {*METHODS, "name", "data", "reads", "refresh_seconds"}
_SUPPORTED = {
    **dict.fromkeys(("Plugin", "NodePlugin", "QueuePlugin"), _PLUGIN_MEMBERS),
    "Reason": {"text", "evicting_helps"},
    "Hold": {"text", "unschedulable"},
}


def names():
    yield f"entry points {ENTRY_POINT_GROUP}"
    for module in (scheduler, scheduler.testing):
        for name in module.__all__:
            path, exported = f"{module.__name__}.{name}", getattr(module, name)
            if inspect.isclass(exported):
                yield from _of_class(path, exported, _SUPPORTED.get(name))
            else:
                yield path + _signature(exported)


def _of_class(path, exported, supported):
    if issubclass(exported, Exception):
        base = next(each for each in exported.__mro__ if each.__module__ == "builtins")
        yield f"{path} is a kind of {base.__name__}"
        if (
            "__init__" in vars(exported) and exported.__name__ in scheduler.__all__
        ):  # users raise it
            yield path + _signature(exported)
    elif issubclass(exported, Enum):
        yield from (f"{path}.{each.name}" for each in exported)
    elif issubclass(exported, tuple):
        yield path + _signature(exported, supported)
    elif dataclasses.is_dataclass(exported) and not supported:
        yield from (f"{path}.{field.name}" for field in dataclasses.fields(exported))
    else:
        if exported is scheduler.testing.Harness:
            yield path + _signature(exported)
        for name in dir(exported):
            if name in supported if supported else not name.startswith("_"):
                yield f"{path}.{name}{_of_member(getattr(exported, name))}"


def _of_member(member):
    if inspect.isfunction(member):
        return _signature(member).replace("self, ", "").replace("(self)", "()")
    return f" = {member}" if isinstance(member, Enum | float) else ""


def _signature(function, supported=None):
    """Without types, which name internal classes."""
    kept = [
        each.replace(annotation=each.empty, default=_shown(each.default))
        for each in inspect.signature(function).parameters.values()
        if supported is None or each.name in supported
    ]
    return str(inspect.Signature(kept)).replace("Ellipsis", "...")


def _shown(default):
    return ... if type(default) is object else default
