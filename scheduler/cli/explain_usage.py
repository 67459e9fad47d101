"""The use that `berth explain` reads after the cluster."""

from dataclasses import dataclass, field

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.usage.choosing import UsageSettings, open_source
from scheduler.analysis.usage import Usage
from scheduler.analysis.workloads import find_workload
from scheduler.live.onlooker_usage import read_once
from scheduler.model.snapshot import Snapshot


@dataclass
class UsageReader:
    settings: UsageSettings
    target: list[str] | None
    usage: Usage = field(default_factory=Usage)

    async def read(self, client: ApiClient, snapshot: Snapshot, namespace: str) -> None:
        kind, key = find_workload(snapshot, self.target, namespace) if self.target else ("", "")
        of_pods = key.partition("/")[0] if kind == "Pod" else None
        async with open_source(self.settings, client) as source:
            self.usage = await read_once(source, of_pods)
