"""Members of gangs and their PodGroups, as plain dicts."""

from tests.builders import node, pod

COSCHEDULING, VOLCANO = "scheduling.x-k8s.io", "scheduling.volcano.sh"
RACK = "example.com/rack"
_VERSIONS = {COSCHEDULING: "v1alpha1", VOLCANO: "v1beta1"}


def annotated(obj, **annotations):
    """Keywords are Berth's annotations, such as gang_size."""
    own = {f"berth.dev/{k.replace('_', '-')}": str(v) for k, v in annotations.items()}
    obj["metadata"].setdefault("annotations", {}).update(own)
    return obj


def member(name, gang, size, cpu="1", *, says=None, **fields):
    return annotated(pod(name, cpu, **fields), gang=gang, gang_size=size, **(says or {}))


def gang(name, size, cpu="1", *, count=None, **fields):
    return [member(f"{name}-{n}", name, size, cpu, **fields) for n in range(count or size)]


def pod_group(name, api=COSCHEDULING, **spec):
    """For a server in memory, which tells objects apart by `kind` alone."""
    header = {"apiVersion": f"{api}/{_VERSIONS[api]}", "kind": f"PodGroup.{api}"}
    return {**header, "metadata": {"name": name, "namespace": "default"}, "spec": spec}


def real_pod_group(name, api=COSCHEDULING, **spec):
    return pod_group(name, api, **spec) | {"kind": "PodGroup"}


def in_group(name, group, cpu="1", *, api=COSCHEDULING, role=None, **fields):
    made = pod(name, cpu, **fields)
    if api == COSCHEDULING:
        made["metadata"]["labels"] = {**made["metadata"]["labels"], f"{api}/pod-group": group}
    else:
        roles = {"volcano.sh/task-spec": role} if role else {}
        made["metadata"]["annotations"] = {"scheduling.k8s.io/group-name": group, **roles}
    return made


def slots(*names, cpu="1"):
    return [node(name, cpu) for name in names]


def racks(**cpus_by_rack):
    return [
        node(f"{rack}{n}", str(cpu), labels={RACK: rack})
        for rack, cpus in cpus_by_rack.items()
        for n, cpu in enumerate(cpus)
    ]
