"""The fields of a KubeSchedulerConfiguration, version v1."""

from dataclasses import dataclass, field
from typing import Annotated

import msgspec
from msgspec import Meta

from scheduler.model.duration import Duration

API_GROUP = "kubescheduler.config.k8s.io"
API_VERSION = f"{API_GROUP}/v1"
KIND = "KubeSchedulerConfiguration"
DEFAULT_SCHEDULER = "default-scheduler"
BERTH = "berth"

Percentage = Annotated[int, Meta(ge=0, le=100)]
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Positive = Annotated[int, Meta(ge=1, le=2**31 - 1)]


@dataclass(frozen=True)
class PluginEntry:
    name: str
    weight: Count = 0


@dataclass(frozen=True)
class PluginSet:
    enabled: tuple[PluginEntry, ...] = ()
    disabled: tuple[PluginEntry, ...] = ()


@dataclass(frozen=True)
class Plugins:
    multi_point: PluginSet = PluginSet()
    pre_enqueue: PluginSet = PluginSet()
    queue_sort: PluginSet = PluginSet()
    pre_filter: PluginSet = PluginSet()
    filter: PluginSet = PluginSet()
    post_filter: PluginSet = PluginSet()
    pre_score: PluginSet = PluginSet()
    score: PluginSet = PluginSet()
    reserve: PluginSet = PluginSet()
    permit: PluginSet = PluginSet()
    pre_bind: PluginSet = PluginSet()
    bind: PluginSet = PluginSet()
    post_bind: PluginSet = PluginSet()


@dataclass(frozen=True)
class PluginConfig:
    name: str
    args: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class ProfileSpec:
    scheduler_name: str | None = None
    percentage_of_nodes_to_score: Percentage | None = None
    plugins: Plugins = Plugins()
    plugin_config: tuple[PluginConfig, ...] = ()


@dataclass(frozen=True)
class ClientConnection:
    kubeconfig: str | None = None
    accept_content_types: str = ""
    content_type: str = ""
    qps: float = 0.0
    burst: Count = 0


@dataclass(frozen=True)
class LeaderElectionSpec:
    leader_elect: bool = True
    lease_duration: Duration | None = None
    renew_deadline: Duration | None = None
    retry_period: Duration | None = None
    resource_lock: str = "leases"
    resource_name: str | None = None
    resource_namespace: str = "kube-system"


@dataclass(frozen=True)
class ExtenderTlsSpec:
    insecure: bool = False
    server_name: str = ""
    cert_file: str = ""
    key_file: str = ""
    ca_file: str = ""
    cert_data: str = ""
    key_data: str = field(default="", repr=False)
    ca_data: str = ""


@dataclass(frozen=True)
class ManagedResource:
    name: str
    ignored_by_scheduler: bool = False


class ExtenderSpec(msgspec.Struct, frozen=True, rename="camel"):
    url_prefix: str = ""
    filter_verb: str = ""
    prioritize_verb: str = ""
    preempt_verb: str = ""
    bind_verb: str = ""
    weight: int = 0
    enable_https: bool = msgspec.field(default=False, name="enableHTTPS")
    tls_config: ExtenderTlsSpec | None = None
    http_timeout: Duration | None = None
    node_cache_capable: bool = False
    managed_resources: tuple[ManagedResource, ...] = ()
    ignorable: bool = False


@dataclass(frozen=True)
class Configuration:
    api_version: str = API_VERSION
    kind: str = KIND
    parallelism: Positive = 16
    leader_election: LeaderElectionSpec = LeaderElectionSpec()
    client_connection: ClientConnection = ClientConnection()
    enable_profiling: bool = False
    enable_contention_profiling: bool = False
    percentage_of_nodes_to_score: Percentage = 0
    pod_initial_backoff_seconds: Positive = 1
    pod_max_backoff_seconds: Positive = 10
    profiles: tuple[ProfileSpec, ...] = (ProfileSpec(),)
    extenders: tuple[ExtenderSpec, ...] = ()
    delay_cache_until_active: bool = False
