from tests.builders import HOSTNAME, node, pod
from tests.support.objects import running
from tests.support.rig import Rig


def test_nodes_that_come_and_go_do_not_grow_the_table_or_its_columns():
    rig = Rig(node("first"))
    nodes = rig.engine.cluster.nodes
    capacity = nodes.capacity
    for name in map("node-{}".format, range(300)):
        rig.add(node(name), pod("web", nodeSelector={HOSTNAME: name}))
        assert rig.node_of("web") == name
        rig.delete(node(name), pod("web"))
    assert nodes.capacity == capacity
    assert len(nodes.column(HOSTNAME).values) <= 2 * capacity


def test_a_reused_row_keeps_nothing_of_its_last_node():
    rig = Rig(node("old", cpu="64", labels={"disk": "ssd"}), running("big", "old", "60"))
    row = rig.engine.cluster.nodes.row_of["old"]
    questions = [pod("web", "4"), pod("web", "5"), pod("web", nodeSelector={"disk": "ssd"})]
    assert [rig.preview(each).node for each in questions] == ["old", None, "old"]
    rig.delete(node("old"), pod("big"))
    rig.add(node("new"))
    assert rig.engine.cluster.nodes.row_of == {"new": row}
    assert [rig.preview(each).node for each in questions] == ["new", None, None]


def test_a_row_is_not_reused_while_pods_of_its_deleted_node_remain():
    rig = Rig(node("old"), running("big", "old", "4"))
    rig.delete(node("old"))
    rig.add(node("new"), node("old"))
    assert rig.preview(pod("web")).feasible == ["new"]


def test_growing_the_table_keeps_amounts_and_holds():
    nominee = pod("nominee", "2", nodeSelector={"disk": "tape"}, preemptionPolicy="Never")
    rig = Rig(node("a", labels={"disk": "tape"}), running("big", "a", "3"))
    rig.add(nominee | {"status": {"nominatedNodeName": "a"}})
    assert rig.preview(pod("web")).node is None
    rig.add(*(node(f"tiny-{i}", cpu="100m") for i in range(100)))
    assert rig.preview(pod("web")).node is None
    assert rig.preview(pod("web", priority=1)).feasible == ["a"]
