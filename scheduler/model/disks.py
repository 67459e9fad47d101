"""Disks that a pod or a PersistentVolume names directly, in a field older than CSI."""

from typing import NamedTuple

from msgspec import field

from scheduler.model.wire import Wire

EBS, GCE_DISK = "kubernetes.io/aws-ebs", "kubernetes.io/gce-pd"
AZURE_DISK, CINDER = "kubernetes.io/azure-disk", "kubernetes.io/cinder"
PORTWORX, ISCSI, RBD = "kubernetes.io/portworx-volume", "kubernetes.io/iscsi", "kubernetes.io/rbd"

# The CSI driver whose attach limit the volumes of each built-in provisioner count against.
SUCCESSORS = {
    EBS: "ebs.csi.aws.com",
    GCE_DISK: "pd.csi.storage.gke.io",
    AZURE_DISK: "disk.csi.azure.com",
    CINDER: "cinder.csi.openstack.org",
    PORTWORX: "pxd.portworx.com",
}


class Disk(NamedTuple):
    provisioner: str
    name: str
    read_only: bool
    monitors: tuple[str, ...] = ()  # of RBD


class _Source(Wire, frozen=True):
    """The identifying fields of all sources together."""

    volume_id: str = field(default="", name="volumeID")
    disk_uri: str = field(default="", name="diskURI")
    pd_name: str = ""
    iqn: str = ""
    pool: str = ""
    image: str = ""
    monitors: tuple[str, ...] | None = None
    read_only: bool = False


class DiskSources(Wire, frozen=True):
    aws_elastic_block_store: _Source | None = None
    azure_disk: _Source | None = None
    cinder: _Source | None = None
    gce_persistent_disk: _Source | None = None
    iscsi: _Source | None = None
    portworx_volume: _Source | None = None
    rbd: _Source | None = None

    def disk(self) -> Disk | None:
        if source := self.aws_elastic_block_store:
            return Disk(EBS, source.volume_id, source.read_only)
        if source := self.azure_disk:
            return Disk(AZURE_DISK, source.disk_uri, source.read_only)
        if source := self.cinder:
            return Disk(CINDER, source.volume_id, source.read_only)
        if source := self.gce_persistent_disk:
            return Disk(GCE_DISK, source.pd_name, source.read_only)
        if source := self.iscsi:
            return Disk(ISCSI, source.iqn, source.read_only)
        if source := self.portworx_volume:
            return Disk(PORTWORX, source.volume_id, source.read_only)
        if source := self.rbd:
            name = f"{source.pool}/{source.image}"
            return Disk(RBD, name, source.read_only, source.monitors or ())
        return None
