"""What `berth rightsize` finds, as `-o json` prints it. CPU is in millicores, memory in bytes."""

import msgspec

from scheduler.model.snapshot import Document


class _Part(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Amounts(_Part, frozen=True):
    request: int | None
    limit: int | None


class Use(_Part, frozen=True):
    median: int
    percentile: int
    peak: int
    samples: int
    covered_seconds: float
    daily_rise: int


class ResourceAdvice(_Part, frozen=True):
    present: Amounts
    recommended: Amounts | None = None
    confidence: str | None = None
    evidence: Use | None = None
    why_none: str | None = None


class ContainerAdvice(_Part, frozen=True):
    name: str
    cpu: ResourceAdvice
    memory: ResourceAdvice


class WorkloadAdvice(_Part, frozen=True):
    namespace: str
    kind: str
    name: str
    pods: int
    autoscaler: str | None
    containers: list[ContainerAdvice]
    warnings: list[str]
    patch: Document | None  # a strategic merge patch
    why_no_patch: str | None


class Saving(_Part, frozen=True):
    nodes: int
    needed_now: int
    needed_after: int
    saved: int  # negative if the recommendations need more


class Report(_Part, frozen=True):
    source: str
    percentile: float
    workloads: list[WorkloadAdvice]
    saving: Saving | None
    caveats: list[str]
