"""Jobs shaped as operators emit them. Each gives its PodGroup and its pods, the leader first."""

from tests.gang_builders import COSCHEDULING, VOLCANO, in_group, real_pod_group

FORCED_NAMES = {COSCHEDULING: "scheduler-plugins-scheduler", VOLCANO: "volcano"}
# `minResources` is met from all nodes, so each Spark job has a resource to itself.
GPUS = {COSCHEDULING: "nvidia.com/gpu", VOLCANO: "amd.com/gpu"}


def _pod(name, group, api, owner, labels, role=None, **spec):
    """Each asks for one CPU, on the node that has its group's name and API."""
    spec = {"schedulerName": FORCED_NAMES[api], "nodeSelector": {api: group}} | spec
    made = in_group(name, group, api=api, role=role, labels=labels, **spec)
    api_version, kind, owner_name = owner
    reference = {"apiVersion": api_version, "kind": kind, "name": owner_name, "controller": True}
    made["metadata"]["ownerReferences"] = [reference | {"uid": f"uid-{owner_name}"}]
    return made


def spark(api):
    """Its executors are made by the driver, once that runs."""
    group = "spark-pi-pg"
    gpu, whole = {GPUS[api]: "1"}, {"cpu": "3", GPUS[api]: "3"}
    application = ("sparkoperator.k8s.io/v1beta2", "SparkApplication", "pi")
    driver = _pod("pi-driver", group, api, application, {"spark-role": "driver"}, extra=gpu)
    executors = [
        _pod(
            f"pi-exec-{n}",
            group,
            api,
            ("v1", "Pod", "pi-driver"),
            {"spark-role": "executor"},
            extra=gpu,
        )
        for n in (1, 2)
    ]
    return real_pod_group(group, api, minMember=1, minResources=whole), [driver, *executors]


def trainer(api):
    labels = {"jobset.sigs.k8s.io/replicatedjob-name": "node"}
    job = ("batch/v1", "Job", "train-node-0")
    pods = [
        _pod(f"train-node-0-{n}", "train", api, job, labels, schedulerName="berth")
        for n in range(3)
    ]
    timeout = {"scheduleTimeoutSeconds": 60} if api == COSCHEDULING else {}
    return real_pod_group("train", api, minMember=3, minResources={"cpu": "3"}, **timeout), pods


def mpi(api):
    job = ("kubeflow.org/v2beta1", "MPIJob", "mpi")
    roles = {"launcher": "launcher", "worker-0": "worker", "worker-1": "worker"}
    pods = [
        _pod(f"mpi-{name}", "mpi", api, job, {"training.kubeflow.org/job-role": role})
        for name, role in roles.items()
    ]
    rest = {"scheduleTimeoutSeconds": 0} if api == COSCHEDULING else {"queue": "default"}
    return real_pod_group("mpi", api, minMember=3, minResources={"cpu": "3"}, **rest), pods


def ray(api):
    group, owner = (
        "ray" if api == COSCHEDULING else "ray-ray-pg",
        ("ray.io/v1", "RayCluster", "ray"),
    )
    kinds = {"head": "head", "worker-a": "worker", "worker-b": "worker"}
    pods = [
        _pod(f"ray-{name}", group, api, owner, {"ray.io/node-type": kind}, role=f"{kind}group")
        for name, kind in kinds.items()
    ]
    return real_pod_group(group, api, minMember=3, minResources={"cpu": "3"}), pods
