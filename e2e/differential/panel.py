"""kube-scheduler and Berth's engine, both looking at one real cluster."""

import copy
from contextlib import contextmanager
from functools import partial
from itertools import count

from e2e.differential.contestants import Mirror
from e2e.differential.oracle import run_oracle
from tests.generate import owned_claims
from tests.generate.vocabulary import WAITING_PROFILE
from tests.reference.cluster import name, namespace

# kube-scheduler gets a twin of each pod under its own profile names, so `berth run` leaves it be.
TWIN = "twin-"
GATE = {"name": "example.com/wait"}


class Panel:
    def __init__(self, store, oracle, mirror):
        self.store, self.oracle, self.mirror = store, oracle, mirror
        self._serials = count(1)
        self._owner = None

    def ask(self, pod, nominated_to=None):
        """kube-scheduler's verdict, and the pod as the API server completed it.

        Claims that are made for the pod stay until the next question.
        """
        if self._owner:
            owned_claims.delete(self.store, self._owner)
        self.oracle.forget_claim_writes()
        owns = owned_claims.are_needed(pod)
        gated = bool(owns or nominated_to)
        with self.twin(pod, gated=gated) as created:
            self._owner = created if owns else None
            status = owned_claims.create(self.store, created) | {"nominatedNodeName": nominated_to}
            twin = self._admit(created, status) if gated else created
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

    def _admit(self, gated, status):
        """A pod cannot be created with a status, so a gate keeps it waiting for one."""
        patch = partial(self.store.api.patch, "Pod", name(gated), namespace=namespace(gated))
        patch({"status": status}, subresource="status")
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
    """The claims that it owns are found by its name, so an owner keeps the twin's."""
    return twin | {
        "metadata": twin["metadata"]
        | {"name": name(twin if owned_claims.are_needed(pod) else pod)},
        "spec": twin["spec"] | {"schedulerName": pod["spec"]["schedulerName"]},
    }
