"""What a member cluster grants to a hub."""

from collections.abc import Iterable
from typing import Any

import yaml

from scheduler.analysis.federation.needs import NEEDED_KINDS
from scheduler.live.federation.needs import WATCHED_KINDS
from scheduler.model.kind import Kind
from scheduler.model.snapshot import KINDS, Document

NAME = "berth-federation"  # of the namespace, and of the account in it
_RBAC = "rbac.authorization.k8s.io"
_ADVICE = f"""\
# Apply it on each member. The hub may then read what scheduling reads, and run Jobs in `default`.
# For another namespace:
#   kubectl -n NAMESPACE create rolebinding {NAME}-jobs \\
#     --clusterrole={NAME}-jobs --serviceaccount={NAME}:{NAME}
# Bind {NAME}-secrets likewise to have a Job's Secrets checked. It shows their contents.
"""


def member_manifest() -> str:
    """Jobs are granted by namespace: whoever may create one in kube-system owns the cluster."""
    token = {"annotations": {"kubernetes.io/service-account.name": NAME}}
    jobs = [
        _rule("batch", ["jobs"], "get", "create", "patch", "delete"),
        _rule("", sorted(_plural(kind) for kind in NEEDED_KINDS if kind != "Secret"), "get"),
    ]
    objects = [
        _object("v1", "Namespace", NAME),
        _object("v1", "ServiceAccount", NAME, namespace=NAME),
        _object("v1", "Secret", f"{NAME}-token", namespace=NAME, **token)
        | {"type": "kubernetes.io/service-account-token"},
        _role("view", _watching(KINDS[kind] for kind in WATCHED_KINDS)),
        _binding("ClusterRoleBinding", "view"),
        _role("jobs", jobs),
        _binding("RoleBinding", "jobs", namespace="default"),
        _role("secrets", [_rule("", ["secrets"], "get")]),
    ]
    text: str = yaml.safe_dump_all(objects, sort_keys=False)
    return _ADVICE + text


def _watching(kinds: Iterable[Kind[Any]]) -> list[Document]:
    by_group: dict[str, set[str]] = {}
    for kind in kinds:
        by_group.setdefault(kind.group, set()).add(kind.plural)
    return [_rule(group, sorted(by_group[group]), "list", "watch") for group in sorted(by_group)]


def _plural(kind: str) -> str:
    return f"{kind.lower()}s"


def _rule(group: str, resources: list[str], *verbs: str) -> Document:
    return {"apiGroups": [group], "resources": resources, "verbs": list(verbs)}


def _role(purpose: str, rules: list[Document]) -> Document:
    return _object(f"{_RBAC}/v1", "ClusterRole", f"{NAME}-{purpose}") | {"rules": rules}


def _binding(kind: str, purpose: str, **metadata: object) -> Document:
    name = f"{NAME}-{purpose}"
    return _object(f"{_RBAC}/v1", kind, name, **metadata) | {
        "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": NAME, "namespace": NAME}],
    }


def _object(api_version: str, kind: str, name: str, **metadata: object) -> Document:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}}
