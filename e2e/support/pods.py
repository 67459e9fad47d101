"""Waiting for what a scheduler does to a pod."""

from e2e.support.api import wait_until


def node_of(api, name):
    return api.get("pods", name)["spec"].get("nodeName")


def wait_for_node(api, name):
    return wait_until(lambda: node_of(api, name), f"{name} to be bound")


def condition(pod, kind):
    return next((c for c in pod["status"].get("conditions", []) if c["type"] == kind), None)


def wait_for_refusal(api, name, text=""):
    """The pod's `PodScheduled=False`, once its message has this text."""

    def refusal():
        found = condition(api.get("pods", name), "PodScheduled")
        return found and found["status"] == "False" and text in found["message"] and found

    return wait_until(refusal, f"{name} to be refused with {text!r}")


def events_of(api, name, reason):
    return api.list("events", fieldSelector=f"involvedObject.name={name},reason={reason}")


def wait_for_event(api, name, reason, text=""):
    def found():
        return [event for event in events_of(api, name, reason) if text in event["message"]]

    return wait_until(found, f"a {reason} event of {name}")[0]
