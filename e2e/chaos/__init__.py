"""A steady load on a nearly full cluster, while its control plane is broken on purpose."""
