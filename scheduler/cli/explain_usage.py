"""The use that `berth explain` reads after the cluster."""

from pathlib import Path

from scheduler.adapters.kube.client import ApiClient
from scheduler.adapters.usage.choosing import open_source, read_usage_settings
from scheduler.analysis.usage import Usage
from scheduler.analysis.workloads import find_workload
from scheduler.live.onlooker_usage import read_once
from scheduler.model.snapshot import Snapshot


class UsageReader:
    def __init__(self, url: str | None, config: Path | None, target: list[str] | None) -> None:
        self.settings, self.target = read_usage_settings(url, config), target
        self.usage = Usage()

    async def read(self, client: ApiClient, snapshot: Snapshot, namespace: str) -> None:
        kind, key = find_workload(snapshot, self.target, namespace) if self.target else ("", "")
        of_pods = key.partition("/")[0] if kind == "Pod" else None
        async with open_source(self.settings, client) as source:
            self.usage = await read_once(source, of_pods)
