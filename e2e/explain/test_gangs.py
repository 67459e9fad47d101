"""`berth explain` and `berth snapshot` read a real PodGroup."""

import json

from e2e.explain.asking import berth
from e2e.support.pod_groups import PodGroups
from tests.gang_builders import VOLCANO, in_group, real_pod_group, slots


def test_a_pod_group_is_read_from_the_cluster_and_kept_in_its_snapshot(cluster, tmp_path):
    groups, file = PodGroups(cluster), tmp_path / "snapshot.json"
    groups.define(VOLCANO)
    try:
        groups.create(real_pod_group("train", VOLCANO, minMember=3))
        for each in (*slots("a"), *(in_group(f"w{n}", "train", api=VOLCANO) for n in range(3))):
            cluster.create(each)
        live = json.loads(berth(cluster, "explain", "w0", "-o", "json"))
        berth(cluster, "snapshot", file)
    finally:
        groups.undefine(VOLCANO)
    saved = json.loads(berth(cluster, "explain", "w0", "-o", "json", "--from", file))
    headline = "Its gang default/train cannot start: 1 of 3 fit; 2 more nodes like a would do."
    assert headline in live["verdict"]
    assert headline in saved["verdict"]
