"""Files of settings. They are only read: nothing that they name is run or contacted."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from scheduler.adapters.kube.kubeconfig import select
from scheduler.adapters.usage.prometheus_config import read_prometheus_settings
from scheduler.config.catalogue import NO_PLUGINS
from scheduler.config.load import load_config
from scheduler.config.publication import UnusableError, load_published, publish, read_publication
from scheduler.model.errors import BerthError
from tests.builders import configuration
from tests.fuzz import cluster, mutating
from tests.fuzz.target import RAISED, RefusedError, Target
from tests.fuzz.targets.files import EXAMPLES
from tests.support.rig import Rig

_URL = "https://127.0.0.1:1/prefix"
_EXTENDER = {"urlPrefix": _URL, "filterVerb": "filter", "weight": 1, "httpTimeout": "5s"}
_EXTENDER |= {"managedResources": [{"name": "example.com/fpga", "ignoredByScheduler": True}]}
_GENERAL = configuration(
    parallelism=2,
    percentageOfNodesToScore=50,
    podInitialBackoffSeconds=1,
    podMaxBackoffSeconds=10,
    clientConnection={"qps": 5.5, "burst": 10},
    leaderElection={"leaderElect": True, "leaseDuration": "15s", "resourceName": "berth"},
    extenders=[_EXTENDER],
)
_FILES = ["expressions.yaml", "presets/borg-options.yaml", "config/bin-packing.yaml"]
_FILES += ["config/two-profiles.yaml", "config/config-map.yaml"]
_CONFIGURATIONS = [_GENERAL, *(yaml.safe_load((EXAMPLES / name).read_text()) for name in _FILES)]
_PRESETS = ("default", "pack", "borg", "spark", "nova", "load")
_PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1", "command": "absent", "args": ["a"]}
_KUBECONFIG = {
    "apiVersion": "v1",
    "kind": "Config",
    "current-context": "a",
    "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a", "namespace": "b"}}],
    "clusters": [{"name": "a", "cluster": {"server": _URL, "certificate-authority-data": "YQ=="}}],
    "users": [{"name": "a", "user": {"token": "t", "exec": _PLUGIN, "as-groups": ["g"]}}],
}
_PROMETHEUS = {
    "url": _URL,
    "basicAuth": {"username": "a", "passwordFile": "password"},
    "headers": {"X-Scope-OrgID": "a"},
    "tlsConfig": {"caFile": "ca.crt", "serverName": "a"},
    "queries": {"nodeCpu": "max by (node) (rate(cpu[$window]))"},
}


@cache
def _published(preset):
    return json.loads(publish(load_config(None, preset=preset), "holder"))


def _written(dice, document):
    if dice.random() < 0.5:
        return mutating.json_bytes(dice, document)
    return mutating.text(dice, [yaml.dump(document, Dumper=yaml.CSafeDumper)]).encode()


def _plugin_args(dice):
    """A published configuration spells out the args of every plugin that is on."""
    preset = dice.choice(_PRESETS)
    [profile] = _published(preset)["configuration"]["profiles"]
    name = dice.choice(list(profile["args"]))
    changed = {"name": name, "args": mutating.fields(dice, profile["args"][name])}
    document = configuration(profiles=[{"schedulerName": "berth", "pluginConfig": [changed]}])
    return f"{preset}\n{json.dumps(document)}".encode()


def _configuration(dice):
    if dice.random() < 0.4:
        return _plugin_args(dice)
    return b"default\n" + _written(dice, dice.choice(_CONFIGURATIONS))


def config(data):
    """What is taken must also run."""
    preset, _, text = data.decode(errors="replace").partition("\n")
    loaded = load_config(text, preset=preset)
    publish(loaded, "holder")
    if not loaded.settings.extenders:
        rig = Rig(
            *cluster.base(), *cluster.scenes()[1], cluster.demanding_pod(), settings=loaded.settings
        )
        for name in ("high", "web"):
            assert not RAISED.search(rig.message_of(name) or ""), rig.message_of(name)


def publication(data):
    if (found := read_publication(data.decode(errors="replace"))) is None:
        raise RefusedError("garbled")
    load_published(found, NO_PLUGINS)


def _from_file(read):
    def check(data):
        with TemporaryDirectory() as folder:
            (file := Path(folder, "file")).write_bytes(data)
            read(file)

    return check


TARGETS = {
    "configuration": Target(_configuration, config, (BerthError,), 80),
    "publication": Target(
        lambda dice: mutating.json_bytes(dice, _published(dice.choice(_PRESETS))),
        publication,
        (RefusedError, UnusableError),
        60,
    ),
    "kubeconfig": Target(
        lambda dice: _written(dice, _KUBECONFIG),
        _from_file(lambda file: select([file], None)),
        (BerthError,),
        150,
    ),
    "prometheus-config": Target(
        lambda dice: _written(dice, _PROMETHEUS),
        _from_file(lambda file: read_prometheus_settings(None, file)),
        (BerthError,),
        150,
    ),
}
