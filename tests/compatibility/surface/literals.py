"""Names that stand in the source as plain text, wherever the code that uses them is."""

import ast
import os
import re
from unittest import mock

from yarl import URL

from release.helm import CHART, ROOT
from scheduler.adapters.kube.proxies import proxy_from_environment
from scheduler.config.registry import DEFAULTS, OPTIONAL
from scheduler.model.snapshot import KINDS

# By a part of the path. The first that matches counts.
_SUBJECTS = {
    "/federation/": "federation",
    "/operators/resizing/": "resizing",
    "/operators/queues/": "queues",
    "/state/queues/": "queues",
    "/engine/": "scheduling",
    "/framework/": "scheduling",
    "/plugins/": "scheduling",
}

# Words of that form which are Kubernetes's to keep, or which the configuration's listing has.
_NOT_REASONS = """
    True False Unknown Normal Warning
    Always BestEffort ConfigMap Deferred DoNotSchedule Foreground FromClaim FromClass In Indexed
    Infeasible NoSchedule NotFound PodResizeInProgress PodResizePending PreferNoSchedule
    ReadWriteOncePod RestartContainer ScheduleAnyway Secret ServiceAccount
    Fewest LeastAllocated List Most MostAllocated RequestedToCapacityRatio System
""".split()  # noqa: SIM905


def environment():
    for _, text in _literals(r"(BERTH_|KUBE|XDG_)[A-Z_]+|no_proxy"):
        yield text.upper()
    for scheme in ("http", "https"):
        name = f"{scheme.upper()}_PROXY"
        with mock.patch.dict(os.environ, {name: "proxy.invalid"}, clear=True):
            is_read = proxy_from_environment(URL(f"{scheme}://cluster.invalid"))
        if is_read:
            yield name


def labels_and_annotations():
    """With the finalizer, which is the value of `managedBy` too. `unused` is never written."""
    templates = (path.read_text() for path in (CHART / "templates").iterdir())
    for text in (*(text for _, text in _literals(r"berth\.dev/\S+")), *templates):
        yield from re.findall(r"(?<![\w.])berth\.dev/(?!v\d|unused)[-a-z0-9]+", text)


def reasons():
    """The words in events, conditions and statuses, and those that metrics have as values."""
    others = {*_NOT_REASONS, *KINDS, *DEFAULTS, *OPTIONAL}
    for path, text in _literals(r"[A-Z][a-z][A-Za-z]*", within=_SUBJECTS):
        if text not in others:
            yield f"{next(name for part, name in _SUBJECTS.items() if part in path)}: {text}"


def _literals(pattern, within=("/",)):
    """With their paths. Parsing is slow, so only a file that may have one is parsed."""
    for path in (ROOT / "scheduler").rglob("*.py"):
        where, source = f"/{path.relative_to(ROOT).as_posix()}", path.read_text()
        if any(part in where for part in within) and re.search(f'"({pattern})"', source):
            texts = _texts(ast.parse(source))
            yield from ((where, text) for text in texts if re.fullmatch(pattern, text))


def _texts(tree):
    """Without docstrings, parts of f-strings and the names of types."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str):
                yield node.value
        elif not _names_nothing(node):
            hints = getattr(node, "annotation", None), getattr(node, "returns", None)
            waiting += (child for child in ast.iter_child_nodes(node) if child not in hints)


def _names_nothing(node):
    match node:
        case ast.Expr(value=ast.Constant()) | ast.JoinedStr():
            return True
        case ast.Assign(targets=[ast.Name(id="__all__")]):
            return True
        case ast.Subscript(value=ast.Name(id="list" | "tuple" | "dict" | "set" | "Callable")):
            return True
        case ast.Call(func=ast.Name(id="TypeVar" | "NewType")):
            return True
    return False
