from datetime import UTC, datetime

import pytest

from e2e.chaos import checker, gangs, grants
from tests.claim_builders import claiming
from tests.gang_builders import member

NODES = [checker.Node("a", 3000, "x", tainted=False)]


def stored(name, node=None, *, evicted=False, **spec):
    made = member(name, "g", gangs.SIZE, labels={"app": "gang"}, nodeName=node, **spec)
    made["metadata"]["deletionGracePeriodSeconds"] = 30 * evicted
    return "pods", name, made


def led(holder, first, last):
    times = (datetime.fromtimestamp(each, UTC).isoformat() for each in range(first, last + 1))
    return [
        ("leases", "berth", {"spec": {"holderIdentity": holder, "renewTime": t}}) for t in times
    ]


SHORT = [*led("one", 0, 0), stored("p0", "a"), stored("p1"), stored("p2")]
REST = [stored("p1", "a"), stored("p2", "a")]
RELEASE = [stored("p0", "a", evicted=True), ("pods", "p0", None)]


@pytest.mark.parametrize(
    ("changes", "kinds"),
    [
        ([*SHORT, *led("one", 1, 20), *REST], []),
        ([*SHORT, *led("one", 1, 40), *REST], [gangs.PARTLY_BOUND]),
        ([*SHORT, *led("one", 1, 20), *led("other", 21, 40), *REST], []),
        (SHORT, [gangs.PARTLY_BOUND]),
        ([*SHORT, *led("one", 1, 2), *RELEASE, *led("one", 3, 3)], []),
        ([*SHORT, *RELEASE, *led("one", 1, 9)], [gangs.RELEASED_EARLY]),
        (
            [
                *SHORT,
                *REST,
                *led("one", 1, 9),
                RELEASE[0],
                *[("pods", f"p{n}", None) for n in range(3)],
            ],
            [gangs.RELEASED_EARLY],
        ),
        ([stored("p0"), stored("p1"), stored("p2")], [checker.STRANDED]),
    ],
)
def test_the_checker_judges_gangs(changes, kinds):
    assert [each.kind for each in gangs.check(NODES, changes)[0]] == kinds


@pytest.mark.parametrize(("nodes", "kinds"), [("ab", []), ("abc", [checker.STRANDED])])
def test_members_that_each_want_a_device_fit_only_on_as_many_nodes(nodes, kinds):
    changes = [stored(f"p{n}", resourceClaims=claiming(f"p{n}")) for n in range(3)]
    nodes = [NODES[0]._replace(name=each) for each in nodes]
    violations, _ = gangs.check(nodes, changes, grants.Grants(changes).allows)
    assert [each.kind for each in violations] == kinds


def test_a_release_is_no_needless_eviction():
    history = [change[1:] for change in [*SHORT, *RELEASE] if change[0] == "pods"]
    assert checker.check(NODES, history)[0] == []
