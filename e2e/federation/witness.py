"""Watches the members' Jobs and pods, and judges all that they ever were. It reads no record."""

import http.client
import json
import socket
import ssl
import threading
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from e2e.support.api import RequestError, wait_until
from scheduler.model.federation.wishes import ORIGIN

_PATHS = {
    "jobs": "/apis/batch/v1/namespaces/default/jobs",
    "pods": "/api/v1/namespaces/default/pods",
}


@dataclass
class Copy:
    member: object
    was_let_run: bool = False
    is_gone: bool = False
    bound: set = field(default_factory=set)  # the pods that ever had a node


class Witness:
    """A copy that was never unsuspended and never had a pod is not counted."""

    def __init__(self, members):
        self._copies = defaultdict(dict)  # by the Job's name, then by the copy's UID
        self._overlaps = set()
        self._lock = threading.Lock()
        self._watches = [_Watch(m, resource, self._see) for m in members for resource in _PATHS]

    def close(self):
        for watch in self._watches:
            watch.close()

    def runs(self, name):
        """For each copy that had a pod on a node: its member, and how many such pods."""
        self._catch_up()
        copies = list(self._copies[name].values())
        return sorted((copy.member.name, len(copy.bound)) for copy in copies if copy.bound)

    def offences(self):
        """By the Job's name."""
        self._catch_up()
        found = defaultdict(list)
        with self._lock:
            for name, copies in self._copies.items():
                if name in self._overlaps:
                    found[name].append("two copies at once")
                if sum(bool(copy.bound) for copy in copies.values()) > 1:
                    found[name].append("ran twice")
        return dict(found)

    def _catch_up(self):
        for watch in self._watches:
            watch.catch_up()

    def _see(self, member, change, found):
        metadata, spec = found["metadata"], found["spec"]
        if ORIGIN not in metadata.get("labels", {}):
            return
        with self._lock:
            if found["kind"] == "Pod":
                name, uid = (metadata["labels"][key] for key in ("job-name", "controller-uid"))
                copy = self._copies[name].setdefault(uid, Copy(member))
                copy.bound |= {metadata["uid"]} if spec.get("nodeName") else set()
                return
            name, copies = metadata["name"], self._copies[metadata["name"]]
            copy = copies.setdefault(metadata["uid"], Copy(member))
            copy.is_gone = change == "DELETED"
            if spec["suspend"] or copy.was_let_run:
                return
            rivals = [(k, c.member) for k, c in copies.items() if c.was_let_run and not c.is_gone]
            copy.was_let_run = True
        if any(_may_exist(other, name, uid) for uid, other in rivals):
            self._overlaps.add(name)


def _may_exist(member, name, uid):
    """The other member's watch may lag, so it is asked."""
    with closing(member.plane.client()) as client:
        try:
            return client.request("GET", f"{_PATHS['jobs']}/{name}")["metadata"]["uid"] == uid
        except RequestError as error:
            return error.status != 404


class _Watch:
    """It resumes where it broke off, and fails rather than leave a gap."""

    def __init__(self, member, resource, see):
        self._member, self._path, self._see = member, _PATHS[resource], see
        self._version = int(member.request("GET", self._path)["metadata"]["resourceVersion"])
        self._present, self._socket = {}, None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self):
        self._closing.set()
        with suppress(OSError, AttributeError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def catch_up(self):
        def is_level():
            assert self._thread.is_alive(), "a watch has failed"
            items = self._member.request("GET", self._path)["items"]
            listed = {i["metadata"]["uid"]: int(i["metadata"]["resourceVersion"]) for i in items}
            return listed == self._present

        wait_until(is_level, f"the watch of {self._path} on {self._member.name}")

    def _run(self):
        while not self._closing.wait(0.05):
            with suppress(OSError, http.client.HTTPException, json.JSONDecodeError):
                self._follow()

    def _follow(self):
        plane = self._member.plane
        trust = ssl.create_default_context(cafile=plane.ca_file)
        address, query = urlsplit(plane.server).netloc, f"watch=1&resourceVersion={self._version}"
        with closing(http.client.HTTPSConnection(address, context=trust)) as connection:
            headers = {"Authorization": f"Bearer {plane.token}"}
            connection.request("GET", f"{self._path}?{query}", headers=headers)
            self._socket = connection.sock
            reply = connection.getresponse()
            for line in reply if reply.status == 200 else ():
                event = json.loads(line)
                assert event["type"] != "ERROR", event
                self._see(self._member, event["type"], event["object"])
                metadata = event["object"]["metadata"]
                self._present[metadata["uid"]] = self._version = int(metadata["resourceVersion"])
                if event["type"] == "DELETED":
                    del self._present[metadata["uid"]]
