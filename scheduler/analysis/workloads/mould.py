"""An admitted pod without a name, from which pods and their claims are made cheaply."""

from collections.abc import Iterable
from copy import deepcopy
from typing import NamedTuple

from scheduler.analysis.workloads.admission import Admission
from scheduler.analysis.workloads.defaults import label_keys_of, merge_label_keys
from scheduler.analysis.workloads.identity import reference_to, uid_of
from scheduler.model.snapshot import KINDS, Document
from scheduler.model.timestamps import timestamp

_VOLUME_CLAIM, _DEVICE_CLAIM = "PersistentVolumeClaim", "ResourceClaim"


class Replica(NamedTuple):
    """The top level, `metadata`, `spec` and `status` of each document are the caller's to change.

    What lies deeper is shared between replicas, and may be replaced but not changed.
    """

    pod: Document  # as the API server would store it, with a name, a UID and a version
    claims: tuple[Document, ...] = ()  # the volume and device claims that are made for it


class _Claim(NamedTuple):
    kind: str
    name: str  # of the volume, or of the pod's entry
    metadata: Document
    spec: Document


class Mould:
    def __init__(
        self,
        metadata: Document,
        spec: Document,
        admission: Admission,
        *,
        lineage: str,
        claim_templates: Iterable[Document] = (),
    ) -> None:
        """`lineage` sets its UIDs apart from those of other pods with the same names."""
        self._lineage = lineage
        self._namespace = metadata["namespace"]
        self._labels = metadata.get("labels", {})
        self._new = {
            "namespace": self._namespace,
            "resourceVersion": "1",
            "creationTimestamp": timestamp(admission.snapshot.taken_at),
        }
        kept = ("labels", "annotations", "ownerReferences")
        self._metadata = {n: metadata[n] for n in kept if n in metadata} | self._new
        self._stored_claims = admission.snapshot.of(_VOLUME_CLAIM)
        self._lasting = [
            _volume_claim(each["metadata"]["name"], each, admission) for each in claim_templates
        ]
        if replaced := {claim.name for claim in self._lasting}:
            others = [v for v in spec.get("volumes", ()) if v.get("name") not in replaced]
            spec = spec | {"volumes": others}
        self._owned = [
            _volume_claim(each.get("name", ""), each["ephemeral"]["volumeClaimTemplate"], admission)
            for each in spec.get("volumes", ())
            if "ephemeral" in each
        ] + _device_claims(spec, self._namespace, admission)
        self._unmerged, self._label_keys = spec, label_keys_of(spec)
        self._spec = self._merged(self._labels)
        self.claims_each = len(self._lasting) + len(self._owned)

    def cast(self, name: str, own_labels: dict[str, str] | None = None) -> Replica:
        metadata: Document = self._metadata | {"name": name, "uid": uid_of(self._lineage, name)}
        spec = self._spec
        if own_labels:
            metadata["labels"] = self._labels | own_labels
            if not self._label_keys.isdisjoint(own_labels):
                spec = self._merged(metadata["labels"])
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": dict(spec)}
        pod["status"] = {"phase": "Pending"}
        return Replica(pod, self._give_claims(pod) if self.claims_each else ())

    def _merged(self, labels: dict[str, str]) -> Document:
        if not self._label_keys:
            return self._unmerged
        fields = self._unmerged.keys() & ("affinity", "topologySpreadConstraints")
        spec = self._unmerged | {field: deepcopy(self._unmerged[field]) for field in fields}
        merge_label_keys(spec, labels)
        return spec

    def _give_claims(self, pod: Document) -> tuple[Document, ...]:
        name, claims, volumes = pod["metadata"]["name"], [], []
        for claim in self._lasting:
            own = f"{claim.name}-{name}"
            volumes.append({"name": claim.name, "persistentVolumeClaim": {"claimName": own}})
            if f"{self._namespace}/{own}" not in self._stored_claims:
                claims.append(self._made(claim, own, {}))
        if volumes:
            pod["spec"]["volumes"] = volumes + pod["spec"]["volumes"]
        for claim in self._owned:
            own = f"{name}-{claim.name}"
            if claim.kind == _DEVICE_CLAIM:
                own = f"{own}-{pod['metadata']['uid'][:6]}"
                statuses = pod["status"].setdefault("resourceClaimStatuses", [])
                statuses.append({"name": claim.name, "resourceClaimName": own})
            claims.append(self._made(claim, own, {"ownerReferences": [reference_to(pod)]}))
        return tuple(claims)

    def _made(self, claim: _Claim, name: str, more: Document) -> Document:
        uid = uid_of(self._lineage, claim.kind, name)
        return {
            "apiVersion": KINDS[claim.kind].api_version,
            "kind": claim.kind,
            "metadata": claim.metadata | self._new | more | {"name": name, "uid": uid},
            "spec": dict(claim.spec),
            "status": {"phase": "Pending"} if claim.kind == _VOLUME_CLAIM else {},
        }


def _inherited(template: Document) -> Document:
    metadata = template.get("metadata", {})
    return {name: metadata[name] for name in ("labels", "annotations") if name in metadata}


def _volume_claim(name: str, template: Document, admission: Admission) -> _Claim:
    return _Claim(_VOLUME_CLAIM, name, _inherited(template), admission.admitted_claim(template))


def _device_claims(spec: Document, namespace: str, admission: Admission) -> list[_Claim]:
    """Without its template a pod is still created, and waits."""
    claims = []
    for entry in spec.get("resourceClaims", ()):
        key = f"{namespace}/{entry.get('resourceClaimTemplateName')}"
        if found := admission.all_of("ResourceClaimTemplate").get(key):
            template = found["spec"]
            claims.append(
                _Claim(_DEVICE_CLAIM, entry["name"], _inherited(template), template["spec"])
            )
    return claims
