"""NodeVolumeLimits: how many volumes each CSI driver can attach to a node."""

from tests.reference import volume_claims
from tests.reference.attempt import crowded
from tests.reference.cluster import dig, key, name

# A volume's source: its in-tree plugin, the driver that took over, and the field with its name.
# These count as migrated whatever the CSINode's annotation says.
IN_TREE = {
    "awsElasticBlockStore": ("kubernetes.io/aws-ebs", "ebs.csi.aws.com", "volumeID"),
    "gcePersistentDisk": ("kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "pdName"),
}


def filter_limits(attempt, node):
    cluster = attempt.cluster
    csi_node = cluster.get("CSINode", name(node))
    if not csi_node or not volume_claims.volumes(attempt.pod):
        return None
    used = {each for pod in attempt.pods_on(node) for each in _of_pod(cluster, pod)}
    new = _of_pod(cluster, attempt.pod) - used
    # A volume that is attached but that no pod here uses is still new, and so counts twice.
    counted = [driver for driver, _ in (*(used | _attached(cluster, node)), *new)]
    for driver in dig(csi_node, "spec", "drivers", default=[]):
        limit = dig(driver, "allocatable", "count")
        is_wanted = any(driver["name"] == wanted for wanted, _ in new)
        if is_wanted and limit is not None and counted.count(driver["name"]) > limit:
            return crowded("node(s) exceed max volume count")
    return None


def _of_pod(cluster, pod):
    """A set of (driver, handle)."""
    inline = [_of_in_tree(volume) for volume in volume_claims.volumes(pod)]
    claimed = [_of_claim(cluster, claim) for claim in volume_claims.claims(cluster, pod)]
    return set(filter(None, inline + claimed))


def _of_claim(cluster, claim):
    if volume := volume_claims.volume_of(cluster, claim):
        if csi := volume["spec"].get("csi"):
            return csi["driver"], csi["volumeHandle"]
        return _of_in_tree(volume["spec"])
    provisioner = dig(volume_claims.class_of(cluster, claim), "provisioner")
    for plugin, driver, _ in IN_TREE.values():
        if provisioner == plugin:
            provisioner = driver
    return provisioner and (provisioner, f"to be made for {key(claim)}")


def _of_in_tree(sources):
    for source, (_, driver, field) in IN_TREE.items():
        if source in sources:
            return driver, sources[source][field].rpartition("/")[2]
    return None


def _attached(cluster, node):
    found = set()
    for attachment in cluster.all("VolumeAttachment"):
        spec = attachment["spec"]
        volume = cluster.get("PersistentVolume", spec["source"].get("persistentVolumeName"))
        if spec["nodeName"] == name(node) and (csi := dig(volume, "spec", "csi")):
            found.add((spec["attacher"], csi["volumeHandle"]))
    return found
