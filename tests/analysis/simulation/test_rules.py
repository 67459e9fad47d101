"""Which profile judges a pod, and what is said of the rest."""

from dataclasses import replace

from scheduler.analysis.schedulers import Schedulers
from scheduler.analysis.simulation import simulate
from scheduler.analysis.simulation.rules import given_rules, rules_in_force
from tests.builders import configuration, node, pod
from tests.support.rig import settings_of
from tests.support.simulation import pending, placed, rehearse, scenario_of, snapshot_of

TAINTED = node("a", taints=[{"key": "kept", "effect": "NoSchedule"}])
LAX = {"schedulerName": "lax", "plugins": {"filter": {"disabled": [{"name": "TaintToleration"}]}}}
PODS = [pod(name, schedulerName=name) for name in ("lax", "other")]


def test_a_configuration_judges_by_the_profile_of_the_name_or_else_the_first():
    settings = settings_of(configuration(profiles=[{"schedulerName": "strict"}, LAX]))
    result = rehearse(TAINTED, apply=PODS, settings=settings)
    assert (placed(result), pending(result)) == ({"lax": "a"}, ["other"])


def test_without_one_each_pod_is_judged_by_its_own_scheduler():
    class Published(Schedulers):
        def serving(self, name):
            found = super().serving(name)
            [lax] = settings_of(configuration(profiles=[LAX])).profiles
            own = replace(found, profile=lax, is_live=True, absent_plugins=("TeamCap",))
            return own if name == "lax" else found

    snapshot = snapshot_of(TAINTED, PODS[0])
    scenario = scenario_of(snapshot, PODS[1:])
    rules = rules_in_force(snapshot, scenario, Published(snapshot))
    result = simulate(snapshot, scenario, rules.settings)
    assert (placed(result), pending(result)) == ({"lax": "a"}, ["other"])
    assert "may refuse more: the plugin TeamCap" in rules.caveats[0]
    assert "No live scheduler serves other" in rules.caveats[1]


def test_extenders_are_named_and_not_called():
    extender = {"urlPrefix": "http://127.0.0.1:1/vendor", "filterVerb": "filter"}
    rules = given_rules(settings_of(configuration(extenders=[extender])))
    assert "may refuse more: the extender http://127.0.0.1:1/vendor" in rules.caveats[0]
    assert placed(rehearse(node("a"), apply=[pod("p")], settings=rules.settings)) == {"p": "a"}
