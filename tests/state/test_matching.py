from scheduler.model.affinity import PodQuery
from scheduler.model.labels import Selector
from tests.builders import node
from tests.support.objects import running
from tests.support.rig import Rig


def query(app):
    return PodQuery.within("default", Selector.of({"app": app}), with_terminating=True)


def test_an_answer_is_kept_up_while_in_use_and_found_anew_once_crowded_out():
    rig = Rig(node("a"), running("one", "a", labels={"app": "web"}))
    matcher = rig.engine.cluster.matcher
    first = matcher.matching(query("web"))
    rig.add(running("two", "a", labels={"app": "web"}))
    assert matcher.matching(query("web")) is first
    for index in range(5000):
        matcher.matching(query(f"app-{index}"))
    rig.delete(rig.pod("one"))
    again = matcher.matching(query("web"))
    assert again is not first
    assert again.keys == ["default/two"]
