import json
import subprocess
import sys

import pytest

from scheduler.model.cel import CelError, Program
from scheduler.model.devices import parse_resource_slice
from scheduler.plugins.dynamic_resources.budget import Allowance
from scheduler.plugins.dynamic_resources.selector import Selector
from tests.claim_builders import device, resource_slice
from tests.support.selectors import FAILING, GPU, REJECTING, SELECTING, TOO_LONG, sample_device


def judged(expression, *devices):
    parsed = parse_resource_slice(json.dumps(resource_slice("s", "a", list(devices))).encode())
    return Selector(expression).judge(parsed.devices, Allowance())


@pytest.mark.parametrize("expression", SELECTING + REJECTING)
def test_selectors_mean_what_they_do_in_kubernetes(expression):
    assert judged(expression, sample_device("gpu")) == [expression in SELECTING]


@pytest.mark.parametrize("expression", FAILING)
def test_a_failure_is_not_taken_for_true(expression):
    [result] = judged(expression, sample_device("gpu"))
    assert isinstance(result, str)
    assert result


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ('url("https://a").getHost() == "a"', "Berth's CEL lacks url, getHost"),
        ("1 +", "Syntax error"),
        ("true" + " " * 10240, "longer than 10240 characters"),
        (TOO_LONG, "it ran too long"),
        (f'"{"a" * 60}".find("(a*)*b") == ""', "do not take the pattern"),
        (f'"{"a" * 60}".find("{"a*" * 9}b") == ""', "do not take the pattern"),
        ('"a".find("[[:alpha:]]") == "a"', "do not take the pattern"),
        ('[dyn(quantity("9")), dyn(quantity("10"))].max() == 1', "have no order"),
    ],
    ids=lambda text: text[:30],
)
def test_what_berth_cannot_evaluate_fails_by_name(expression, complaint):
    with pytest.raises(CelError, match=complaint):
        Program(expression, ()).holds({})


@pytest.mark.parametrize(
    ("expression", "selected", "evaluations"),
    [
        (f'{GPU}.model == "m1"', 4, 2),
        (f'cel.bind(g, {GPU}, g.model.endsWith("1"))', 4, 3),
        (f'has({GPU}.uuid) && "uuid" in {GPU}', 12, 1),
        (f'{GPU}.uuid in ["id-1", "id-11"] || "id-2" == {GPU}.uuid', 3, 4),
        (f'{GPU}.uuid != "id-1" && {GPU}.uuid.endsWith("1")', 1, 12),
        (f'{GPU}.exists(name, {GPU}[name] == "id-7")', 1, 12),
        (f'[{GPU}].exists(device, device.uuid == "id-7")', 1, 12),
        (f'{{"all": {GPU}}}.all.uuid == "id-7"', 1, 12),
        (f'(true ? {GPU} : {GPU}).uuid == "id-7"', 1, 12),
        (f'{GPU}["uu" + "id"] == "id-7"', 1, 2),
    ],
)
def test_a_selector_runs_once_for_devices_that_it_cannot_tell_apart(
    monkeypatch, expression, selected, evaluations
):
    calls, holds = [], Program.holds
    monkeypatch.setattr(Program, "holds", lambda *given: calls.append(given) or holds(*given))
    devices = [device(f"gpu-{n}", uuid=f"id-{n}", model=f"m{n % 3}") for n in range(12)]
    assert (sum(judged(expression, *devices)), len(calls)) == (selected, evaluations)


def test_true_is_not_the_same_kind_as_1():
    assert judged(f"{GPU}.x == 1", device("a", x=1), device("b", x=True)) == [True, False]


def test_without_the_runtime_berth_starts_and_says_what_to_install():
    script = """
import sys
sys.modules["cel_expr_python"] = None
from tests.builders import node, pod
from tests.claim_builders import claiming, device_class, resource_claim
from tests.support.rig import Rig
claimant = pod("p", resourceClaims=claiming("c"))
rig = Rig(node("a"), device_class(), resource_claim("c"), claimant, pod("plain"))
print(rig.node_of("plain"), rig.message_of("p"))
"""
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert said.startswith(b"a Berth cannot schedule this pod: class gpu: selector #0")
    assert b"Install berth-scheduler[cel]" in said
