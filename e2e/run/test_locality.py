"""Hints on a real API server: the recorded level, widening, events and a restart."""

import re
from datetime import datetime

from e2e.run.test_monitoring import Endpoint
from e2e.support.api import wait_until
from e2e.support.berth import installed_command, running
from e2e.support.pods import node_of, wait_for_event, wait_for_node, wait_for_refusal
from tests.builders import node, pod
from tests.support.locality import WAITING, ZONE, near


def level_of(cluster, name):
    return cluster.get("pods", name)["metadata"]["annotations"]["berth.dev/locality-level"]


def test_a_pod_widens_records_its_level_and_keeps_its_wait_over_a_restart(cluster):
    for name in ("a1", "a2", "b1"):
        cluster.create(node(name, "1", labels={ZONE: name[0]}))
        cluster.patch("nodes", name, {"spec": {"taints": None}})
    with installed_command(cluster) as command:
        with running(command, "Scheduling for") as berth:
            cluster.create(near("a1, a9", "first"))
            assert (wait_for_node(cluster, "first"), level_of(cluster, "first")) == ("a1", "nodes")
            event = wait_for_event(cluster, "first", "LocalityHintIgnored", "no node 'a9'")
            assert event["type"] == "Warning"

            cluster.create(near("a1", "second", says={"locality_wait": "300ms"}))
            assert (wait_for_node(cluster, "second"), level_of(cluster, "second")) == ("a2", "rack")
            endpoint = Endpoint(re.search(r"Listening on \w+://([\d.:]+)", berth.log)[1])
            wait_until(lambda: endpoint.value('berth_locality_placements_total{level="rack"}') == 1)

            cluster.create(near("a1", "patient", says={"locality_wait": "1h"}))
            before = wait_for_refusal(cluster, "patient", "waiting for node a1")
            assert before["reason"] == WAITING
            cluster.create(pod("plain", "0"))
            wait_for_node(cluster, "plain")
            assert node_of(cluster, "patient") is None

        # The new leader skips the level, so it writes a message of its own.
        skipping = {"berth.dev/locality-wait": "nodes=0,rack=1h"}
        cluster.patch("pods", "patient", {"metadata": {"annotations": skipping}})
        with running(command, "Scheduling for"):
            after = wait_for_refusal(cluster, "patient", "waiting for rack a")
            assert since(after) == since(before)
            cluster.delete("pods", "first")
            assert wait_for_node(cluster, "patient") == "a1"
            assert level_of(cluster, "patient") == "nodes"


def since(condition):
    return datetime.fromisoformat(condition["message"].rpartition(" ")[2])
