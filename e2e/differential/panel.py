"""kube-scheduler and Berth's engine, both looking at one real cluster."""

import copy
from contextlib import contextmanager
from functools import partial
from itertools import count

from e2e.differential.contestants import Mirror
from e2e.differential.oracle import run_oracle
from tests.generate.vocabulary import WAITING_PROFILE
from tests.reference.cluster import name, namespace

# kube-scheduler gets a twin of each pod under its own profile names, so `berth run` leaves it be.
TWIN = "twin-"
GATE = {"name": "example.com/wait"}


class Panel:
    def __init__(self, store, oracle, mirror):
        self.store, self.oracle, self.mirror = store, oracle, mirror
        self._serials = count(1)

    def ask(self, pod, nominated_to=None):
        """kube-scheduler's verdict, and the pod as the API server completed it."""
        with self.twin(pod, gated=bool(nominated_to)) as created:
            twin = self._nominate(created, nominated_to) if nominated_to else created
            return self.oracle.verdict(twin, self.store.cluster), _original(twin, pod)

    def attempts_when_gated(self, pod):
        """Whether kube-scheduler, and whether Berth, tries the pod while it has a gate."""
        with self.twin(pod, gated=True) as twin:
            self.ask(pod)  # as important and younger, so it would come second
            return self.oracle.has_attempted(twin), bool(self.mirror.writes(_original(twin, pod)))

    @contextmanager
    def twin(self, pod, *, gated=False):
        made = copy.deepcopy(pod)
        made["metadata"]["name"] = f"{name(pod)}-twin-{next(self._serials)}"
        made["spec"]["schedulerName"] = TWIN + pod["spec"]["schedulerName"]
        if gated:
            made["spec"]["schedulingGates"] = [GATE]
        yield self.store.api.create(made)
        self.store.api.delete("Pod", name(made), namespace(made))

    def _nominate(self, gated, node):
        """A pod cannot be created with a status, so a gate keeps it waiting for one."""
        patch = partial(self.store.api.patch, "Pod", name(gated), namespace=namespace(gated))
        patch({"status": {"nominatedNodeName": node}}, subresource="status")
        return patch({"spec": {"schedulingGates": None}})


@contextmanager
def convene(store, config, berth_config=None):
    profiles = [
        profile | {"schedulerName": TWIN + profile["schedulerName"]}
        for profile in config["profiles"]
    ]
    # Only a scheduler's own pods hold room by their nominations.
    profiles.append({"schedulerName": WAITING_PROFILE})
    with run_oracle(store.api.plane, config | {"profiles": profiles}) as oracle:
        yield Panel(store, oracle, Mirror(store, berth_config or config))


def _original(twin, pod):
    return twin | {
        "metadata": twin["metadata"] | {"name": name(pod)},
        "spec": twin["spec"] | {"schedulerName": pod["spec"]["schedulerName"]},
    }
