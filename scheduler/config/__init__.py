"""From a KubeSchedulerConfiguration to validated profiles."""
