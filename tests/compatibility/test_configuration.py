"""The files of --config and --prometheus-config."""

import pytest

from scheduler.adapters.usage.prometheus_config import read_prometheus_settings
from scheduler.config.convert import to_document
from scheduler.config.describe import describe
from scheduler.config.load import load_config
from tests.compatibility import SAMPLES, sample

# Where an arg is shown otherwise than the sample gives it. None is for one that is not shown.
SHOWN = {
    "NodeResourcesFit": {"apiVersion": None, "kind": None},
    "VolumeBinding": {"shape": None},
    "DefaultPreemption": {"minCandidateNodesPercentage": None, "minCandidateNodesAbsolute": None},
    "Gangs": {"timeout": "300s"},
    "Locality": {"wait": "1.5s"},
    "Reservations": {"after": "60s", "patience": "7200s"},
    "StartFailures": {"halfLife": "600s"},
    "LoadAware": {"maxWait": "120s"},
}


@pytest.fixture(scope="module")
def shown():
    return describe(load_config((SAMPLES / "configuration.yaml").read_text()))


def weights(profile):
    return {
        point: {each["name"]: each.get("weight") for each in entries}
        for point, entries in profile["plugins"].items()
    }


def test_the_general_fields(shown):
    given = sample("configuration.yaml")
    del given["leaderElection"]["resourceLock"]
    hidden = dict.fromkeys(("caData", "certData", "keyData"), "(not shown)")
    assert {name: shown[name] for name in shown if name not in ("profiles", "notices")} == {
        "parallelism": 4,
        "podInitialBackoffSeconds": 2,
        "podMaxBackoffSeconds": 20,
        "clientConnection": {"kubeconfig": "/etc/berth/kubeconfig", "qps": 200, "burst": 400},
        "leaderElection": given["leaderElection"],
        "extenders": [
            {
                "urlPrefix": "https://gpus.example.com/scheduler",
                **{f"{verb}Verb": verb for verb in ("filter", "prioritize", "preempt", "bind")},
                "weight": 5,
                "managedResources": [{"name": "example.com/gpu"}],
                "tlsConfig": given["extenders"][0]["tlsConfig"],
                "httpTimeout": "90s",
                "nodeCacheCapable": True,
                "ignorable": False,
            },
            {
                "urlPrefix": "https://disks.example.com",
                "filterVerb": "filter",
                "tlsConfig": {"insecure": False, **hidden},
                "httpTimeout": "5s",
                "nodeCacheCapable": False,
                "ignorable": True,
            },
        ],
    }
    shares = {each["schedulerName"]: each["percentageOfNodesToScore"] for each in shown["profiles"]}
    assert shares == {"berth": 75, "by-point": 50}


def test_plugins_at_every_point_at_once(shown):
    given = sample("configuration.yaml")["profiles"][0]["plugins"]["multiPoint"]["enabled"]
    by_point = weights(shown["profiles"][0])
    enabled = {name for each in by_point.values() for name in each}
    assert {each["name"] for each in given} <= enabled
    assert "ImageLocality" not in enabled
    weighted = {each["name"]: each["weight"] for each in given if "weight" in each}
    assert {name: by_point["score"][name] for name in weighted} == weighted


def test_plugins_point_by_point(shown):
    assert weights(shown["profiles"][1]) == {
        "preEnqueue": {"SchedulingGates": None},
        "queueSort": {"TurnTaking": None},
        "filter": {"NodeResourcesFit": None, "Queues": None},
        "postFilter": {"DefaultPreemption": None},
        "score": {"TaintToleration": 7},
        "reserve": {"Alternates": None},
        "bind": {"DefaultBinder": None},
    }


def test_the_args_of_every_plugin(shown):
    expected = {}
    for each in sample("configuration.yaml")["profiles"][0]["pluginConfig"]:
        args = each["args"] | SHOWN.get(each["name"], {})
        if kept := {name: value for name, value in args.items() if value is not None}:
            expected[each["name"]] = kept
    assert {each["name"]: each["args"] for each in shown["profiles"][0]["pluginConfig"]} == expected


@pytest.mark.parametrize("name", ["prometheus.yaml", "prometheus-basic-auth.yaml"])
def test_a_source_of_use(name):
    settings, given = read_prometheus_settings(None, SAMPLES / name), sample(name)
    read = to_document(settings.access)
    assert {field: read[field] for field in given} == given
    assert str(settings.url) == given["url"]
