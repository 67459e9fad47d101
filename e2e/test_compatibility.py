"""The stored samples, on a real API server."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import yaml

from e2e.adapters.helpers import connect
from e2e.support.api import Api, RequestError, wait_until
from e2e.support.pod_groups import DEFINITIONS
from scheduler.adapters.kube.lease import Lease
from tests.compatibility import SAMPLES
from tests.compatibility.surface.schemas import definitions


def answers(api, path):
    try:
        return bool(api.request("GET", path))
    except RequestError as error:
        if error.status != 404:
            raise
        return False


@contextmanager
def defined(api, definition, path):
    """An installed chart may have left the same definition behind."""
    own = f"{DEFINITIONS}/{definition['metadata']['name']}"
    is_new = not answers(api, own)
    if is_new:
        api.request("POST", DEFINITIONS, definition)
    try:
        wait_until(lambda: answers(api, path), f"{path} to be served")
        yield
    finally:
        if is_new:
            api.request("DELETE", own)
            wait_until(lambda: not answers(api, own), "the definition to go")


def as_stored(plane, given):
    definition, metadata = definitions()[given["kind"]], given["metadata"]
    scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
    path = f"/apis/{given['apiVersion']}{scope}/{definition['spec']['names']['plural']}"
    own = f"{path}/{metadata['name']}"
    with closing(Api(plane)) as api, defined(api, definition, path):
        created = api.request("POST", path, given)
        api.request("PUT", f"{own}/status", created | {"status": given["status"]})
        stored = api.request("GET", own)
        api.request("DELETE", own)
    return stored | {"metadata": metadata}


def test_no_field_of_a_resource_is_pruned_or_refused(cluster):
    """The kinds go side by side, since the server delays a new kind's first objects."""
    by_kind = {kind: [] for kind in definitions()}
    for file in SAMPLES.parent.glob("*/resources/*.yaml"):
        given = yaml.safe_load(file.read_text())
        by_kind[given["kind"]].append(given)
    assert all(by_kind.values())

    def store(objects):
        return list(map(partial(as_stored, cluster.plane), objects))

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(store, by_kind.values())) == list(by_kind.values())


async def test_a_lease_that_was_released_as_settled_is_taken_as_such(cluster):
    objects = yaml.safe_load_all((SAMPLES / "annotations.yaml").read_text())
    [released] = (each for each in objects if each["kind"] == "Lease")
    cluster.create(released)
    times = {"duration": 60, "renew_deadline": 40, "retry_period": 0.05}
    async with connect(cluster.kubeconfig) as client:
        lease = Lease(client, namespace="kube-system", name="berth", identity="next", **times)
        assert await lease.acquire() is True
    assert cluster.get("leases", "berth", "kube-system")["spec"]["leaseTransitions"] == 1
