"""The status that a kubelet would report at each point of a pod's life."""

from scheduler.model.timestamps import timestamp
from scheduler.sandbox.client import Json
from scheduler.sandbox.simulation.containers import Containers, Kill
from scheduler.sandbox.simulation.lifecycle import OOM_KILLED, Lifecycle

_RESIZE_PENDING, _RESIZE_IN_PROGRESS = "PodResizePending", "PodResizeInProgress"


def pod_status(lifecycle: Lifecycle) -> Json | None:
    """A strategic merge patch, which leaves others' conditions alone; None if there is no news."""
    if lifecycle.is_reported_over:
        return None
    common = {
        "startTime": timestamp(lifecycle.arrived_at),
        "observedGeneration": lifecycle.pod.model.generation,
    }
    if lifecycle.rejection is not None:
        reason, cause = lifecycle.rejection
        message = f"Pod was rejected: {cause}"
        return common | {"phase": "Failed", "reason": reason, "message": message}
    if lifecycle.allocated is None:
        return None
    spec = lifecycle.allocated.body["spec"]
    return common | {
        "phase": _phase(lifecycle),
        "conditions": _conditions(lifecycle),
        "containerStatuses": [_container(lifecycle, each) for each in spec["containers"]],
        "initContainerStatuses": [
            _container(lifecycle, each, runs_once=each.get("restartPolicy") != "Always")
            for each in spec.get("initContainers", ())
        ],
    }


def _phase(lifecycle: Lifecycle) -> str:
    if lifecycle.ended_at is not None:
        return "Failed" if lifecycle.exit_code else "Succeeded"
    return "Pending" if lifecycle.started_at is None else "Running"


def _conditions(lifecycle: Lifecycle) -> list[Json]:
    body = lifecycle.pod.body
    present = {each["type"]: each["status"] for each in body["status"].get("conditions", ())}
    gates = [present.get(gate["conditionType"]) for gate in body["spec"].get("readinessGates", ())]
    running = _phase(lifecycle) == "Running"
    started_at = lifecycle.started_at or lifecycle.arrived_at
    changed_at = lifecycle.ended_at or started_at
    containers = lifecycle.containers
    if running and containers and containers.last_kill:
        running = containers.running_since is not None
        changed_at = containers.running_since or containers.last_kill.at

    def condition(name: str, holds: bool, since: float) -> Json:
        return {"type": name, "status": str(holds), "lastTransitionTime": timestamp(since)}

    conditions = [
        condition("Initialized", lifecycle.started_at is not None, started_at),
        condition("ContainersReady", running, changed_at),
        condition("Ready", running and all(gate == "True" for gate in gates), changed_at),
    ]
    if present.get("PodScheduled") != "True":  # It was created with a nodeName.
        conditions.append(condition("PodScheduled", True, lifecycle.arrived_at))
    held = ("Error", containers.resize_error) if containers and containers.resize_error else None
    for name, cause in ((_RESIZE_PENDING, lifecycle.pending_resize), (_RESIZE_IN_PROGRESS, held)):
        if cause is not None:
            reason, text = cause
            conditions.append({"type": name, "status": "True", "reason": reason, "message": text})
        elif name in present:
            conditions.append({"type": name, "$patch": "delete"})
    return conditions


def _container(lifecycle: Lifecycle, container: Json, *, runs_once: bool = False) -> Json:
    history: Json = {"restartCount": 0, "state": _state(lifecycle, runs_once)}
    in_force = container
    if containers := lifecycle.containers:
        in_force = containers.in_force.get(container["name"], container)
        if container["name"] == containers.first and containers.last_kill:
            history = _after_kill(lifecycle, containers, containers.last_kill)
    state = history["state"]
    return history | {
        "name": container["name"],
        "image": container.get("image", ""),
        "imageID": "",
        "started": "running" in state,
        "ready": "terminated" in state if runs_once else "running" in state,
        # Without these two the API server refuses a resize.
        "resources": in_force.get("resources", {}),
        "allocatedResources": container.get("resources", {}).get("requests", {}),
    }


def _after_kill(lifecycle: Lifecycle, containers: Containers, kill: Kill) -> Json:
    times = {"startedAt": timestamp(kill.started_at), "finishedAt": timestamp(kill.at)}
    killed = {"terminated": times | {"exitCode": OOM_KILLED, "reason": "OOMKilled"}}
    count = {"restartCount": containers.restarts}
    if containers.running_since is not None:
        [(phase, details)] = _state(lifecycle, runs_once=False).items()
        state = {phase: details | {"startedAt": timestamp(containers.running_since)}}
    elif lifecycle.ended_at is not None:
        return count | {"state": killed}
    else:
        message = f"back-off {kill.backoff}s restarting failed container={containers.first}"
        state = {"waiting": {"reason": "CrashLoopBackOff", "message": message}}
    return count | {"state": state, "lastState": killed}


def _state(lifecycle: Lifecycle, runs_once: bool) -> Json:
    if lifecycle.started_at is None:
        return {"waiting": {"reason": "CreateContainerConfigError", "message": lifecycle.problem}}
    since = {"startedAt": timestamp(lifecycle.started_at)}
    ended_at = lifecycle.started_at if runs_once else lifecycle.ended_at
    if ended_at is None:
        return {"running": since}
    code = 0 if runs_once else lifecycle.exit_code
    outcome = {"exitCode": code, "reason": "Error" if code else "Completed"}
    return {"terminated": since | outcome | {"finishedAt": timestamp(ended_at)}}
