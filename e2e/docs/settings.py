"""What each page takes for granted, and what its comments promise."""

from collections.abc import Mapping
from typing import NamedTuple


class Setting(NamedTuple):
    """`before` and `shows` are by the start of a command."""

    in_sandbox: bool = False  # or else with no cluster
    before: Mapping[str, str] = {}  # a script to run first, once
    shows: Mapping[str, str] = {}  # a pattern in the output
    replace: Mapping[str, str] = {}  # placeholders, and places outside the test's folder
    after: str = ""


def in_sandbox(**fields):
    return Setting(in_sandbox=True, **fields)


WORKLOADS = """
    kubectl run checkout -n shop --image=checkout
    kubectl apply -f examples/web.yaml
    kubectl wait --for=jsonpath='{.status.replicas}'=6 deployment/web
"""
RULES = """
    cp examples/plugins/team_cap.py rules.py
    cp examples/plugins/team-cap.yaml berth.yaml
"""
TWO_ON_EACH_NODE = """
    kubectl get pods -o jsonpath='{..conditions..message}' | grep "6 node(s) were at the team's"
    kubectl get pods -o wide | grep -o 'simulated-.' | sort | uniq -c | grep -c ' 2 ' | grep -x 6
"""
# It places the chart's own pods.
KUBE_SCHEDULER = 'kube-scheduler --kubeconfig "$KUBECONFIG" --secure-port 0 &'
STOP = "kill $(jobs -p); wait"
INSTALL = "helm install berth charts/berth -n berth-system --create-namespace"
UNINSTALL = "helm uninstall berth -n berth-system"
PROMETHEUS = "http://localhost:9090"  # a test's own takes its place

# A page that is not here is run too, with no cluster.
SETTINGS = {
    "README.md": in_sandbox(
        shows={
            "berth explain -f": "All of its 9 pods fit",
            "berth capacity": "12 more pods",
            "kubectl get pods -l": r"(train-\S+ .* simulated-\d.*\n){4}",
        },
    ),
    "docs/adopting.md": in_sandbox(
        before={
            "kubectl label nodes": "kubectl apply -n shop -f examples/web.yaml",
            "k()": f"{INSTALL} --set mode=extender",
            "kubectl --namespace berth-system": "kubectl run new -n berth-system --image=berth",
        },
        replace={
            "NODE...": "simulated-1",
            "/etc/kubernetes/berth": "wiring",
            '"POD"': '"new"',
            '"NODE"': '"simulated-2"',
        },
        after=f"""
            grep -q 'urlPrefix: https://127[.]' config.yaml && grep -q 'PRIVATE KEY' client.key
            kubectl wait -n berth-system --for=condition=Ready pod/new
            kubectl taint nodes simulated-1 pool-
            {UNINSTALL}
        """,
    ),
    "docs/capacity.md": in_sandbox(before={"berth capacity checkout": WORKLOADS}),
    "docs/configuration.md": in_sandbox(),
    "docs/connecting.md": in_sandbox(
        before={
            "berth run --kubeconfig": """
                cp "$KUBECONFIG" prod.yaml
                context=$(kubectl config current-context)
                kubectl --kubeconfig prod.yaml config rename-context "$context" eu
            """
        }
    ),
    "docs/explain.md": in_sandbox(
        before={"berth explain": f"{WORKLOADS}\nhelm create chart"},
        shows={"berth explain  ": "shop/checkout"},
        replace={"n7": "simulated-1"},
    ),
    "docs/extender.md": in_sandbox(
        before={"berth extender": RULES},
        replace={"kube-scheduler --config": "kube-scheduler --secure-port 0 --config"},
        after=STOP,
    ),
    "docs/federation.md": Setting(
        before={
            "kubectl --context east apply": """
                kubectl delete membercluster member-2
                kubectl config rename-context member-2 east
                kubectl --context east create namespace research
            """
        },
        shows={
            "eval": "berth federate -n berth-system",
            "berth explain job/pi": "member-",
            "kubectl get jobs": "wide +member-2",
        },
        after=f"""
            berth sandbox up --members 1    # exits with 1
            berth federate -n berth-system &
            kubectl wait --for=condition=Ready membercluster/east
            {STOP}
        """,
    ),
    "docs/job-operators.md": in_sandbox(before={"helm": INSTALL}, after=UNINSTALL),
    "docs/load.md": in_sandbox(),
    "docs/monitoring.md": in_sandbox(
        shows={"curl 127.0.0.1:10265/readyz": "ok", "curl 127.0.0.1:10265/metrics": "berth_build"}
    ),
    "docs/operating.md": in_sandbox(
        before={
            "helm install": f"""
                {KUBE_SCHEDULER}
                {RULES}
                echo 'image: {{repository: registry.example.com/berth}}' > values.yaml
            """,
        },
        # Over Helm's release, the manifests would be a second installation.
        replace={"apply -k manifests": "apply -k manifests --dry-run=server -o yaml"},
        shows={"kubectl apply -k": "image: registry.example.com/berth:"},
        after=STOP,
    ),
    "docs/packing.md": in_sandbox(),
    "docs/pools.md": in_sandbox(before={"kubectl": "kubectl create namespace payments"}),
    "docs/presets.md": in_sandbox(),
    "docs/queues.md": in_sandbox(
        shows={
            "berth queues  ": r"reports .* 2 +cpu +40 ",
            "berth explain": "held by queue reports",
        },
        after="kubectl delete queues.berth.dev --all",
    ),
    "docs/resizing.md": in_sandbox(
        shows={"kubectl get": "Evaluated"}, after="kubectl delete resizepolicies --all"
    ),
    "docs/rightsize.md": in_sandbox(
        before={
            "berth rightsize": """
                kubectl apply -f examples/web.yaml
                kubectl apply -f examples/web.yaml -n shop
            """
        },
        shows={"sh -e": "web patched"},
    ),
    "docs/sandbox.md": in_sandbox(
        before={
            "kubectl annotate": """
                kubectl run web --image=nginx --overrides='{"spec": {"nodeName": "simulated-1"}}'
            """
        },
        shows={"kubectl get pods": r"(web-.* Running .*\n){6}", "kubectl top": "web +500m +200Mi"},
    ),
    "docs/shadow.md": in_sandbox(),
    "docs/snapshots.md": in_sandbox(
        before={"berth snapshot": WORKLOADS},
        shows={"berth explain": "shop/checkout", "kubectl get": r"7 +\S+ +fits now"},
    ),
    "docs/tutorial.md": in_sandbox(
        before={
            "kubectl delete": TWO_ON_EACH_NODE,
            "kill $(jobs": TWO_ON_EACH_NODE,
        },
        shows={
            "berth plugins": r"TeamCap .*\n.*\n +- limit: .*\s*$",
            "kubectl get events": r"0/6 nodes are available: 6 node\(s\) were at the team's limit",
        },
        replace={" 2> /tmp/kube-scheduler.log": "", "/tmp/": ""},
    ),
    "docs/ui.md": in_sandbox(),
    "docs/usage.md": in_sandbox(
        before={"berth run": f"echo 'url: {PROMETHEUS}' > prometheus.yaml"}
    ),
    "docs/volumes.md": in_sandbox(shows={"kubectl get": r"db-2 .* Pending"}),
}
