"""Finds users' plugins: in files, in modules and behind entry points. Loading one runs its code."""

import importlib
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from scheduler.adapters.files import read_text
from scheduler.config.catalogue import Catalogue
from scheduler.config.registry import Registration
from scheduler.config.user_plugins import points_of, register
from scheduler.framework.guard.calls import describe_error
from scheduler.framework.plugin import Plugin
from scheduler.framework.queue_order import QueuePlugin
from scheduler.model.errors import BerthError
from scheduler.model.text import printable

ENTRY_POINT_GROUP = "berth.plugins"
MAX_PLUGIN_BYTES = 2 * 1024 * 1024


def find_plugins(sources: Iterable[str]) -> Catalogue:
    """A source is the path of a `.py` file, or the name of a module."""
    loaded: dict[str, Registration] = {}
    for source in {os.path.realpath(each): each for each in sources}.values():
        for plugin_type in _plugins_in(_load(source), source):
            found = register(plugin_type, source)
            earlier = loaded.setdefault(plugin_type.__name__, found)
            if earlier.implementation is not plugin_type:
                raise BerthError(
                    f"{earlier.origin} and {source} both have a plugin {plugin_type.__name__}"
                )
    return Catalogue(loaded, _installed())


def _load(source: str) -> ModuleType:
    is_module_name = all(part.isidentifier() for part in source.split("."))
    if source.lower().endswith(".py") or not is_module_name:
        return _run_file(source)
    with _importing(source):
        try:
            return importlib.import_module(source)
        except ModuleNotFoundError as error:
            if not f"{source}.".startswith(f"{error.name}."):
                raise
    raise BerthError(f"no module {source} is installed; a file's name must end in .py")


def _run_file(path: str) -> ModuleType:
    """Under a name of its own, so that a file called `json.py` hides no library."""
    text = read_text(path, MAX_PLUGIN_BYTES)
    module = ModuleType(f"berth_plugin_{len(sys.modules)}_{Path(path).stem.replace('.', '_')}")
    module.__file__ = str(Path(path).absolute())
    sys.modules[module.__name__] = module  # dataclasses look their module up
    with _importing(path):
        exec(compile(text, module.__file__, "exec", dont_inherit=True), vars(module))
    return module


def _plugins_in(module: ModuleType, source: str) -> list[type]:
    """Its public plugin classes, but for those that it imports only to subclass."""
    found = [
        value
        for name, value in vars(module).items()
        if _is_plugin(value)
        and not name.startswith("_")
        and not value.__module__.startswith("scheduler.")
    ]
    bases = {base for each in found for base in each.__mro__[1:]}
    found = [each for each in found if each not in bases or _stands_alone(each, module)]
    if not found:
        raise BerthError(f"{source} has no subclass of NodePlugin, Plugin or QueuePlugin")
    return found


def _stands_alone(base: type, module: ModuleType) -> bool:
    return base.__module__ == module.__name__ and bool(points_of(base))


def _is_plugin(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Plugin | QueuePlugin)


def _installed() -> dict[str, Callable[[], Registration]]:
    by_name: dict[str, list[EntryPoint]] = {}
    for point in entry_points(group=ENTRY_POINT_GROUP):
        by_name.setdefault(point.name, []).append(point)
    return {name: partial(_load_entry_point, points) for name, points in sorted(by_name.items())}


def _load_entry_point(points: list[EntryPoint]) -> Registration:
    point, origin = points[0], f"entry point {points[0].value}"
    if len({each.value for each in points}) > 1:
        listing = " and ".join(sorted(each.value for each in points))
        raise BerthError(f"{point.name} is installed twice, as {listing}; uninstall one")
    with _importing(origin):
        found = point.load()
    if not _is_plugin(found):
        raise BerthError(f"{origin} is no subclass of NodePlugin, Plugin or QueuePlugin")
    if found.__name__ != point.name:
        raise BerthError(f"{origin} must be called {found.__name__}, not {point.name}")
    return register(found, origin)


@contextmanager
def _importing(source: str) -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        place = f"{Path(error.filename or source).name}:{error.lineno or 1}"
        raise BerthError(printable(f"cannot load {source}: {error.msg} at {place}")) from None
    except (Exception, SystemExit) as error:
        stack = traceback.extract_tb(error.__traceback__)
        lines = [f" at {Path(f.filename).name}:{f.lineno}" for f in stack if f.name == "<module>"]
        place = lines[-1] if lines else ""
        raise BerthError(
            printable(f"cannot load {source}: {describe_error(error)}{place}")
        ) from None
