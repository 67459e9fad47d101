"""The kinds that Berth watches."""

from functools import partial

from scheduler.model import groupings
from scheduler.model.daemon_set import parse_daemon_set
from scheduler.model.kind import Kind
from scheduler.model.node import parse_node
from scheduler.model.pod import parse_pod

POD = Kind("v1", "pods", parse_pod, partial(parse_pod, annotated=True))
NODE = Kind("v1", "nodes", parse_node, partial(parse_node, annotated=True))
NAMESPACE = Kind("v1", "namespaces", groupings.parse_namespace)
SERVICE = Kind("v1", "services", groupings.parse_selecting_by_map)
REPLICATION_CONTROLLER = Kind("v1", "replicationcontrollers", groupings.parse_selecting_by_map)
REPLICA_SET = Kind("apps/v1", "replicasets", groupings.parse_selecting)
STATEFUL_SET = Kind("apps/v1", "statefulsets", groupings.parse_selecting)
DAEMON_SET = Kind("apps/v1", "daemonsets", parse_daemon_set)
DISRUPTION_BUDGET = Kind("policy/v1", "poddisruptionbudgets", groupings.parse_disruption_budget)
