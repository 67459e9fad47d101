"""From what a user names to the nodes that are meant."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, islice

from scheduler.analysis.new_nodes import nodes_like
from scheduler.analysis.simulation.scenario import MAX_NODES, NewNode, Scenario
from scheduler.analysis.workloads import Admitted
from scheduler.config.findings import quote
from scheduler.model.errors import BerthError
from scheduler.model.labels import ZONE, Labels, Selector, zone_of
from scheduler.model.selector_text import parse_selector
from scheduler.model.snapshot import Snapshot, decode, dig

MAX_DAEMON_PODS = 1_000_000

_MAX_SUGGESTED = 3


def plan(
    snapshot: Snapshot,
    admitted: Admitted,
    *,
    add: Sequence[str] = (),
    lose_zones: Sequence[str] = (),
    drain: Sequence[str] = (),
) -> Scenario:
    """A selector or a zone takes in the nodes of manifests, but not those added like another."""
    after = snapshot.copy()
    for document in admitted.objects:
        after.put(document)
    nodes = {
        name: dig(decode(json), "metadata", "labels") or {}
        for name, json in (sorted(after.of("Node").items()) if add or lose_zones or drain else ())
    }
    added = _new_nodes(after, nodes, add)
    new_nodes = len(added) + sum(each["kind"] == "Node" for each in admitted.objects)
    new_daemons = sum(each.kind == "DaemonSet" for each in admitted.workloads)
    pairs = len(after.of("DaemonSet")) * new_nodes
    if pairs + new_daemons * (len(after.of("Node")) + len(added)) > MAX_DAEMON_PODS:
        raise BerthError(f"DaemonSets could make more than the limit of {MAX_DAEMON_PODS:,} pods")
    return Scenario(
        objects=admitted.objects,
        added=added,
        workloads=admitted.workloads,
        lost=dict.fromkeys(name for zone in lose_zones for name in _in_zone(nodes, zone)),
        drained=dict.fromkeys(name for text in drain for name in _selected(nodes, text)),
    )


def _new_nodes(after: Snapshot, nodes: Mapping[str, Labels], texts: Sequence[str]) -> list[NewNode]:
    counts: Counter[str] = Counter()
    for text in texts:
        match = re.fullmatch(r"\s*([^=\s]+)\s*(?:=\s*([0-9]{1,9})\s*)?", text)
        if match is None:
            raise BerthError(f"--add-nodes takes NODE=COUNT, such as n7=3, not {quote(text)}")
        counts[_known("node", match[1], nodes)] += int(match[2] or 1)
    if counts.total() > MAX_NODES:
        raise BerthError(f"--add-nodes: more than the limit of {MAX_NODES:,} nodes")
    added = []
    for model, wanted in counts.items():
        free = (name for n in count(1) if (name := f"{model}-new{n}") not in nodes)
        added += [NewNode(model, each) for each in nodes_like(after, model, islice(free, wanted))]
    return added


def _in_zone(nodes: Mapping[str, Labels], zone: str) -> list[str]:
    zones = {name: zone_of(labels) for name, labels in nodes.items()}
    if not any(zones.values()):
        raise BerthError(f"there is no zone {quote(zone)}: no node has the label {ZONE}")
    zone = _known("zone", zone.strip(), set(filter(None, zones.values())))
    return [name for name, each in zones.items() if each == zone]


def _selected(nodes: Mapping[str, Labels], text: str) -> list[str]:
    if not re.search(r"[=!(/]", text):
        return [_known("node", name.strip(), nodes) for name in text.split(",")]
    if text.startswith(("node/", "nodes/")):  # as `kubectl get -o name` prints it
        return [_known("node", text.partition("/")[2], nodes)]
    selector = _parse_selector(text)
    if found := [name for name, labels in nodes.items() if selector.matches(labels)]:
        return found
    pairs = {f"{key}={value}" for labels in nodes.values() for key, value in labels.items()}
    raise BerthError(f"no node has labels that match {quote(text)}{_hint(text, pairs)}")


def _parse_selector(text: str) -> Selector:
    try:
        return parse_selector(text, "pool=old,disk!=ssd")
    except ValueError as error:
        raise BerthError(f"{quote(text)} is {error}") from None


def _known(what: str, name: str, names: Mapping[str, Labels] | set[str]) -> str:
    if name not in names:
        raise BerthError(f"there is no {what} {quote(name)}{_hint(name, names)}")
    return name


def _hint(text: str, among: Iterable[str]) -> str:
    names = sorted(among)
    near = difflib.get_close_matches(text[:253].lower(), names, _MAX_SUGGESTED)
    if near:
        return f"; did you mean {' or '.join(near)}?"
    more = " and others" if len(names) > _MAX_SUGGESTED else ""
    return f"; the cluster has {', '.join(names[:_MAX_SUGGESTED]) or 'none'}{more}"
