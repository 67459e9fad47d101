"""What Berth promises of gangs. An action is judged by what the engine had seen by then."""

from collections import Counter

from scheduler.framework.decider import Fits
from scheduler.framework.gangs.deciding import Preempts, Seated, decide_gang
from scheduler.framework.gangs.roll_call import agreed_terms, unplaced_members
from scheduler.framework.gangs.terms import Terms, need_of, role_of, terms_of
from scheduler.model.set_aside import SET_ASIDE, Purpose


def suffice(pods, terms):
    roles = Counter(map(role_of, pods))
    return len(pods) >= terms.minimum and all(roles[role] >= least for role, least in terms.roles)


def _of(gang, pods):
    return [pod for pod in pods if pod.gang and pod.gang.gang == gang and not pod.terminating]


def _listed(*parts):
    return [pod for part in parts for pod in part.by_key.values()]


def _counted(terms, cluster):
    placed = _of(terms.gang, cluster.pods.by_key.values())
    roster = cluster.gangs.by_key.get(terms.gang)
    return placed + (_listed(roster.succeeded) if roster else [])


def check_goes_with_its_gang(pod, cluster, unready):
    """`unready` have room, but wait for volumes together."""
    terms = terms_of(pod.gang, cluster)
    assert isinstance(terms, Terms), f"{pod.key} is placed without a usable group"
    company = [each for each in _counted(terms, cluster) if each.key not in unready]
    assert suffice(company, terms), f"{pod.key} is placed without its gang"


def check_whole_preemptor_fits(pod, cluster):
    terms = terms_of(pod.gang, cluster)
    assert isinstance(terms, Terms), f"an eviction for {pod.key}, which has no usable group"
    counted, nominees = _counted(terms, cluster), _of(terms.gang, cluster.holds.by_key.values())
    if not suffice(counted, terms):
        assert suffice(counted + nominees, terms), f"an eviction for part of gang {terms.gang}"
        for row in {cluster.holds.row_of[each.key] for each in nominees}:
            there = [each for each in nominees if cluster.holds.row_of[each.key] == row]
            there += [
                each
                for each in cluster.pods.on(row)
                if not each.terminating
                and each.key not in cluster.evicting
                and (each.node_name or each.priority >= pod.priority)  # else its bind may be off
            ]
            asked = sum(each.requests.amount("cpu") for each in there)
            room = cluster.nodes.allocatable.amount(row, "cpu")
            assert asked <= room, f"an eviction for gang {terms.gang}, which will not fit"


def partly_bound(cluster):
    """Each such gang, and whether it has the members to be whole."""
    found = {}
    for gang, roster in cluster.gangs.by_key.items():
        terms = roster.bound and terms_of(_listed(roster.bound)[0].gang, cluster)
        counted = _listed(roster.bound, roster.succeeded)
        if isinstance(terms, Terms) and not suffice(counted, terms):
            found[gang] = suffice(counted + _listed(roster.waiting), terms)
    return found


def check_at_rest(engine, now):
    """The reference knows no gangs, so a fresh decision stands in for it."""
    cluster, [decider] = engine.cluster, engine.deciders.values()
    stuck = [gang for gang, is_complete in partly_bound(cluster).items() if is_complete]
    assert not stuck, f"gang {stuck[0]} stays partly bound"
    for aside in cluster.objects(SET_ASIDE).by_key.values():
        assert aside.purpose is not Purpose.MISSING or aside.holder in partly_bound(cluster)
    judged = set()
    for pending in engine._desk.pending.values():
        pod = pending.pod
        assert pod.unscheduled and pod.unscheduled.message, f"{pod.key} has no condition"
        terms = terms_of(pod.gang, cluster) if pod.gang else None
        need = need_of(terms, cluster) if isinstance(terms, Terms) else None
        if pod.gang is None or (need and need.members <= 0):
            decision = decider.decide(pod, now, is_hurried=True)
            is_patient = now < pending.patient_until < float("inf")
            assert is_patient or not isinstance(decision, Fits), f"{pod.key} was left waiting"
            assert is_patient or not getattr(decision, "plan", None), f"{pod.key} could preempt"
        elif need is None:
            assert not pod.nominated_node, f"{pod.key} has a stale nomination"
        elif terms.gang not in judged:
            judged.add(terms.gang)
            _check_cannot_start(terms, need, decider, now)


def _check_cannot_start(terms, need, decider, now):
    waiting = unplaced_members(decider.cluster.gangs.by_key[terms.gang], decider.cluster)
    agreed = agreed_terms(terms, waiting, decider.cluster)
    decision = isinstance(agreed, Terms) and decide_gang(agreed, need, waiting, decider, now)
    assert not isinstance(decision, Seated), f"gang {terms.gang} was left asleep, but fits"
    if isinstance(decision, Preempts):
        # The search for the victims of mixed members may miss at one time what it finds at another.
        is_exact = (
            all(s.is_by_amounts for s in decision.party.counts) and decision.party.is_order_free
        )
        assert not (is_exact and decision.clearance.victims), (
            f"gang {terms.gang} was left asleep, but could evict"
        )
    else:
        is_nominated = any(pod.nominated_node for pod in waiting)
        assert not is_nominated, f"gang {terms.gang} has a stale nomination"
