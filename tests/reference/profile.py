"""The filters, weights and args that a KubeSchedulerConfiguration gives one profile."""

from tests.reference.cluster import dig

FILTERS = (
    "NodeUnschedulable",
    "NodeName",
    "TaintToleration",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "VolumeRestrictions",
    "NodeVolumeLimits",
    "VolumeBinding",
    "VolumeZone",
    "PodTopologySpread",
    "InterPodAffinity",
    "DynamicResources",
)
WEIGHTS = {
    "TaintToleration": 3,
    "NodeAffinity": 2,
    "NodeResourcesFit": 1,
    "PodTopologySpread": 2,
    "InterPodAffinity": 2,
    "NodeResourcesBalancedAllocation": 1,
    "ImageLocality": 1,
}


class Profile:
    def __init__(self, config, scheduler_name):
        profiles = {profile["schedulerName"]: profile for profile in config["profiles"]}
        self._profile = profiles[scheduler_name]
        self.served_names = set(profiles)
        self.filters = self._at("filter", FILTERS)
        listed = self._listed("multiPoint", "enabled") | self._listed("score", "enabled")
        self.weights = {
            plugin: listed[plugin].get("weight") or 1 if plugin in listed else WEIGHTS[plugin]
            for plugin in self._at("score", WEIGHTS)
        }

    def runs(self, plugin):
        return plugin not in self._listed("multiPoint", "disabled")

    def args(self, plugin):
        entries = self._profile.get("pluginConfig", [])
        return next((entry["args"] for entry in entries if entry["name"] == plugin), {})

    def _at(self, point, defaults):
        first, disabled = list(self._listed(point, "enabled")), self._listed(point, "disabled")
        if "*" in disabled:
            return first
        return first + [p for p in defaults if self.runs(p) and p not in (*first, *disabled)]

    def _listed(self, point, side):
        return {p["name"]: p for p in dig(self._profile, "plugins", point, side, default=[])}
