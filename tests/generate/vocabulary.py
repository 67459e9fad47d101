"""The names that objects share. They are few, so that selectors, ports and images collide."""

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
TOPOLOGY_KEYS = (HOSTNAME, ZONE, "rack")

NODE_LABELS = {
    ZONE: ("east", "west", "north"),
    "rack": ("r1", "r2", "r3", "r4", ""),
    "disk": ("ssd", "hdd"),
    "generation": ("1", "3", "07", "12", "beta"),
}
REGIONS = ("us", "eu")
# Only VolumeZone reads these.
MORE_NODE_LABELS = {
    "topology.kubernetes.io/region": REGIONS,
    "failure-domain.beta.kubernetes.io/zone": NODE_LABELS[ZONE],
}
POD_LABELS = {"app": ("web", "db", "cache"), "tier": ("front", "back")}
REVISION = "revision"  # only for matchLabelKeys, which may not repeat a selector's key
NAMESPACES = ("shop", "bank", "lab")
NAMESPACE_LABELS = {"team": ("red", "blue"), "stage": ("prod", "test")}
ADMIN_ACCESS = {"resource.kubernetes.io/admin-access": "true"}

TAINT_KEYS = ("dedicated", "spot", "draining")
TAINT_VALUES = ("", "yes", "batch")
TAINT_EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")

GPU, FPGA, HUGE_PAGES = "example.com/gpu", "vendor.example/fpga", "hugepages-2Mi"

# The names that a node lists for one image, and its size.
IMAGES = {
    ("app:latest",): 900 * 2**20,
    ("registry.example:5000/model:latest", "registry.example:5000/model:v2"): 3_100_000_123,
    ("tools/shell:1.0",): 40 * 2**20,
    ("database:16", "database@sha256:" + "ab" * 32): 1_700_000_000,
}
IMAGE_REFERENCES = (
    *(name for names in IMAGES for name in names),
    "app",
    "registry.example:5000/model",
    "tools/shell",
    "unknown:1",
)

PRIORITIES = (-10, 0, 5, 100, 1000, 1_000_000_000)
OVERHEADS = {"light": {"cpu": "50m"}, "heavy": {"cpu": "250m", "memory": "120Mi"}}

PROFILES = ("plain", "packing", "shaped", "spreading")
WAITING_PROFILE = "waiting"  # of the pods that stay pending with a nomination


def priority_class(priority, policy):
    return f"priority{priority}-{policy}".lower()


def admission_objects():
    """What the API server must hold before it accepts a pod's priority and overhead."""
    for priority in PRIORITIES:
        for policy in ("PreemptLowerPriority", "Never"):
            yield {
                "apiVersion": "scheduling.k8s.io/v1",
                "kind": "PriorityClass",
                "metadata": {"name": priority_class(priority, policy)},
                "value": priority,
                "preemptionPolicy": policy,
            }
    for name, overhead in OVERHEADS.items():
        yield {
            "apiVersion": "node.k8s.io/v1",
            "kind": "RuntimeClass",
            "metadata": {"name": name},
            "handler": name,
            "overhead": {"podFixed": overhead},
        }
