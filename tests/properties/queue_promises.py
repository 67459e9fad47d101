"""What Berth promises of queues, judged with the reference."""

from dataclasses import dataclass
from itertools import combinations

from tests.queue_builders import GPU
from tests.reference.cluster import annotations, condition, is_terminating, key, labels, priority
from tests.reference.queues import MISTAKE, Queues, asked
from tests.reference.requests import allocatable


def gang_of(pod):
    return annotations(pod).get("berth.dev/gang")


def together(pods):
    """Each gang's members, and each other pod alone."""
    groups = {}
    for pod in pods:
        groups.setdefault(gang_of(pod) or key(pod), []).append(pod)
    return list(groups.values())


def without(pods, others):
    keys = set(map(key, others))
    return [pod for pod in pods if key(pod) not in keys]


def may_preempt(pod):
    return pod["spec"].get("preemptionPolicy") != "Never"


@dataclass
class Scene:
    """The cluster as the server has it, or as far as the engine has heard."""

    queues: Queues
    nodes: dict
    placed: list
    nominees: list
    node_of: dict  # for both, by key
    leaving: list  # of the placed
    is_room_kept: bool  # for a gang, which the reference knows nothing of

    def on(self, node, pods):
        return [pod for pod in pods if self.node_of[key(pod)] == node]

    def has_room(self, node, newcomers, others):
        need, room = asked([*newcomers, *self.on(node, others)]), allocatable(self.nodes[node])
        return all(need[each] <= room.get(each, 0) for each in asked(newcomers))

    def could_start(self, members, others):
        """They are all alike."""
        counts = range(1, len(members) + 1)
        slots = sum(self.has_room(node, members[:n], others) for node in self.nodes for n in counts)
        return slots >= len(members) and not self.queues.exceeded(members, others)

    def settled(self, queue, gone):
        staying = without(self.placed, [*self.leaving, *gone])
        return self.queues.use(queue, (p for p in staying if self.queues.queue_of(p) != MISTAKE))


def check_cap(queues, cluster, pod):
    others = without([each for each, _ in cluster.placed()], [pod])
    assert queues.queue_of(pod) != MISTAKE, f"{key(pod)} is bound in spite of a mistake"
    assert not queues.exceeded([pod], others), f"{key(pod)} is bound past a max"


def check_plan(scene, preemptors, victims):
    """The preemptors are among the nominees. Gives the victims that are taken as borrowers."""
    queues, first = scene.queues, preemptors[0]
    # Members that are not bound yet give their room back together.
    begun = [pod for pod in scene.leaving if is_terminating(pod) or not pod["spec"].get("nodeName")]
    ruined = set(map(gang_of, begun)) - {None}
    own = queues.queue_of(first)
    # The rest of a gang that an earlier plan has begun to evict was judged then.
    evicted = [pod for pod in without(victims, scene.leaving) if gang_of(pod) not in ruined]
    claim = queues.claim(preemptors, without(scene.placed + scene.nominees, preemptors))
    assert own != MISTAKE, f"{key(first)} evicts because of a mistake"
    assert may_preempt(first)
    borrowers = []
    for victim in evicted:
        theirs = queues.queue_of(victim)
        assert theirs != MISTAKE, f"{key(victim)} is evicted because of a mistake"
        if own and theirs not in (own, None):
            assert claim, f"{key(first)} reclaims without a claim"
            assert claim not in queues.chain(theirs), f"{key(first)} reclaims from its own side"
            borrowers.append(victim)
        else:
            assert priority(victim) < priority(first), f"{key(victim)} is not of lower priority"
    left = without(scene.placed, [*scene.leaving, *victims])
    whole = {gang_of(each[0]) for each in together(left + evicted) if _is_complete(each)}
    broken = set(map(gang_of, evicted)) & set(map(gang_of, left)) & whole - {None}
    assert not broken, f"gang {broken} is left broken"
    _check_guarantees(scene, [p for p in evicted if queues.queue_of(p) != own], claim)
    _check_use_of_room(scene, preemptors, victims, evicted)
    return borrowers


def _check_guarantees(scene, evicted, claim):
    """A queue may end below its guarantee only by one loss, before which it was above."""
    queues = scene.queues
    claimed = set(queues.guaranteed(claim)) if claim else set()
    for guard in {each for pod in evicted for each in queues.guards(pod, claim)}:
        guaranteed = queues.guaranteed(guard)
        losses = [pod for pod in evicted if guard in queues.guards(pod, claim)]

        def borrowed(last, guard=guard, guaranteed=guaranteed, losses=losses):
            use, asks = scene.settled(guard, without(losses, last)), asked(last).keys()
            is_unlisted = not asks & guaranteed.keys() or GPU in asks & claimed - guaranteed.keys()
            return is_unlisted or any(use[n] > guaranteed[n] for n in asks & guaranteed.keys())

        assert any(map(borrowed, together(losses))), f"queue {guard} loses what it is guaranteed"


def _check_use_of_room(scene, preemptors, victims, evicted):
    first, queues = preemptors[0], scene.queues
    own = queues.queue_of(first)
    outranked = [
        p
        for p in scene.nominees
        if own and queues.queue_of(p) == own and priority(p) < priority(first)
    ]
    rivals = without(scene.nominees, preemptors + outranked)
    firm = [p for p in rivals if queues.chain(queues.queue_of(p)) or priority(p) >= priority(first)]
    left = without(scene.placed, [*scene.leaving, *victims])
    for node in {scene.node_of[key(pod)] for pod in preemptors}:
        fits = scene.has_room(node, scene.on(node, preemptors), left + firm)
        assert fits, f"{key(first)} evicts, but will not fit"
    assert not queues.exceeded(preemptors, left + rivals), f"{key(first)} evicts, but stays capped"
    if gang_of(first) or scene.is_room_kept:
        return
    for spared in together(evicted):
        others = without(scene.placed, without(victims, spared)) + rivals + outranked
        is_needless = scene.has_room(scene.node_of[key(first)], preemptors, others)
        assert not is_needless or queues.exceeded(preemptors, others), "a needless victim"


def check_nobody_is_left_asleep(scene, waiting, immune):
    """`immune` pods may have got in by reclaiming."""
    for members in together(waiting):
        first = members[0]
        if scene.queues.queue_of(first) == MISTAKE or not _is_complete(members):
            continue
        assert not scene.could_start(members, scene.placed), f"{key(first)} was left, but fits"
        if may_preempt(first) and not gang_of(first):
            _check_cannot_evict(scene, first, without(scene.placed, immune))


def _is_complete(members):
    size = int(annotations(members[0]).get("berth.dev/gang-size", 1))
    return len(members) == size


def _check_cannot_evict(scene, pod, exposed):
    """Only beyond doubt: by victims without gang or budget, who leave every guarantee whole."""
    queues = scene.queues
    own, claim = queues.queue_of(pod), queues.claim([pod], scene.placed)

    if any(_is_above_its_max(queues, each, scene.placed) for each in queues.chain(own)):
        return

    def may_go(victim):
        theirs = queues.queue_of(victim)
        if theirs == MISTAKE or gang_of(victim) or "app" in labels(victim):
            return False
        if own and theirs not in (own, None):
            return claim and claim not in queues.chain(theirs)
        return priority(victim) < priority(pod)

    def keeps_guarantees(victims):
        foreign = [each for each in victims if queues.queue_of(each) != own]
        guards = {each for victim in foreign for each in queues.guards(victim, claim)}
        return all(scene.settled(each, victims) >= queues.guaranteed(each) for each in guards)

    for node in scene.nodes:
        candidates = list(filter(may_go, scene.on(node, exposed)))
        for victims in (each for n in (1, 2, 3) for each in combinations(candidates, n)):
            others = without(scene.placed, victims)
            is_enough = scene.has_room(node, [pod], others) and not queues.exceeded([pod], others)
            assert not (is_enough and keeps_guarantees(victims)), f"{key(pod)} could evict"


def _is_above_its_max(queues, queue, placed):
    use = queues.use(queue, placed)
    return any(use[name] > cap for name, cap in queues.amounts(queue, "max").items())


def check_reasons(scene, waiting):
    queues = scene.queues
    reasons = {key(pod): condition(pod, "PodScheduled").get("reason") for pod in waiting}
    asking = [pod for pod in waiting if reasons[key(pod)] == "Unschedulable"]
    for pod in waiting:
        is_held = queues.queue_of(pod) == MISTAKE or queues.exceeded(
            [pod], scene.placed + without(asking, [pod])
        )
        if pod in asking:
            assert not is_held, f"{key(pod)} asks for a node that its queue could not use"
        elif not (gang_of(pod) or scene.is_room_kept):
            assert reasons[key(pod)] == "WaitingForQueue", f"{key(pod)} shows no true reason"
            assert is_held, f"{key(pod)} could use a node, but asks for none"


def at_rest(queues, cluster, is_room_kept):
    placed = [pod for pod, _ in cluster.placed()]
    assert not any(map(is_terminating, placed))
    for members in together(placed):
        is_spared = "app" in labels(members[0]) or queues.queue_of(members[0]) == MISTAKE
        assert _is_complete(members) or is_spared, "a gang stays partly bound"
    nodes = {key(node): node for node in cluster.all("Node")}
    node_of = {key(pod): pod["spec"]["nodeName"] for pod in placed}
    return Scene(queues, nodes, placed, [], node_of, [], is_room_kept)
