"""Storage classes, volumes, claims, inline disks, and what CSI drivers publish."""

from tests import claim_builders as build
from tests.generate import selectors
from tests.generate import vocabulary as words
from tests.reference import volume_limits, volume_zone
from tests.reference.volume_claims import BETA_CLASS

EBS_PLUGIN, EBS_DRIVER, _ = volume_limits.IN_TREE["awsElasticBlockStore"]
GCE_PLUGIN, GCE_DRIVER, _ = volume_limits.IN_TREE["gcePersistentDisk"]
MIGRATED_PLUGINS = "storage.alpha.kubernetes.io/migrated-plugins"
SCARCE_DRIVER = "scarce.example.com"
PROVISIONERS = {
    "local": build.NO_PROVISIONER,
    "zonal": build.CSI,
    "scarce": SCARCE_DRIVER,
    "legacy": EBS_PLUGIN,
}
SIZES = (1, 2, 5)  # in Gi
VOLUME_LABELS = {"speed": ("fast", "slow")}
ACCESS_MODES = ("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany")


def storage_class(dice, name):
    def term(dice):
        wanted = [
            {"key": label, "values": dice.some(filter(None, words.NODE_LABELS[label]), 1, 3)}
            for label in dice.some([words.ZONE, "disk"])
        ]
        return {"matchLabelExpressions": wanted}

    terms = dice.several(term)
    if len({len(each["matchLabelExpressions"]) for each in terms}) == 1:  # none may be repeated
        terms = terms[:1]
    limited = dice.maybe(0.5, allowedTopologies=terms)
    return build.storage_class(name, PROVISIONERS[name], waits=dice.chance(0.98), **limited)


def class_name(dice):
    return dice.choices([*PROVISIONERS, "", "unknown"], [20, 12, 16, 4, 0.5, 0.5])[0]


def volume(dice, node_names, of_class):
    """No two are of one size: kube-scheduler's choice among those could decide where a pod fits."""
    name = dice.name("volume")
    size = dice.choice(SIZES) * 2**30 + int(name.rpartition("-")[2])
    place = _in_tree(dice, name) if of_class == "legacy" else _csi(dice, name, node_names)
    return build.volume(
        name,
        str(size),
        of_class=of_class,
        accessModes=dice.some(ACCESS_MODES, 2, 3),
        **place,
        **_sort(dice),
    )


def claim(dice, name, namespace, of_class):
    made = build.volume_claim(
        name,
        f"{dice.choice([1, *SIZES])}Gi",
        of_class=of_class,
        namespace=namespace,
        accessModes=["ReadWriteOncePod"] if dice.chance(0.08) else dice.some(ACCESS_MODES, 1, 1),
        **dice.maybe(0.15, selector=selectors.label_selector(dice, VOLUME_LABELS)),
        **_sort(dice),
    )
    if dice.chance(0.04):
        made["metadata"]["annotations"][BETA_CLASS] = made["spec"].pop("storageClassName")
    return made


def disk(dice):
    """The source of an inline volume."""
    name, access = dice.choice(["one", "two"]), dice.maybe(0.4, readOnly=True)
    monitors = dice.some(["mon-a", "mon-b", "mon-c"])
    return dice.choice(
        [
            {"awsElasticBlockStore": {"volumeID": f"vol-{name}", **access}},
            {"gcePersistentDisk": {"pdName": name, **access}},
            {
                "iscsi": {
                    "targetPortal": name,
                    "iqn": "iqn.2025-01.com.example:a",
                    "lun": 0,
                    **access,
                }
            },
            {"rbd": {"monitors": monitors, "pool": name, "image": "data", **access}},
            {"emptyDir": {}},
        ]
    )


def csi_node(dice, node_name):
    drivers = (build.CSI, SCARCE_DRIVER, EBS_DRIVER, GCE_DRIVER)
    limits = {each: dice.choice([None, 0, 1, 1, 2, 3, 9]) for each in drivers if dice.chance(0.85)}
    migrated = {MIGRATED_PLUGINS: ",".join(dice.some([EBS_PLUGIN, GCE_PLUGIN]))}
    return build.csi_node(node_name, limits, **dice.maybe(0.7, annotations=migrated))


def capacity(dice):
    def size():
        return f"{dice.choice([0, *SIZES, 100])}Gi"

    made = build.storage_capacity(
        dice.name("capacity"),
        size(),
        {},
        of_class=dice.choice(["scarce", "scarce", "scarce", "zonal"]),
        nodeTopology=selectors.label_selector(dice, words.NODE_LABELS),
        **dice.maybe(0.3, maximumVolumeSize=size()),
    )
    unset = dice.choice([*[None] * 10, "nodeTopology", "capacity"])
    return {field: value for field, value in made.items() if field != unset}


def volume_labels(dice):
    zones = ("east", "west", "north", "east__west", "north__west", "east____west")
    choices = {label: zones if "zone" in label else words.REGIONS for label in volume_zone.LABELS}
    return selectors.labels(dice, VOLUME_LABELS) | selectors.labels(dice, choices, each=0.3)


def _csi(dice, name, node_names):
    reach = dice.choice(
        [
            None,
            build.nodes_with(words.HOSTNAME, *dice.some(node_names, 1, 3)),
            build.nodes_with(words.ZONE, *dice.some(words.NODE_LABELS[words.ZONE])),
            {"nodeSelectorTerms": dice.several(lambda d: selectors.node_term(d, node_names))},
        ]
    )
    driver = dice.choice([build.CSI, build.CSI, SCARCE_DRIVER])
    source = {"csi": {"driver": driver, "volumeHandle": name if dice.chance(0.85) else "common"}}
    if dice.chance(0.15):
        source = {"nfs": {"server": "files", "path": "/"}}
    return {"source": source, "on": reach, "labels": volume_labels(dice)}


def _in_tree(dice, name):
    """Without a zone, which kube-scheduler would translate and Berth would not."""
    disk_name = dice.choice([name, "one", "two"])
    ebs = {"volumeID": dice.choice(["", "aws://east/"]) + f"vol-{disk_name}"}
    sources = [{"awsElasticBlockStore": ebs}, {"gcePersistentDisk": {"pdName": disk_name}}]
    return {"source": dice.choice(sources)}


def _sort(dice):
    return dice.maybe(0.1, volumeMode=dice.choice(["Block", "Filesystem"]))
