"""A YAML parser's events to plain values, as Kubernetes reads them, within limits."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 100_000
"""How many values the aliases of one text may stand for, all told."""
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

_CHARACTERS_PER_VALUE = 64  # so that a long text cannot be repeated for nothing
_TAG = "tag:yaml.org,2002:"
_MERGE = _TAG + "merge"
_COLLECTION_TAGS = {_TAG + name for name in ("map", "seq", "set", "omap", "pairs")}
# What Kubernetes' parser reads as a float and PyYAML as text, such as 1e3.
_EXPONENT = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]+$")
_TYPED = {_TAG + name for name in ("null", "bool", "int", "float")}  # times stay text
_UNKNOWN_TAG = "not valid YAML or JSON: could not determine a constructor for the tag"
_UNFINISHED = object()
_resolve: Callable[..., str] = yaml.resolver.Resolver().resolve
_constructor = yaml.constructor.SafeConstructor()


class FlawError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def line_of(event: Any) -> int:
    return int(event.start_mark.line) + 1


def check_tag(start: Any) -> None:
    """Of the event that opens a mapping or a list."""
    if start.tag in (None, "!"):
        return
    own, what = ("map", "mapping") if type(start) is MappingStartEvent else ("seq", "list")
    if start.tag not in _COLLECTION_TAGS:
        raise FlawError(line_of(start), _UNKNOWN_TAG)
    if (name := start.tag.removeprefix(_TAG)) != own:
        raise FlawError(line_of(start), f"a {what} cannot have the tag !!{name}; remove the tag")


class Builder:
    """It takes events from either of PyYAML's parsers, since neither recurses to give them."""

    max_aliased = MAX_ALIASED_VALUES
    allows_repeats = False  # of an anchor, or of a key with the same value

    def __init__(self, next_event: Callable[[], Any]) -> None:
        self.next_event = next_event
        self._anchors: dict[str, Any] = {}
        self._extents: dict[int, tuple[Any, int, int]] = {}  # by id: itself, values and levels
        self._aliased = 0

    def roots(self) -> Iterator[Any]:
        """The first event of each document, for the caller to build."""
        while not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors, self._extents = {}, {}
                yield self.next_event()

    def value(self, event: Any, depth: int = 0) -> Any:
        if depth >= MAX_DEPTH:
            raise FlawError(line_of(event), TOO_DEEP)
        form, anchor = type(event), event.anchor
        if form is AliasEvent:
            return self._alias(event, depth)
        if anchor and anchor in self._anchors and not self.allows_repeats:
            raise FlawError(line_of(event), "not valid YAML: found duplicate anchor")
        if form is ScalarEvent:
            value = _scalar(event)
        else:
            check_tag(event)
            if anchor:
                self._anchors[anchor] = _UNFINISHED
            value = self.mapping(depth) if form is MappingStartEvent else self.sequence(depth)
        if anchor:
            self._anchors[anchor] = value
        return value

    def sequence(self, depth: int) -> list[Any]:
        values = []
        while type(event := self.next_event()) is not SequenceEndEvent:
            values.append(self.value(event, depth + 1))
        return values

    def mapping(self, depth: int, build: Callable[[Any, Any], Any] | None = None) -> dict[Any, Any]:
        """`build` makes each value in place of `value`, from its key and its first event."""
        values: dict[Any, Any] = {}
        events: dict[Any, Any] = {}  # by key and by its text, since JSON takes 1 for "1"
        merged: dict[Any, Any] = {}
        while type(event := self.next_event()) is not MappingEndEvent:
            is_scalar = type(event) is ScalarEvent
            is_merge = is_scalar and (
                event.tag == _MERGE or (event.value == "<<" and event.implicit[0])
            )
            key = "<<" if is_merge else self.key(event, depth + 1)
            first = self.next_event()
            value = build(key, first) if build else self.value(first, depth + 1)
            if is_merge:
                merged |= _to_merge(value, event)
                continue
            text = event.value if is_scalar else str(key)
            earlier = events.get(key) or events.get(text)
            if earlier and not (self.allows_repeats and key in values and values[key] == value):
                problem = f"duplicate key, first given on line {line_of(earlier)}"
                raise FlawError(line_of(event), problem)
            values[key] = value
            events[key] = events[text] = event
        return merged | values if merged else values

    def key(self, event: Any, depth: int) -> Any:
        key = self.value(event, depth)
        if isinstance(key, dict | list):
            raise FlawError(line_of(event), "not valid YAML or JSON: found unhashable key")
        return key

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise FlawError(line_of(event), "not valid YAML or JSON: found undefined alias")
        value = self._anchors[event.anchor]
        if value is _UNFINISHED:
            raise FlawError(line_of(event), "an alias refers to the value that contains it")
        values, levels = self._extent(value)
        self._aliased += values
        if self._aliased > self.max_aliased:
            problem = f"aliases expand to more than {self.max_aliased:,} values"
            raise FlawError(line_of(event), problem)
        if depth + levels > MAX_DEPTH:
            raise FlawError(line_of(event), TOO_DEEP)
        return value

    def _extent(self, value: Any) -> tuple[int, int]:
        if isinstance(value, str | bytes):
            return 1 + len(value) // _CHARACTERS_PER_VALUE, 1
        if not isinstance(value, dict | list):
            return 1, 1
        if id(value) not in self._extents:
            parts = [*value, *value.values()] if isinstance(value, dict) else value
            extents = [self._extent(part) for part in parts]
            self._extents[id(value)] = (
                value,
                1 + sum(values for values, _ in extents),
                1 + max((levels for _, levels in extents), default=0),
            )
        return self._extents[id(value)][1:]


def _to_merge(value: Any, event: Any) -> dict[Any, Any]:
    merged: dict[Any, Any] = {}
    for each in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(each, dict):
            raise FlawError(line_of(event), "not valid YAML: expected a mapping for merging")
        merged |= each
    return merged


def _scalar(event: Any) -> Any:
    try:
        if event.implicit[0]:
            return _plain(event.value)
        if event.tag in (None, "!"):
            return event.value
        if event.tag not in _constructor.yaml_constructors:
            raise FlawError(line_of(event), _UNKNOWN_TAG)
        return _construct(event.tag, event.value)
    except (ValueError, KeyError, IndexError, AttributeError):
        raise FlawError(line_of(event), "not a valid value of its type") from None


@lru_cache(maxsize=4096)
def _plain(text: str) -> Any:
    if ":" in text:  # YAML 1.1 would read 10:30 as a number in base 60.
        return text
    tag = _TAG + "float" if _EXPONENT.match(text) else _resolve(yaml.ScalarNode, text, (True, 0))
    return _construct(tag, text) if tag in _TYPED else text


def _construct(tag: str, text: str) -> Any:
    value = _constructor.yaml_constructors[tag](_constructor, yaml.ScalarNode(tag, text))
    if isinstance(value, Iterator):  # the tag is a collection's
        raise ValueError(tag)
    return value
