"""Which pods a scheduler had begun to place when it evicted, read from the requests it sent.

They hold room, though what is stored may show that late or never.
"""

import re

_PLACING = re.compile(r"/pods/(\w+)/binding|/resourceclaims/(\w+)|/persistentvolumes/")
_EVICTING = re.compile(r"/pods/(\w+)(?:\?|$)")
_NODE = re.compile(r'[/"](n\d+)(?:-0)?(?:["?]|$)')  # or its volume, or its pool of devices
_CLAIMANT = re.compile(r'"name": ?"(p\d+)"')


def placing_before_evictions(requests):
    """For each victim, those pods and their nodes. None is a node that no request named yet."""
    placing, by_victim = {}, {}
    for request in sorted(requests, key=lambda each: each.arrived):
        if request.method == "DELETE" and (victim := _EVICTING.search(request.path)):
            by_victim.setdefault(victim[1], dict(placing))
        elif request.method != "GET" and (write := _PLACING.search(request.path)):
            body = request.body.decode()
            if pod := write[1] or write[2] or _first(_CLAIMANT, body):
                placing[pod] = _first(_NODE, request.path, body) or placing.get(pod)
    return by_victim


def _first(pattern, *texts):
    return next((found[1] for text in texts if (found := pattern.search(text))), None)
