"""DeviceClasses, ResourceSlices and ResourceClaims."""

from scheduler.model.groupings import parse_namespace

parse_device_class = parse_resource_slice = parse_resource_claim = parse_namespace
