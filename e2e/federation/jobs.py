"""Federated Jobs, and what a user reads of them."""

from e2e.support.api import wait_until

RUN_SECONDS = "berth.dev/simulated-run-seconds"
FOREVER = 10_000


def job(name, *, cpu="10m", seconds=0, prefer=None, wishes=None, pod=None, **spec):
    """`wishes` are annotations, less their prefix. `pod` goes into the pods' spec."""
    wishes = (wishes or {}) | ({"cluster-preference": f"name={prefer}"} if prefer else {})
    container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}}
    template = {
        "metadata": {"annotations": {RUN_SECONDS: str(seconds)}},
        "spec": {"restartPolicy": "Never", "containers": [container], **(pod or {})},
    }
    annotations = {f"berth.dev/{key}": value for key, value in wishes.items()}
    return {
        "kind": "Job",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"managedBy": "berth.dev/federation", "template": template, **spec},
    }


def member_of(found):
    return found["metadata"].get("annotations", {}).get("berth.dev/cluster")


def conditions(found):
    """The reason of each that is true."""
    listed = found["status"].get("conditions", ())
    return {each["type"]: each.get("reason") for each in listed if each["status"] == "True"}


def is_complete(found):
    return "Complete" in conditions(found)


def runs_on(member):
    return lambda found: member_of(found) == member and found["status"].get("ready")


def wait_for(cluster, names, holds):
    """Returns all the Jobs, by name, once it holds for each of those named."""
    found = {}

    def laggards():
        return [name for name in names if name not in found or not holds(found[name])]

    def is_done():
        found.clear()
        found.update(cluster.named("jobs"))
        return not laggards()

    try:
        wait_until(is_done)
    except AssertionError:
        shown = {n: n in found and (found[n]["metadata"], found[n]["status"]) for n in laggards()}
        raise AssertionError(f"timed out on {cluster.name}, for {list(shown)}: {shown}") from None
    return found


def wait_for_event(hub, name, reason):
    """Returns its message."""
    wanted = f"involvedObject.name={name},reason={reason}"
    found = wait_until(lambda: hub.list("events", fieldSelector=wanted), f"{reason} of {name}")
    return found[0]["message"]


def finish_pods(member):
    for name, pod in member.named("pods").items():
        if pod["status"]["phase"] == "Running":
            member.patch("pods", name, {"metadata": {"annotations": {RUN_SECONDS: "0"}}})
