"""The engine's part in sharing a cluster among queues."""
