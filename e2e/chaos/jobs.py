"""The controller of one gang at a time. Its members outrank or equal all pods, and evict none."""

from e2e.chaos import claims
from e2e.chaos.gangs import SIZE, TIMEOUT
from tests.builders import priority_class
from tests.gang_builders import member

APP = "gang"
PRIORITY_CLASS = priority_class("gang", 100, preemptionPolicy="Never")
_TOO_LARGE = "9"


def reconcile(api, members, dice, next_name, *, is_churning):
    """A gang that runs may end, or lose a member. The replacement may fit nowhere."""
    bound = [each for each in members if each["spec"].get("nodeName")]
    able = [each for each in members if _cpu(each) != _TOO_LARGE]
    is_over = not bound and len(able) < SIZE  # Berth has released it
    is_over |= len(members) < SIZE and len(bound) == len(members)  # or it was half deleted
    fate = dice.random() if is_churning and len(bound) >= SIZE else 1
    if not members and is_churning:
        # The large ones seldom start without a reservation.
        gang, cpu = next_name(), dice.choice(["500m", "500m", "500m", "1500m"])
        needs = {"volume": dice.random() < 0.4, "device": dice.random() < 0.6}
        for _ in range(SIZE):
            made = _member(next_name(), gang, cpu)
            claims.give(api, made, **needs)
            api.create(made)
    elif is_over or fate < 0.15:
        for each in members:
            api.delete("pods", each["metadata"]["name"])
    elif fate < 0.3:
        gang = bound[0]["metadata"]["annotations"]["berth.dev/gang"]
        api.create(_member(next_name(), gang, dice.choice(["500m", _TOO_LARGE])))
        api.delete("pods", dice.choice(bound)["metadata"]["name"])


def _member(name, gang, cpu):
    says = {"gang_timeout": TIMEOUT}
    return member(name, gang, SIZE, cpu, says=says, labels={"app": APP}, priorityClassName="gang")


def _cpu(pod):
    return pod["spec"]["containers"][0]["resources"]["requests"]["cpu"]
