"""Clusters built by hand, for the tests that show one rule on both sides."""

from e2e.differential.panel import convene
from e2e.differential.store import ApiStore
from tests import builders
from tests.generate import vocabulary

WEB = {"app": "web"}


def store_with(api, *objects):
    store = ApiStore(api)
    store.install_admission_objects()
    for obj in objects:
        store.create(obj)
    return store


def panel_for(store, **profile):
    """kube-scheduler lists the store before it decides, so it is not behind on what is there."""
    profiles = [{"schedulerName": "berth", **profile}]
    waiting = {"schedulerName": vocabulary.WAITING_PROFILE}
    return convene(
        store,
        builders.configuration(profiles=profiles),
        builders.configuration(profiles=[*profiles, waiting]),
    )


def both(panel, pod):
    """kube-scheduler's answer and Berth's."""
    verdict, stored = panel.ask(pod)
    return verdict.answer, panel.mirror.answer(stored)


def ask_both(api, objects, pod):
    with panel_for(store_with(api, *objects)) as panel:
        return both(panel, pod)


def priority(value, policy="PreemptLowerPriority"):
    return {"priorityClassName": vocabulary.priority_class(value, policy)}


def nominee(name, node, **fields):
    """It holds room on the node, but fits nowhere and so stays pending."""
    spec = {"schedulerName": vocabulary.WAITING_PROFILE, "nodeSelector": {"disk": "tape"}}
    made = builders.pod(name, **spec, **priority(100, "Never"), **fields)
    return made | {"status": {"nominatedNodeName": node}}


def spread(topology_key=builders.HOSTNAME, selector=None):
    return {
        "topologyKey": topology_key,
        "maxSkew": 1,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": WEB} if selector is None else selector,
    }


def plain(kind, name, spec=None, api_version="v1", **metadata):
    made = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}}
    return made | ({} if spec is None else {"spec": spec})
