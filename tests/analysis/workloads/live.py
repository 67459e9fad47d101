"""A workload that runs already, as a snapshot has it."""

import msgspec

from scheduler.adapters.objects.scrubbing import Scrubber
from tests.analysis.workloads.manifests import workload_of

_SCRUBBER = Scrubber()


def live(manifest, nodes, *, scrubbed=True):
    """Its objects, then a pod on each of these nodes. "" leaves one pending."""
    made = workload_of(manifest)
    pods = [made.replica(index).pod for index in range(len(nodes))]
    for pod, node in zip(pods, nodes, strict=True):
        pod["metadata"]["name"] = pod["metadata"]["name"].replace("new", "old")
        pod["spec"]["nodeName"] = node
    documents = [*made.owners, *pods]
    if not scrubbed:
        return documents
    scrub = _SCRUBBER.scrub
    return [msgspec.json.decode(scrub(d["kind"], msgspec.json.encode(d))) for d in documents]


def changed(manifest, **container):
    """With other fields in its container."""
    copy = msgspec.json.decode(msgspec.json.encode(manifest))
    copy["spec"]["template"]["spec"]["containers"][0] |= container
    return copy


def only_pods(documents):
    return [each for each in documents if each["kind"] == "Pod"]
