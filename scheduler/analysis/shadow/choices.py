"""What the other scheduler did, and what Berth makes of it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from scheduler.framework.plugin import Plugin
from scheduler.framework.post_filter import PostFilter
from scheduler.model.pod import Pod


class Act(StrEnum):
    BIND = "bind"
    REFUSAL = "refusal"
    PREEMPTION = "preemption"


class Verdict(StrEnum):
    AGREED = "agreed"
    DISAGREED = "disagreed"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Choice:
    act: Act
    pod: Pod  # as it was just before
    node: str = ""
    victims: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Objection:
    text: str  # what Berth would do, and why
    node: str = ""  # Berth's, if it has one
    plugins: tuple[Plugin[Any] | PostFilter, ...] = ()  # those that make the difference
    points: dict[str, int] = field(default_factory=dict)  # of Berth's node less the other's
    is_firm: bool = False  # it rests on the node alone, wherever other pods are
    is_doubtful: bool = False  # a tie, or a watch that lags, may be all there is to it


@dataclass(frozen=True)
class Disagreement:
    choice: Choice
    objection: Objection

    def sentence(self) -> str:
        choice = self.choice
        did = {
            Act.BIND: f"bound {choice.pod.key} to {choice.node}",
            Act.REFUSAL: f"found no node for {choice.pod.key}",
            Act.PREEMPTION: f"preempts {listing(choice.victims)} on {choice.node} "
            f"for {choice.pod.key}",
        }
        return f"{choice.pod.scheduler_name} {did[choice.act]}; {self.objection.text}"


def listing(keys: frozenset[str]) -> str:
    shown = sorted(keys)[:5]
    rest = f" and {len(keys) - len(shown)} more" if len(keys) > len(shown) else ""
    return ", ".join(shown) + rest or "pods"
