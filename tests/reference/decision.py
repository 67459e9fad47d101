"""Every right answer for one pod, and how a scheduler's answer departs from them."""

from collections import Counter
from dataclasses import dataclass, field, replace

from tests.reference import device_claims, grants, node_rules, plugins, preemption
from tests.reference.attempt import FAILED, Attempt, Quirk, hopeless
from tests.reference.cluster import name, nominated_node
from tests.reference.profile import Profile


@dataclass(frozen=True)
class Answer:
    """What one scheduler did. `feasible`, `scores` and `grants` are None where unseen."""

    node: str | None = None
    feasible: frozenset | None = None
    scores: dict | None = None
    refusal: str | None = None  # the first sentence of the message
    evict_on: str | None = None
    victims: frozenset = frozenset()
    failed: bool = False  # with the reason SchedulerError, in words that are not compared
    grants: frozenset | None = None


@dataclass(frozen=True)
class Decision:
    feasible: frozenset = frozenset()
    scores: dict = field(default_factory=dict)  # empty unless several nodes are feasible
    refusal: str | None = None
    evictions: dict = field(default_factory=dict)
    failed: bool = False
    releasable: frozenset = frozenset()  # one of these claims is released
    attempt: Attempt | None = field(default=None, compare=False, repr=False)

    def best_nodes(self, leaving_out=None):
        counted = [by_node for plugin, by_node in self.scores.items() if plugin != leaving_out]
        totals = {node: sum(by_node[node] for by_node in counted) for node in self.feasible}
        return {node for node, total in totals.items() if total == max(totals.values())}

    def best_evictions(self):
        """(node, victims) for each eviction that wins under some way of breaking ties."""
        worst = [max(option.cost for option in options) for options in self.evictions.values()]
        return {
            (node, option.victims)
            for node, options in self.evictions.items()
            for option in options
            if option.cost <= min(worst)
        }

    def objections(self, answer):
        found = []
        if answer.node not in (self.best_nodes() or {None}):
            found.append(f"node: {answer.node}, not one of {sorted(self.best_nodes())}")
        if answer.refusal != self.refusal:
            found.append(f"refusal: {answer.refusal!r}, not {self.refusal!r}")
        if answer.failed != self.failed:
            found.append(f"ended in an error: {answer.failed}, not {self.failed}")
        best = self.best_evictions()
        if (answer.evict_on, answer.victims) not in (best or {(None, frozenset())}):
            right = sorted((node, sorted(victims)) for node, victims in best)
            found.append(f"victims: {sorted(answer.victims)} on {answer.evict_on}, not {right}")
        if answer.feasible not in (None, self.feasible):
            found.append(f"feasible: {sorted(answer.feasible)}, not {sorted(self.feasible)}")
        elif answer.scores is not None and len(self.feasible) > 1:
            found += self._score_objections(answer.scores)
        return found or self.grant_objections(answer)

    def grant_objections(self, answer):
        """Only the reference can list the right volumes and devices for any node."""
        if answer.grants is None or self.attempt is None:
            return []
        if answer.node in self.feasible:
            right = grants.possible(self.attempt, self.attempt.cluster.get("Node", answer.node))
        else:
            right = set(map(grants.release, self.releasable)) or {frozenset()}
        if answer.grants in right:
            return []
        return [f"grants: {sorted(answer.grants)}, not one of {sorted(map(sorted, right))}"]

    def _score_objections(self, scores):
        for plugin in sorted({*scores, *self.scores}):
            given, right = (
                {node: side.get(plugin, {}).get(node, 0) for node in sorted(self.feasible)}
                for side in (scores, self.scores)
            )
            if given != right:
                yield f"{plugin} score: {given}, not {right}"


def first_sentence(message):
    return message.split(". ")[0].removesuffix(".")


def decide(cluster, config, pod, quirks=(), max_orders=None):
    """`max_orders` bounds how many orders of equally important victims are tried per node."""
    profile = Profile(config, pod["spec"]["schedulerName"])
    attempt = Attempt(cluster, profile, pod, frozenset(quirks))
    return replace(_decide(attempt, max_orders), attempt=attempt)


def _decide(attempt, max_orders):
    pod, profile = attempt.pod, attempt.profile
    has_devices = profile.runs("DynamicResources")
    if not attempt.nodes:
        return Decision(refusal="no nodes available to schedule pods")
    opening = f"0/{len(attempt.nodes)} nodes are available: "
    if rejection := plugins.rejection(attempt):
        return Decision(refusal=opening + rejection)
    if has_devices and None in device_claims.claims(attempt.cluster, pod):
        return Decision(failed=True)  # kube-scheduler makes no attempt

    named = node_rules.named_nodes(pod) if profile.runs("NodeAffinity") else None
    left_out = _refusal_of_unnamed_nodes(attempt)
    refusals = {
        name(node): plugins.refusal(attempt, node)
        if named is None or name(node) in (*named, nominated_node(pod))
        else left_out
        for node in attempt.nodes
    }
    feasible = [node for node in attempt.nodes if refusals[name(node)] is None]
    if nominated_node(pod) in map(name, feasible):
        return Decision(frozenset([nominated_node(pod)]))
    if any(each and each.reasons == FAILED.reasons for each in refusals.values()):
        return Decision(failed=True)
    if feasible:
        scores = plugins.scores(attempt, feasible) if len(feasible) > 1 else {}
        return Decision(frozenset(map(name, feasible)), scores)
    counts = Counter(reason for refusal in refusals.values() for reason in refusal.reasons)
    releasable = device_claims.releasable(attempt, refusals) if has_devices else frozenset()
    preempts = not releasable or Quirk.RELEASE_AND_PREEMPT in attempt.quirks
    return Decision(
        refusal=opening + ", ".join(sorted(f"{n} {reason}" for reason, n in counts.items())),
        evictions=preemption.evictions(attempt, refusals, max_orders) if preempts else {},
        releasable=releasable,
    )


def _refusal_of_unnamed_nodes(attempt):
    blamed = {"NodeAffinity"}
    nominated = attempt.cluster.get("Node", nominated_node(attempt.pod))
    is_quirky = nominated and Quirk.NOMINATED_NODE_BLAME in attempt.quirks
    if is_quirky and (refusal := plugins.refusal(attempt, nominated)):
        blamed.add(refusal.plugin)
    return hopeless(f"node(s) didn't satisfy plugin(s) [{' '.join(sorted(blamed))}]")
