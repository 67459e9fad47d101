"""DeviceClasses, ResourceSlices and ResourceClaims."""

from scheduler.model.devices.claims import parse_resource_claim
from scheduler.model.devices.requests import parse_device_class
from scheduler.model.devices.slices import parse_resource_slice

__all__ = ["parse_device_class", "parse_resource_claim", "parse_resource_slice"]
