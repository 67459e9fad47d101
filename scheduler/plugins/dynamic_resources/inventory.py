"""The slices of each node, and the devices that claims hold."""

from collections import Counter
from typing import Any, ClassVar

from scheduler.model.devices.claims import ResourceClaim
from scheduler.model.devices.slices import DeviceId, ResourceSlice
from scheduler.model.kind import Kind
from scheduler.model.kinds import RESOURCE_CLAIM, RESOURCE_SLICE

_MAX_NEWS = 16_384


class Inventory:
    """It also gathers news of what changed, which `Reach` takes away."""

    kinds: ClassVar[tuple[Kind[Any], ...]] = (RESOURCE_SLICE, RESOURCE_CLAIM)

    def __init__(self) -> None:
        self.local: dict[str, dict[str, ResourceSlice]] = {}  # by node, then by key
        self.shared: dict[str, ResourceSlice] = {}  # those that name no node
        self.holders: Counter[DeviceId] = Counter()
        self.changed_nodes: set[str] = set()
        self.changed_devices: set[DeviceId] = set()
        self.all_changed = True

    def changed(self, kind: Kind[Any], old: Any, new: Any) -> None:
        if kind is RESOURCE_CLAIM:
            self._claim_changed(old, new)
        else:
            self._slice_changed(old, new)
        if len(self.changed_nodes) + len(self.changed_devices) > _MAX_NEWS:
            self.forget_news()
            self.all_changed = True

    def forget_news(self) -> None:
        self.changed_nodes.clear()
        self.changed_devices.clear()
        self.all_changed = False

    def _claim_changed(self, old: ResourceClaim | None, new: ResourceClaim | None) -> None:
        before, after = old.held if old else (), new.held if new else ()
        if before == after:
            return
        for device in after:
            self.holders[device] += 1
        for device in before:
            self.holders[device] -= 1
            if not self.holders[device]:
                del self.holders[device]
        self.changed_devices.update(before, after)

    def _slice_changed(self, old: ResourceSlice | None, new: ResourceSlice | None) -> None:
        if old and old.node_name:
            del self.local[old.node_name][old.key]
            if not self.local[old.node_name]:
                del self.local[old.node_name]
        elif old:
            del self.shared[old.key]
        if new and new.node_name:
            self.local.setdefault(new.node_name, {})[new.key] = new
        elif new:
            self.shared[new.key] = new
        for each in filter(None, (old, new)):
            if each.node_name:
                self.changed_nodes.add(each.node_name)
            else:
                self.all_changed = True
