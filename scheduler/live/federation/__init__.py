"""Follows the member clusters of a hub, each by itself."""
