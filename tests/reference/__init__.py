"""Every scheduling rule, written the slow and obvious way: one node at a time, on JSON dicts.

Nothing here imports `scheduler`. The differential test holds this package equal to the real
kube-scheduler, and the property tests hold the engine equal to this package.
"""
