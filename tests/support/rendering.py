"""The chart's objects for some values, with no cluster."""

import yaml

from release.helm import template


class Rendered(list):
    def of(self, kind):
        return [each for each in self if each["kind"] == kind]

    def one(self, kind, name="berth"):
        [found] = [each for each in self.of(kind) if each["metadata"]["name"] == name]
        return found

    @property
    def pod(self):
        return self.one("Deployment")["spec"]["template"]

    @property
    def config(self):
        name = self.pod["spec"]["volumes"][0]["configMap"]["name"]
        return self.one("ConfigMap", name)["data"]["config.yaml"]

    @property
    def grants(self):
        rules = self.one("ClusterRole")["rules"]
        return {
            (verb, name) for rule in rules for verb in rule["verbs"] for name in rule["resources"]
        }


def rendered(values, *flags):
    return Rendered(filter(None, yaml.safe_load_all(template(values, *flags))))
