import yaml

from e2e.installed.kind import with_extender
from tests.support.rendering import rendered

KUBECONFIG = "/etc/kubernetes/scheduler.conf"
COMMAND = ["kube-scheduler", f"--kubeconfig={KUBECONFIG}", "--leader-elect=true"]
KUBEADM_POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "kube-scheduler", "namespace": "kube-system"},
    "spec": {
        "hostNetwork": True,
        "containers": [
            {
                "name": "kube-scheduler",
                "command": COMMAND,
                "volumeMounts": [{"name": "kubeconfig", "mountPath": KUBECONFIG}],
            }
        ],
        "volumes": [{"name": "kubeconfig", "hostPath": {"path": KUBECONFIG}}],
    },
}


def test_a_rewired_kube_scheduler_can_read_every_file_that_the_chart_names():
    spec = yaml.safe_load(with_extender(yaml.safe_dump(KUBEADM_POD)))["spec"]
    [container] = spec["containers"]
    assert container["command"] == [*COMMAND, "--config=/etc/kubernetes/berth/config.yaml"]
    on_host = {volume["name"]: volume["hostPath"]["path"] for volume in spec["volumes"]}
    mounts = {mount["mountPath"]: on_host[mount["name"]] for mount in container["volumeMounts"]}
    assert mounts == {path: path for path in (KUBECONFIG, "/etc/kubernetes/berth")}

    found = rendered({"mode": "extender"}).one("ConfigMap", "berth-kube-scheduler")
    config = yaml.safe_load(found["data"]["config.yaml"])
    assert config["clientConnection"]["kubeconfig"] == KUBECONFIG
    tls = config["extenders"][0]["tlsConfig"]
    for key in ("caFile", "certFile", "keyFile"):
        assert tls[key].rpartition("/")[0] in mounts
