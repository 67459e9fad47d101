"""An extender and a server in memory. The test plays kube-scheduler."""

from itertools import compress

from team_cap import TeamCap

from scheduler.config.extending import extender_settings
from scheduler.engine.extender.binds import BindRequest
from scheduler.engine.extender.extender import Extender
from scheduler.engine.extender.offer import Offer
from scheduler.framework.extenders import Victims
from tests.builders import enabling
from tests.support.rig import Rig, config_of
from tests.support.watches import parse


class ExtenderRig(Rig):
    engine_type = Extender

    def __init__(self, *objects, config=None, plugin=TeamCap):
        config = config or enabling("TeamCap", limit=1)
        super().__init__(*objects, settings=extender_settings(config_of(config, plugin)))

    def screen(self, pod_name, *nodes):
        return self.engine.filter(parse(self.pod(pod_name)), Offer(list(nodes)), self.now)

    def passing(self, pod_name, *nodes):
        return list(compress(nodes, self.screen(pod_name, *nodes).passing))

    def grades(self, pod_name, *nodes):
        pod = parse(self.pod(pod_name))
        return self.engine.prioritize(pod, Offer(list(nodes)), self.now).tolist()

    def preempt(self, pod_name, **victims_by_node):
        """Victims go in and come out by name, with the count of broken budgets."""
        uids = {p["metadata"]["name"]: p["metadata"]["uid"] for p in self.server.cluster.all("Pod")}
        names = {uid: name for name, uid in uids.items()}
        proposed = {
            node: Victims(tuple(uids.get(name, name) for name in victims), 0)
            for node, victims in victims_by_node.items()
        }
        accepted = self.engine.preempt(parse(self.pod(pod_name)), proposed, self.now)
        return {
            node: ([names.get(uid, uid) for uid in found.uids], found.budgets_broken)
            for node, found in accepted.items()
        }

    def ask_to_bind(self, pod_name, node, uid=None):
        """The list that the answer will be put in."""
        pod, answers = parse(self.pod(pod_name)), []
        self.engine.bind(BindRequest(pod.key, uid or pod.uid, node, answers.append), self.now)
        return answers

    def bind(self, pod_name, node, uid=None):
        answers = self.ask_to_bind(pod_name, node, uid)
        self.settle()
        return answers
