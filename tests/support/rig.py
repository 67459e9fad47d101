"""An engine and a server in memory, on a clock that the test moves."""

import json
from dataclasses import dataclass, field, replace

from scheduler.config.catalogue import Catalogue
from scheduler.config.load import load_config
from scheduler.config.user_plugins import register
from scheduler.engine.actions import Announce
from scheduler.engine.engine import Engine
from scheduler.engine.events import Fetched
from scheduler.framework.plugin import Plugin
from tests.reference.cluster import condition, dig, is_terminating, name
from tests.support.server import Server
from tests.support.watches import Watches, parse

_MAX_ROUNDS, _MAX_STEPS = 2000, 20_000


def config_of(config, *plugin_types):
    catalogue = Catalogue({each.__name__: register(each, "a test") for each in plugin_types})
    return load_config(config and json.dumps(config), catalogue=catalogue)


def settings_of(config=None, *plugin_types):
    return config_of(config, *plugin_types).settings


@dataclass(frozen=True)
class Tap(Plugin):
    """Notes each pod that is put to the filters."""

    tried: list = field(default_factory=list)

    def key(self, pod, cluster, now):
        self.tried.append(pod.key)


class Rig:
    """Writes are answered at once, unless `stalls` picks them. Pods are named without namespace."""

    engine_type = Engine

    def __init__(self, *objects, config=None, settings=None, server=None, **engine_options):
        self.server = server or Server()
        self.now = 0.0
        self.tried = []
        self.actions = []
        self.stalls = lambda write: False
        self.answer_to = self.server.perform
        settings, tap = settings or settings_of(config), Tap(self.tried)
        tapped = tuple(replace(each, filters=(tap, *each.filters)) for each in settings.profiles)
        self._settings, self._engine_options = replace(settings, profiles=tapped), engine_options
        self.restart()
        if objects:
            self.add(*objects)

    @property
    def attempts(self):
        return len(self.tried)

    def restart(self):
        self.engine = self.engine_type(self._settings, **self._engine_options)
        self.watches = Watches(self.server, self.engine.kinds)
        self.unanswered = []

    def add(self, *objects):
        for obj in objects:
            self.server.create(obj)
        self.settle()

    def patch(self, obj, **patch):
        self.server.patch(obj, patch)
        self.settle()

    def delete(self, *objects):
        for obj in objects:
            self.server.delete(obj)
        self.settle()

    def finish_terminating(self):
        self.delete(*filter(is_terminating, self.server.cluster.all("Pod")))

    def handle(self, event):
        self.engine.handle(event, self.now)

    def feed(self, plugin_name, data):
        [plugin] = [each for each in self.engine.settings.plugins() if each.name == plugin_name]
        self.handle(Fetched(plugin, data))
        self.settle()

    def catch_up(self):
        for backlog in self.watches.poll():
            while backlog:
                self.handle(backlog.popleft())

    def step(self):
        has_more = self.engine.step(self.now)
        for action in self.engine.take_actions():
            self.record(action)
        return has_more

    def record(self, action):
        self.actions.append(action)
        if not isinstance(action, Announce):
            self.unanswered.append(action)

    def answer(self, write, answer=None):
        self.unanswered.remove(write)
        self.handle(answer or self.answer_to(write))

    def settle(self):
        """Runs until only time, a change or a stalled write could make more happen."""
        for _ in range(_MAX_ROUNDS):
            self.catch_up()
            assert not all(self.step() for _ in range(_MAX_STEPS)), "the engine never rests"
            ready = [write for write in self.unanswered if not self.stalls(write)]
            if not ready:
                return
            for write in ready:
                self.answer(write)
        raise AssertionError("the engine never stops writing")

    def wait(self, seconds):
        end = self.now + seconds
        self.settle()
        while (due := self.engine.next_timer()) is not None and due <= end:
            self.now = max(self.now, due)
            self.settle()
        self.now = end

    def preview(self, pod):
        return self.engine.preview(parse(pod), self.now)

    def pod(self, pod_name):
        [found] = [pod for pod in self.server.cluster.all("Pod") if name(pod) == pod_name]
        return found

    def node_of(self, pod_name):
        return self.pod(pod_name)["spec"].get("nodeName")

    def nomination_of(self, pod_name):
        return dig(self.pod(pod_name), "status", "nominatedNodeName")

    def reason_of(self, pod_name):
        return condition(self.pod(pod_name), "PodScheduled").get("reason")

    def message_of(self, pod_name):
        return condition(self.pod(pod_name), "PodScheduled").get("message")

    def sent(self, action_type):
        return [action for action in self.actions if isinstance(action, action_type)]

    def names(self, action_type):
        """The pods that such actions were about, in order."""
        return [action.pod.name for action in self.sent(action_type)]
