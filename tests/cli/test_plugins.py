"""`berth plugins`, and what `berth extender` does before it reaches a cluster."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from scheduler.config.registry import DEFAULTS, OPTIONAL
from tests.builders import enabling

EXAMPLES = Path(__file__).parents[2] / "examples" / "plugins"
EVERY_CANDIDATE = {"name": "DefaultPreemption", "args": {"minCandidateNodesPercentage": 100}}
ALL = [f"--plugin={name}.py" for name in ("team_cap", "zone_cap", "cheapest", "smallest_first")]


def berth(*arguments, piped=None):
    return subprocess.run(
        [sys.executable, "-m", "scheduler", *arguments],
        input=json.dumps(piped),
        cwd=EXAMPLES,
        env=os.environ | {"KUBECONFIG": "/absent/kubeconfig"},
        capture_output=True,
        text=True,
        check=False,
    )


def test_every_plugin_is_listed_with_its_args():
    printed = json.loads(berth("plugins", *ALL, "-ojson").stdout)
    listing = {each["name"]: each for each in printed["plugins"]}
    assert list(listing) == [
        *DEFAULTS,
        *OPTIONAL,
        "TeamCap",
        "ZoneCap",
        "Cheapest",
        "SmallestFirst",
    ]
    assert all(each["summary"] for each in listing.values())
    assert listing["PodCountTieBreak"]["presets"] == ["spread", "binpack"]
    assert "default" in listing["Gangs"]["presets"]
    on = [name for name, each in listing.items() if each["enabledByDefault"]]
    assert on == [*DEFAULTS, "Gangs", "Queues", "Locality", "Reservations"]
    assert listing["Gangs"]["args"][0]["default"] == "600s"
    assert listing["NodeAffinity"]["presets"] == listing["MarginalCost"]["presets"] == []
    assert listing["Cheapest"]["args"] == [
        {"name": "prices", "type": "path", "required": True, "default": None},
        {"name": "refreshSeconds", "type": "number", "required": False, "default": 60},
    ]
    assert berth("plugins", ALL[0]).stdout.endswith(
        "TeamCap (filter; team_cap.py)\n"
        "    At most `limit` pods of one team on a node.\n"
        "    - limit:  integer; default 3\n"
    )


def test_the_examples_configuration_is_valid_but_its_queue_order_is_no_extenders():
    checked = berth("config", "check", "all.yaml", *ALL)
    assert (checked.returncode, checked.stderr) == (0, "")
    for flags in ([], ["--print-config=add"]):
        refused = berth("extender", "--config=all.yaml", *ALL, *flags)
        assert refused.returncode == 1
        assert refused.stderr.startswith("error: an extender cannot run SmallestFirst (queueSort)")


def test_the_printed_configuration_keeps_upstreams_filters_and_args():
    config = enabling("Cheapest", only=True, prices="p")
    [profile] = config["profiles"]
    profile["plugins"]["multiPoint"]["enabled"][0]["weight"] = 4
    fit = {"name": "NodeResourcesFit", "args": {"ignoredResources": ["example.com/x"]}}
    profile["pluginConfig"].append(fit)
    added, replaced = (
        yaml.safe_load(
            berth("extender", "--config=-", *ALL, "--print-config", role, piped=config).stdout
        )
        for role in ("add", "replace")
    )
    assert added["profiles"] == [{"schedulerName": "berth", "pluginConfig": [fit, EVERY_CANDIDATE]}]
    assert added["extenders"][0]["weight"] == 4
    assert added["clientConnection"] == {"kubeconfig": "/absent/kubeconfig"}
    assert added["leaderElection"]["resourceName"] == "berth"
    assert replaced["profiles"][0]["plugins"].keys() == {"preScore", "score"}


def test_without_a_file_it_extends_the_default_scheduler_on_loopback():
    printed = yaml.safe_load(berth("extender", "--print-config=add").stdout)
    assert printed["profiles"] == [
        {"schedulerName": "default-scheduler", "pluginConfig": [EVERY_CANDIDATE]}
    ]
    assert (
        "cannot be given a context" in berth("extender", "--print-config=add", "--context=x").stderr
    )
    assert printed["leaderElection"]["resourceName"] == "kube-scheduler"
    assert printed["extenders"][0]["urlPrefix"] == "http://127.0.0.1:10264"
