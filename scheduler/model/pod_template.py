"""The part of a pod that its replicas share, which is worked out once for them all."""

from collections.abc import Iterator
from functools import lru_cache
from sys import intern
from typing import NamedTuple

import msgspec

from scheduler.model.affinity import Affinity, parse_affinity
from scheduler.model.labels import Selector, parse_labels
from scheduler.model.limits import Limits, compute_limits
from scheduler.model.pod_wire import Container, ContainerStatus, Spec, WirePod
from scheduler.model.requests import ContainerJson, Requests, Role, compute_requests
from scheduler.model.spread import Spread, parse_spread
from scheduler.model.taints import Tolerations, parse_tolerations

ANY_ADDRESS = "0.0.0.0"
DEFAULT_GRACE = 30

_MAX_TEMPLATES = 2048  # each workload has one for each stage of a pod's life
_MAX_TEXT_BYTES = 16_384
_UNDER_WAY = ("", "ContainerCreating", "PodInitializing")
# The runtime's errors. A missing Secret, a failed pull or a crash says nothing about the node.
_START_ERRORS = ("CreateContainerError", "RunContainerError", "StartError", "ContainerCannotRun")


class HostPort(NamedTuple):
    protocol: str
    port: int
    address: str


class Template(NamedTuple):
    gates: tuple[str, ...]
    node_selector: Selector
    affinity: Affinity
    tolerations: Tolerations
    spread: tuple[Spread, ...]
    requests: Requests
    limits: Limits
    host_ports: tuple[HostPort, ...]
    images: tuple[str, ...]
    problem: str
    is_stalled: bool  # a container waits after an error
    has_start_error: bool
    grace_seconds: int


_encode = msgspec.json.Encoder().encode
_templates: dict[bytes, Template] = {}


def template_of(pod: WirePod, *, resize_infeasible: bool) -> Template:
    spec = msgspec.structs.replace(pod.spec, node_name="", volumes=None, resource_claims=None)
    statuses = (pod.status.container_statuses or ()) + (pod.status.init_container_statuses or ())
    inputs = spec, statuses, pod.metadata.namespace, resize_infeasible
    template = _templates.get(text := _encode(inputs))
    if template is None:
        template = _template(*inputs)
        if len(_templates) >= _MAX_TEMPLATES:
            _templates.clear()
        if len(text) <= _MAX_TEXT_BYTES:
            _templates[text] = template
    return template


def _template(
    spec: Spec, statuses: tuple[ContainerStatus, ...], namespace: str, resize_infeasible: bool
) -> Template:
    containers = list(_containers(spec))
    container_json = _container_json(containers, statuses)
    requests = compute_requests(
        container_json,
        bytes(spec.resources),
        bytes(spec.overhead),
        resize_infeasible,
    )
    affinity, affinity_problem = parse_affinity(bytes(spec.affinity), namespace)
    tolerations, toleration_problem = parse_tolerations(bytes(spec.tolerations))
    spread, spread_problem = parse_spread(bytes(spec.topology_spread_constraints))
    problem = requests.problem or affinity_problem or toleration_problem or spread_problem
    grace = spec.termination_grace_period_seconds
    return Template(
        tuple([gate.name for gate in spec.scheduling_gates or ()]),
        _node_selector(bytes(spec.node_selector)),
        affinity,
        tolerations,
        spread,
        requests,
        compute_limits(container_json, bytes(spec.resources)),
        _host_ports(containers),
        tuple([intern(container.image) for _, container in containers]),
        problem or _gang_problem(spec),
        any(_is_stalled(status) for status in statuses),
        any(_has_start_error(status) for status in statuses),
        DEFAULT_GRACE if grace is None else grace,
    )


def _is_stalled(status: ContainerStatus) -> bool:
    waiting = status.state.waiting if status.state else None
    return waiting is not None and waiting.reason not in _UNDER_WAY


def _has_start_error(status: ContainerStatus) -> bool:
    states = filter(None, (status.state, status.last_state))
    causes = (cause for state in states for cause in (state.waiting, state.terminated))
    return any(cause and cause.reason in _START_ERRORS for cause in causes)


def _containers(spec: Spec) -> Iterator[tuple[Role, Container]]:
    for container in spec.init_containers or ():
        yield Role.SIDECAR if container.restart_policy == "Always" else Role.INIT, container
    for container in spec.containers or ():
        yield Role.REGULAR, container


def _container_json(
    containers: list[tuple[Role, Container]], statuses: tuple[ContainerStatus, ...]
) -> tuple[ContainerJson, ...]:
    running = {
        each.name: (bytes(each.resources), bytes(each.allocated_resources)) for each in statuses
    }
    return tuple(
        [
            (role, bytes(container.resources), *running.get(container.name, (b"null", b"null")))
            for role, container in containers
        ]
    )


def _host_ports(containers: list[tuple[Role, Container]]) -> tuple[HostPort, ...]:
    return tuple(
        [
            HostPort(port.protocol or "TCP", port.host_port, port.host_ip or ANY_ADDRESS)
            for role, container in containers
            for port in container.ports or ()
            if port.host_port > 0 and role is not Role.INIT
        ]
    )


@lru_cache(maxsize=1024)
def _node_selector(json: bytes) -> Selector:
    return Selector.of(parse_labels(json))


def _gang_problem(spec: Spec) -> str:
    if spec.workload_ref is None and spec.scheduling_group is None:
        return ""
    field = "workloadRef" if spec.workload_ref else "schedulingGroup"
    return f"it sets spec.{field}, which Berth does not read; use a PodGroup or berth.dev/gang-size"
