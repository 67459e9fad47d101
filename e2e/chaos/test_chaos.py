import pytest

from e2e.chaos import checker, faults, grants
from e2e.chaos.run import play
from tests.builders import anti_affinity, pod
from tests.claim_builders import allocated, claiming, mounting, resource_claim, volume, volume_claim
from tests.gang_builders import annotated
from tests.queue_builders import LABEL

pytestmark = pytest.mark.newest  # the load has devices


def test_berth_comes_through_every_kind_of_fault():
    violations, counts, _ = play("berth", seed=1, plan=faults.FAULTS)
    assert (violations, counts["crashes"]) == ([], 0)
    assert counts["binds"] > len(faults.FAULTS)
    assert all(counts[each] for each in ("evictions", "volumes", "resourceClaims", "near binds"))


@pytest.mark.parametrize(
    ("mutant", "fault", "harm"),
    [
        ("without-fencing", faults.kill_leader_with_writes_delayed, checker.OVERFILLED),
        ("without-keeping-room", faults.delay_writes, checker.OVERFILLED),
        ("without-keeping-devices", faults.delay_allocations, grants.GIVEN_TWICE),
        ("without-looking-for-room", faults.drop_connections, checker.NEEDLESS),
    ],
)
def test_the_checker_fails_a_berth_that_lacks_a_safeguard(mutant, fault, harm):
    claims = harm == grants.GIVEN_TWICE  # pods that wait for those would crowd out the others
    outcomes = (play(mutant, seed, plan=[fault] * 2, with_claims=claims) for seed in range(10))
    assert any(kind == harm for each in outcomes for kind, _ in each.violations)


NODES = [checker.Node("a", 2000, "x", tainted=False), checker.Node("t", 2000, "y", tainted=True)]


def stored(name, cpu="1", *, nominated=None, evicted=False, queue=None, says=None, **spec):
    made = annotated(pod(name, cpu, labels={"app": "web", LABEL: queue}, **spec), **(says or {}))
    made["status"] = {"nominatedNodeName": nominated}
    made["metadata"]["deletionGracePeriodSeconds"] = 30 * evicted
    return name, made


OLD, EVICTED = stored("old", nodeName="a"), stored("old", nodeName="a", evicted=True)
MATE, MATE_EVICTED = stored("mate", nodeName="a"), stored("mate", nodeName="a", evicted=True)


@pytest.mark.parametrize(
    ("changes", "kinds"),
    [
        ([OLD, stored("new", nodeName="a")], []),
        ([OLD, stored("new", "1001m", nodeName="a"), ("old", None)], [checker.OVERFILLED]),
        (
            [OLD, stored("new", nodeName="a", affinity=anti_affinity({"app": "web"}))],
            [checker.RULE_BROKEN],
        ),
        ([stored("new", nodeName="t")], [checker.RULE_BROKEN]),
        ([stored("new", nodeName="a", nodeSelector={"zone": "y"})], [checker.RULE_BROKEN]),
        ([OLD, stored("new")], [checker.STRANDED]),
        ([OLD, stored("new", "2", priority=1)], [checker.STRANDED]),
        ([OLD, stored("new", "9", priority=1, nominated="a"), EVICTED], [checker.NEEDLESS]),
        (
            [
                OLD,
                MATE,
                stored("new", priority=1, nominated="a"),
                EVICTED,
                MATE_EVICTED,
                ("new", None),
            ],
            [checker.NEEDLESS] * 2,
        ),
        ([OLD, stored("new", "2", priority=1, nominated="a"), EVICTED, ("new", None)], []),
        ([OLD, stored("new", "2", priority=1), EVICTED, ("new", None)], [checker.NEEDLESS]),
        ([OLD, stored("new", "2", nominated="a"), EVICTED], [checker.NEEDLESS]),
        (
            [OLD, stored("new", priority=1, nominated="a"), EVICTED, ("new", None)],
            [checker.NEEDLESS],
        ),
    ],
)
def test_the_checker_judges_a_history(changes, kinds):
    assert [each.kind for each in checker.check(NODES, changes)[0]] == kinds


def on_a(name, queue, **fields):
    return stored(name, "2", nodeName="a", queue=queue, **fields)


def hinted(near, level):
    return stored("new", nodeName="a", says={"near_nodes": near, "locality_level": level})


OWNER, GUEST = checker.GUARANTEED, checker.BORROWING
CLAIMANT = stored("new", nominated="a", queue=OWNER)
URGENT = stored("new", nominated="a", priority=1)
GONE = [("old", None), ("new", None)]
ELSEWHERE = stored("big", "4", nodeName="vast", queue=OWNER)


@pytest.mark.parametrize(
    ("changes", "kinds"),
    [
        ([ELSEWHERE, on_a("new", OWNER)], [checker.PAST_CAP]),
        ([ELSEWHERE, on_a("new", GUEST)], []),
        ([ELSEWHERE, stored("new", queue=OWNER)], []),
        ([ELSEWHERE, stored("new", queue=GUEST)], [checker.STRANDED]),
        ([on_a("old", GUEST), stored("new", queue=OWNER)], [checker.STRANDED]),
        ([on_a("old", OWNER), stored("new", priority=1)], []),
        ([on_a("old", GUEST), CLAIMANT, on_a("old", GUEST, evicted=True), *GONE], []),
        ([on_a("old", None), CLAIMANT, on_a("old", None, evicted=True), *GONE], [checker.NEEDLESS]),
        (
            [on_a("old", OWNER), URGENT, on_a("old", OWNER, evicted=True), *GONE],
            [checker.UNSHIELDED],
        ),
        ([hinted("a", "nodes")], []),
        ([hinted("vast", "rack")], []),
        ([hinted("t", "rack")], [checker.WRONG_LEVEL]),
    ],
)
def test_the_checker_judges_queues_and_hints(changes, kinds):
    nodes = [*NODES, checker.Node("vast", 4000, "x", tainted=False)]
    is_full = ELSEWHERE in changes
    changes = changes if is_full else [stored("big", "4", nodeName="vast", priority=9), *changes]
    assert [each.kind for each in checker.check(nodes, changes)[0]] == kinds


def with_device(name, pool, *, reserved=True):
    user = {"metadata": {"name": name, "uid": name}}
    claim = allocated(resource_claim(name), pool, "gpu-0", reserved_for=[user] * reserved)
    return grants.DEVICE_CLAIMS, name, claim


def set_aside(for_claim):
    return grants.VOLUMES, "a-0", volume("a-0", claimRef={"name": for_claim} if for_claim else {})


TRAINER = "pods", "p", pod("p", nodeName="a", resourceClaims=claiming("p"))
WAITING = "pods", "p", pod("p", resourceClaims=claiming("p"))
DATABASE = "pods", "p", pod("p", nodeName="a", volumes=mounting("p"))
BOUND = grants.VOLUME_CLAIMS, "p", volume_claim("p", volumeName="a-0")
FREED = grants.DEVICE_CLAIMS, "p", resource_claim("p")


@pytest.mark.parametrize(
    ("changes", "kinds"),
    [
        ([with_device("p", "a-0"), TRAINER], []),
        ([with_device("p", "a-0"), FREED, with_device("q", "a-0")], []),
        ([with_device("p", "a-0"), with_device("q", "a-0")], [grants.GIVEN_TWICE]),
        ([with_device("p", "t-0"), TRAINER], [grants.UNPREPARED]),
        ([with_device("p", "a-0", reserved=False), TRAINER], [grants.UNPREPARED]),
        ([with_device("p", "a-0"), TRAINER, FREED], [grants.UNPREPARED]),
        ([set_aside("q"), set_aside(None), set_aside("p"), BOUND, DATABASE], []),
        ([set_aside("q"), set_aside("p")], [grants.GIVEN_TWICE]),
        ([set_aside("p"), DATABASE], [grants.UNPREPARED]),
        ([with_device("p", "a-0"), WAITING], [grants.HOARDED]),
        ([with_device("p", "a-0"), WAITING, FREED], []),
    ],
)
def test_the_checker_judges_volumes_and_devices(changes, kinds):
    judged = grants.Grants(changes)
    assert [kind for kind, _ in judged.faults + judged.hoarded()] == kinds
