"""NodeUnschedulable and TaintToleration: a cordon, and each taint by its key."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from scheduler.analysis.explain import wording
from scheduler.analysis.explain.obstacles.obstacle import (
    Detail,
    Obstacle,
    Options,
    Refusing,
    Weight,
)
from scheduler.analysis.explain.remedy import Draft, Remedy, append, discard, part
from scheduler.analysis.new_nodes import CORDON_TAINT, is_ailment, is_departure
from scheduler.model.requests import is_extended
from scheduler.model.taints import HARD_EFFECTS, Taint, count_untolerated
from scheduler.state.arrays import Ints, Mask
from scheduler.state.node_matching import taints_of

MAX_TAINTS = 32  # rarer ones are reported together
_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


def cordons(refusing: Refusing) -> Iterator[Obstacle]:
    yield _cordon(refusing, refusing.failing(refusing.key))


def obstacles(refusing: Refusing) -> Iterator[Obstacle]:
    column = refusing.cluster.nodes.column(taints_of)
    nodes_with = np.bincount(column.codes, minlength=len(column.values))
    codes: dict[str, list[int]] = {}
    commonness: Counter[str] = Counter()
    for code in np.flatnonzero(nodes_with).tolist():
        for taint in _untolerated(refusing, column.values[code] or ()):
            codes.setdefault(taint.key, []).append(code)
            commonness[taint.key] += int(nodes_with[code])
    for key in sorted(codes, key=lambda key: (-commonness[key], key))[:MAX_TAINTS]:
        rows = np.isin(column.codes, codes[key])
        if key == CORDON_TAINT:  # a controller adds it to every cordoned node
            yield _cordon(refusing, rows)
            continue
        tainted, is_passing = _Tainted(refusing, key), is_ailment(key) or is_departure(key)
        weight = Weight.FOREIGN if key in _CONTROL_PLANE else Weight.RULE
        yield Obstacle(
            refusing.plugin.name,
            f"taint {key}",
            rows,
            Weight.PASSING if is_passing else weight,
            tainted.detail,
            tainted.options,
            spares_new_nodes=is_passing,
        )


def _cordon(refusing: Refusing, rows: Mask) -> Obstacle:
    def options(row: int) -> Options:
        name = refusing.name_of(row)
        return [[Remedy.plain("uncordon", f"uncordon {name}", 1, partial(_uncordon, name))]]

    detail = Detail("they take no new pods")
    return Obstacle(
        refusing.plugin.name,
        "cordoned",
        rows,
        Weight.PASSING,
        lambda _: detail,
        options,
        spares_new_nodes=True,
    )


@dataclass
class _Tainted:
    refusing: Refusing
    key: str

    def detail(self, rows: Ints) -> Detail:
        taints = sorted({_spelled(each) for row in rows.tolist() for each in self._on(row)})
        text = f"it does not tolerate {wording.some(taints, 2)}"
        if is_departure(self.key):
            text += ", which an autoscaler puts on a node that it is removing"
        return Detail(text)

    def options(self, row: int) -> Options:
        name, key = self.refusing.name_of(row), self.key
        untaint = partial(_untaint, name, key)
        if is_departure(key):
            return []
        if is_ailment(key):
            text = f"repair {name}, so that it loses the taint {key}"
            return [[Remedy.plain("repair", text, 3, untaint)]]
        extra = 6 if key in _CONTROL_PLANE else 3 if self._would_waste(row) else 0
        tolerating = [
            Remedy.plain(
                ("tolerate", each),
                f"add a toleration for {_spelled(each)}",
                2 + extra,
                partial(_tolerate, each),
            )
            for each in self._on(row)
        ]
        text = f"remove the taint {key} from {name}"
        return [tolerating, [Remedy.plain(("untaint", key), text, 6 + extra, untaint)]]

    def _would_waste(self, row: int) -> bool:
        """Whether the node has something special, such as GPUs, that the pod has no use for."""
        node, pod = self.refusing.cluster.nodes.at[row], self.refusing.case.pod
        special = set(filter(is_extended, node.allocatable if node else ()))
        return bool(special) and special.isdisjoint(pod.requests.extended)

    def _on(self, row: int) -> list[Taint]:
        node = self.refusing.cluster.nodes.at[row]
        taints = _untolerated(self.refusing, node.taints if node else ())
        return [each for each in taints if each.key == self.key]


def _untolerated(refusing: Refusing, taints: tuple[Taint, ...]) -> list[Taint]:
    return [each for each in taints if count_untolerated([each], refusing.key, HARD_EFFECTS)]


def _spelled(taint: Taint) -> str:
    return f"{taint.key}{'=' * bool(taint.value)}{taint.value}:{taint.effect}"


def _tolerate(taint: Taint, draft: Draft) -> None:
    match = {"operator": "Equal", "value": taint.value} if taint.value else {"operator": "Exists"}
    append(draft.pod["spec"], "tolerations", {"key": taint.key, **match, "effect": taint.effect})


def _untaint(node: str, key: str, draft: Draft) -> None:
    discard(part(draft.node(node), "spec"), "taints", lambda taint: taint.get("key") == key)


def _uncordon(node: str, draft: Draft) -> None:
    part(draft.node(node), "spec").pop("unschedulable", None)
    _untaint(node, CORDON_TAINT, draft)
