"""A cluster, and a scenario with every kind of step."""

from typing import NamedTuple

from tests.generate import configs, pods
from tests.generate import vocabulary as words
from tests.generate.dice import Dice
from tests.generate.history import Claims, History
from tests.reference.cluster import labels, name
from tests.support.store import Store


class Case(NamedTuple):
    config: dict
    cluster: list
    apply: list
    add: list
    lose_zones: list
    drain: list
    trace: str


def random_case(seed):
    dice, store = Dice(seed), Store()
    history = History(dice, store, claims=Claims.ALL if seed % 2 else Claims.NONE)
    history.begin()
    apply = [history.next_pod() for _ in range(40)]
    for each in apply:
        each["spec"]["terminationGracePeriodSeconds"] = dice.choice([0, 5, 30])
        each["spec"] |= dice.maybe(0.05, nodeName=history.any_node_name())
    nodes = store.cluster.all("Node")
    zones = sorted({labels(each).get(words.ZONE) for each in nodes} - {None})
    rows = [
        f"job-{n},{dice.randrange(600)},{dice.choice(['', 0, 20, 300])},{dice.choice(pods.CPU)},"
        f"{dice.randint(0, 3)}Gi,{dice.choice(words.PRIORITIES)}"
        for n in range(60)
    ]
    return Case(
        configs.config(dice),
        [*store.cluster.objects(), *words.admission_objects()],
        apply,
        add=[f"{name(dice.choice(nodes))}=2"],
        lose_zones=dice.some(zones, 0, 1),
        drain=[name(each) for each in dice.some(nodes)],
        trace="\n".join(["name,arrival,duration,cpu,memory,priority", *rows]),
    )
