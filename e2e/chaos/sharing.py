"""The load's queues and locality hints."""

from e2e.chaos.checker import CAPS, GUARANTEED
from e2e.support.queues import define_queues
from scheduler.model.kinds import QUEUE
from tests.gang_builders import annotated
from tests.queue_builders import into, real_queue


def prepare(api):
    define_queues(api)
    for name, millicores in CAPS.items():
        amounts = {"cpu": f"{millicores}m"}
        guarantee = {"guaranteed": amounts} if name == GUARANTEED else {}
        api.request("POST", QUEUE.path, real_queue(name, max=amounts, **guarantee))


def enqueue(pod, dice):
    into(dice.choice(list(CAPS)), pod)


def hint(pod, nodes, dice):
    annotated(pod, near_nodes=dice.choice(nodes).name, locality_wait="300ms")
