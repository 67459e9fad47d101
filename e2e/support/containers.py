"""Turns a Deployment's container into a local command, since there is no kubelet to run it.

Its arguments, files and ServiceAccount are read from the cluster. Only the paths of the mounts and
the address to listen on change, and the token comes in a kubeconfig.
"""

import base64
import sys
from contextlib import closing, suppress

import yaml

from e2e.support.api import RequestError, wait_until
from release.helm import NAMESPACE
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.client import Client
from scheduler.sandbox.control_plane import free_ports

BERTH = [sys.executable, "-m", "scheduler"]


def local_command(api, deployment, directory, *, server=None, address=None, berth=BERTH):
    """`server` is a proxy to go through. With an `address`, the container's own port is used."""
    spec = deployment["spec"]["template"]["spec"]
    [container] = spec["containers"]
    arguments = container["args"]
    volumes = {volume["name"]: volume for volume in spec["volumes"]}
    config_file = directory / "config" / "config.yaml"
    for mount in container["volumeMounts"]:
        folder = directory / mount["name"]
        folder.mkdir()
        for name, content in files_of(api, volumes[mount["name"]]).items():
            (folder / name).write_bytes(content)
        arguments = [each.replace(f"={mount['mountPath']}/", f"={folder}/") for each in arguments]
        if config_file.exists():
            moved = config_file.read_text().replace(f"{mount['mountPath']}/", f"{folder}/")
            config_file.write_text(moved)
    kubeconfig = None
    if spec.get("automountServiceAccountToken", True):
        token = token_of(api, spec["serviceAccountName"])
        kubeconfig = api.plane.write_kubeconfig(directory / "kubeconfig", {"token": token}, server)

    if container["command"] == ["kube-scheduler"]:
        return _upstream(arguments, config_file, kubeconfig, address)
    assert container["command"] == ["berth"]
    place = f"{address}:{container['ports'][0]['containerPort']}" if address else "127.0.0.1:0"
    arguments = [f"--listen={place}" if "--listen=" in each else each for each in arguments]
    return [*berth, *arguments, *([f"--kubeconfig={kubeconfig}"] if kubeconfig else [])]


def files_of(api, volume):
    if "configMap" in volume:
        data = api.get("configmaps", volume["configMap"]["name"], NAMESPACE)["data"]
        return {name: text.encode() for name, text in data.items()}
    data = api.get("secrets", volume["secret"]["secretName"], NAMESPACE)["data"]
    items = volume["secret"].get("items") or [{"key": key, "path": key} for key in data]
    return {item["path"]: base64.b64decode(data[item["key"]]) for item in items}


def token_of(api, account):
    """Once the API server's caches know the account and its roles."""
    path = api.path("serviceaccounts", account, NAMESPACE, "token")
    token = api.request("POST", path, {"spec": {}})["status"]["token"]
    review = {"spec": {"resourceAttributes": {"verb": "watch", "resource": "pods"}}}
    reviews = api.path("selfsubjectaccessreviews")

    def works():
        with suppress(RequestError):
            return client.request("POST", reviews, review)["status"]["allowed"]

    with closing(Client(api.plane.server, token, api.plane.ca_file)) as client:
        wait_until(works, f"the token of {account} to work")
    return token


def _upstream(arguments, config_file, kubeconfig, address):
    """Outside a pod, and with --config, kube-scheduler finds a kubeconfig only in that file."""
    config = yaml.safe_load(config_file.read_text())
    config.setdefault("clientConnection", {})["kubeconfig"] = str(kubeconfig)
    config_file.write_text(yaml.safe_dump(config))
    local = [f"--{kind}-kubeconfig={kubeconfig}" for kind in ("authentication", "authorization")]
    local.append(f"--bind-address={address or '127.0.0.1'}")
    if address is None:
        local.append(f"--secure-port={free_ports(1)[0]}")
    return [find_binary("kube-scheduler", pinned=True), *arguments, *local]
