"""YAML or JSON text to plain values.

Errors give a position and never quote the text, which may be a kubeconfig with credentials.
"""

import json
import re
from typing import Any, ClassVar

import yaml

from scheduler.model.errors import BerthError

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 100_000
"""How many values the aliases of one text may stand for, all told."""

_TAG = "tag:yaml.org,2002:"
# What Kubernetes' parser reads as a float and PyYAML as text, such as 1e3.
_EXPONENT = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]+$")
_QUOTED = re.compile(r""",? (?:but (?:found|got) )?(?:'.*'|".*")""")
_PASTED = (
    (re.compile(r"```"), "a Markdown code fence; remove it"),
    (re.compile(r"[ \t]*(?://|/\*)"), "a comment in the style of C; remove it, or start it with #"),
    (re.compile(r"[^#:]*:?\u00a0"), "a no-break space; replace it with a plain space"),
)


class _FlawError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


class _Loader(yaml.SafeLoader):
    """Reads YAML as Kubernetes does: times stay text, and a repeated key is a mistake."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [
            (tag, rule) for tag, rule in rules if tag not in (_TAG + "timestamp", _TAG + "value")
        ]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._aliased = 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}  # values and levels, aliases expanded

    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and implicit[0]:
            if ":" in value:  # YAML 1.1 would read 10:30 as a number in base 60.
                return _TAG + "str"
            if _EXPONENT.match(value):
                return _TAG + "float"
        return super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        line = event.start_mark.line + 1
        if self._depth >= MAX_DEPTH:
            raise _FlawError(line, f"nested more than {MAX_DEPTH} levels deep")
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            self._charge_alias(node, line)
        else:
            self._measure(node)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, KeyError, IndexError, AttributeError):
            raise _FlawError(node.start_mark.line + 1, "not a valid value of its type") from None

    def _charge_alias(self, node: yaml.Node, line: int) -> None:
        if node not in self._extents:
            raise _FlawError(line, "an alias refers to the value that contains it")
        values, levels = self._extents[node]
        self._aliased += values
        if self._aliased > MAX_ALIASED_VALUES:
            raise _FlawError(line, f"aliases expand to more than {MAX_ALIASED_VALUES:,} values")
        if self._depth + levels > MAX_DEPTH:
            raise _FlawError(line, f"nested more than {MAX_DEPTH} levels deep")

    def _measure(self, node: yaml.Node) -> None:
        children: list[yaml.Node] = []
        if isinstance(node, yaml.SequenceNode):
            children = node.value
        elif isinstance(node, yaml.MappingNode):
            _refuse_repeated_keys(node)
            children = [part for pair in node.value for part in pair]
        extents = [self._extents[child] for child in children]
        self._extents[node] = (
            1 + sum(values for values, _ in extents),
            1 + max((levels for _, levels in extents), default=0),
        )


def _refuse_repeated_keys(mapping: yaml.MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode) and key.tag != _TAG + "merge":
            line = key.start_mark.line + 1
            if key.value in lines:
                raise _FlawError(line, f"duplicate key, first given on line {lines[key.value]}")
            lines[key.value] = line


def load_documents(text: str, source: str) -> list[object]:
    """The documents of a YAML or JSON text, without the empty ones. `source` names it in errors."""
    text = text.removeprefix("\ufeff")
    try:
        documents = _load_json(text) or _load_yaml(text)
    except _FlawError as flaw:
        raise BerthError(f"{source}, {flaw}") from None
    return [document for document in documents if document is not None]


def _load_json(text: str) -> list[object]:
    """JSON's own parser allows tabs and surrogate pairs. Empty if YAML's should have a say."""
    try:
        document = json.loads(text, object_pairs_hook=_unique_keys)
    except (ValueError, RecursionError):
        return []
    level = [document]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for value in level
            if isinstance(value, dict | list)
            for child in (value.values() if isinstance(value, dict) else value)
        ]
    return [] if level else [document]


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("duplicate key")
    return mapping


def _load_yaml(text: str) -> list[object]:
    if text.lstrip().startswith(("{", "[")):
        # Faulty JSON: let the error be about the fault, not about tabs that JSON allows.
        text = re.sub(r"(?m)^[ \t]+", lambda indent: " " * len(indent[0]), text)
    try:
        return list(yaml.load_all(text, _Loader))
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise _FlawError(line, "a control character, which YAML and JSON do not allow") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        raise _blame_pasting(text, line) or _FlawError(line, _describe(error)) from None


def _blame_pasting(text: str, line: int) -> _FlawError | None:
    """The parser trips on the line at fault or, having taken it for text, soon after."""
    for number, content in list(enumerate(text.split("\n", line)[:line], 1))[-3:]:
        for pattern, cause in _PASTED:
            if pattern.match(content):
                return _FlawError(number, cause)
    return None


def _describe(error: yaml.MarkedYAMLError) -> str:
    problem = error.problem or "unreadable"
    if "'\\t'" in problem:
        return "not valid YAML: it has a tab where only spaces are allowed"
    if "codec" in problem:
        problem = "a bad escape"
    problem = _QUOTED.sub("", problem) if "expected ','" not in problem else "expected a comma"
    if error.context and error.context_mark:
        problem += f" ({_QUOTED.sub('', error.context)} from line {error.context_mark.line + 1})"
    return f"not valid YAML or JSON: {problem}"
