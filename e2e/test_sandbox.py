"""The control plane, the simulated nodes and `berth sandbox`, with the real programs."""

import http.client
import os
import shlex
import signal
import ssl
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest

from e2e.support.api import Api, RequestError, wait_until
from e2e.support.berth import running
from e2e.support.containers import BERTH
from scheduler.model.errors import BerthError
from scheduler.sandbox.binaries import find_binary
from scheduler.sandbox.cluster import simulated_cluster
from scheduler.sandbox.control_plane import ControlPlane


def pod(name, node=None, cpu="1", annotations=None, **spec):
    container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}}
    return {
        "kind": "Pod",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {"nodeName": node, "containers": [container], **spec},
    }


def in_phase(api, name, phase):
    def status():
        found = api.get("pods", name)["status"]
        return found["phase"] == phase and found

    return wait_until(status, f"{name} to be {phase}")


def kubectl(kubeconfig, arguments):
    cache = f"--cache-dir={kubeconfig.parent.parent / 'kubectl-cache'}"
    command = [find_binary("kubectl", pinned=True), f"--kubeconfig={kubeconfig}", cache]
    result = subprocess.run(
        [*command, *shlex.split(arguments)], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


class TestControlPlane:
    def test_the_shared_plane_is_handed_over_empty(self, empty_cluster):
        api = empty_cluster()
        api.create({"kind": "Namespace", "metadata": {"name": "team"}})
        api.create({"kind": "Node", "metadata": {"name": "a"}})
        api.patch("namespaces", "default", {"metadata": {"labels": {"team": "a"}}})
        metadata = {"name": "held", "namespace": "team", "finalizers": ["berth.dev/hold"]}
        api.create(pod("held", "a") | {"metadata": metadata})

        api = empty_cluster()

        assert api.list("pods") == api.list("nodes") == []
        assert api.find("namespaces", "team") is None
        assert "team" not in api.get("namespaces", "default")["metadata"]["labels"]
        assert api.find("clusterroles", "system:kube-scheduler")

    def test_the_api_server_comes_back_with_its_objects(self, cluster):
        uid = cluster.create(pod("kept"))["metadata"]["uid"]
        cluster.plane.stop_api_server()
        with pytest.raises(RequestError, match="no reply"):
            cluster.get("pods", "kept")
        cluster.plane.start_api_server()
        assert cluster.get("pods", "kept")["metadata"]["uid"] == uid

    def test_a_client_certificate_names_its_user(self, control_plane, tmp_path):
        pair = control_plane.issue_client_certificate("tester", ["readers"])
        user = {"client-certificate": str(pair.certificate), "client-key": str(pair.key)}
        identity = kubectl(control_plane.write_kubeconfig(tmp_path / "config", user), "auth whoami")
        assert "tester" in identity
        assert "readers" in identity

    def test_files_are_private(self, control_plane):
        assert {path.stat().st_mode & 0o777 for path in control_plane.directory.iterdir()} == {
            0o600
        }

    def test_etcd_wants_a_certificate_of_its_own_authority(self, control_plane):
        prefix = "--etcd-servers="
        flags = map(str, control_plane.api_server.process.args)
        url = next(flag for flag in flags if flag.startswith(prefix)).removeprefix(prefix)
        directory = control_plane.directory

        def health(*pair):
            context = ssl.create_default_context(cafile=directory / "etcd-ca.crt")
            if pair:
                context.load_cert_chain(*pair)
            with closing(
                http.client.HTTPSConnection(urlsplit(url).netloc, context=context)
            ) as etcd:
                etcd.request("GET", "/health")
                return etcd.getresponse().status

        assert health(directory / "etcd.crt", directory / "etcd.key") == 200
        for pair in ((), control_plane.issue_client_certificate("tester")):
            with pytest.raises((ssl.SSLError, ConnectionError)):
                health(*pair)

    def test_a_failed_start_names_the_cause_and_stops_the_rest(self, tmp_path):
        before = psutil.Process().children()
        with (
            pytest.raises(BerthError, match=r"kube-apiserver exited .* unknown flag: --nonsense"),
            ControlPlane(tmp_path, controllers=False, api_server_flags=["--nonsense"]),
        ):
            pass
        assert set(psutil.Process().children()) <= set(before)


class TestSimulatedNodes:
    @pytest.fixture(scope="class")
    @classmethod
    def api(cls, tmp_path_factory):
        directory = tmp_path_factory.mktemp("simulated") / "plane"
        with simulated_cluster(directory, 4) as plane, closing(Api(plane)) as api:
            yield api
            assert (directory / "simulation.log").read_text() == ""

    @pytest.fixture
    def node(self, api, request):
        """A node of the test's own, with 4 CPUs."""
        name = request.node.name.replace("_", "-")
        api.create({"kind": "Node", "metadata": {"name": name}, "status": {"capacity": {"cpu": 4}}})
        return name

    def test_nodes_are_ready_and_called_simulated(self, api):
        kubectl(api.kubeconfig, "wait --for=condition=Ready nodes --all --timeout=0")
        for number, zone in enumerate(["zone-a", "zone-b", "zone-c", "zone-a"], start=1):
            node = api.get("nodes", f"simulated-{number}")
            assert "taints" not in node["spec"]
            assert node["metadata"]["labels"].items() >= {
                ("berth.dev/simulated", "true"),
                ("kubernetes.io/hostname", f"simulated-{number}"),
                ("topology.kubernetes.io/zone", zone),
            }

    def test_everything_listens_on_loopback_only(self, api):
        listening = [
            connection.laddr.ip
            for child in psutil.Process().children()
            if str(api.plane.directory) in " ".join(child.cmdline())
            for connection in child.net_connections()
            if connection.status == psutil.CONN_LISTEN
        ]
        assert listening == ["127.0.0.1"] * 4

    def test_a_users_node_is_simulated(self, api, node):
        api.create(pod("guest", node))
        in_phase(api, "guest", "Running")
        allocatable = api.get("nodes", node)["status"]["allocatable"]
        assert (allocatable["cpu"], allocatable["pods"]) == ("4", "110")
        wait_until(lambda: "taints" not in api.get("nodes", node)["spec"])

    def test_a_pod_that_does_not_fit_is_rejected(self, api, node):
        for name, cpu in (("first", "3"), ("too-big", "1001m"), ("just-fits", "1")):
            api.create(pod(name, node, cpu))
        status = in_phase(api, "too-big", "Failed")
        assert status["reason"] == "OutOfcpu"
        assert "requested: 1001, used: 3000, capacity: 4000" in status["message"]
        in_phase(api, "just-fits", "Running")

    def test_a_terminating_pod_holds_its_room_until_it_goes(self, api, node):
        stop = "berth.dev/simulated-stop-seconds"
        api.create(pod("slow", node, "4", {stop: "600"}))
        in_phase(api, "slow", "Running")
        api.delete("pods", "slow", grace=600)
        api.create(pod("early", node))
        in_phase(api, "early", "Failed")

        api.patch("pods", "slow", {"metadata": {"annotations": {stop: "0"}}})
        wait_until(lambda: api.find("pods", "slow") is None)
        api.create(pod("slow", node, "4"))
        in_phase(api, "slow", "Running")

    def test_a_wrong_annotation_holds_the_pod_until_corrected(self, api, node):
        run = "berth.dev/simulated-run-seconds"
        api.create(pod("typo", node, "1", {run: "soon"}, restartPolicy="Never"))
        [container] = wait_until(lambda: api.get("pods", "typo")["status"].get("containerStatuses"))
        assert run in container["state"]["waiting"]["message"]
        api.patch("pods", "typo", {"metadata": {"annotations": {run: "0"}}})
        in_phase(api, "typo", "Succeeded")

    @pytest.mark.newest
    def test_statuses_follow_a_resize(self, api, node):
        def resize(cpu):
            containers = [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]
            patch = {"spec": {"containers": containers}}
            api.patch("pods", "elastic", patch, subresource="resize", kind="strategic-merge")

        def reported():
            status = api.get("pods", "elastic")["status"]
            [container] = status["containerStatuses"]
            assert container["resources"]["requests"] == container["allocatedResources"]
            waits = [c["reason"] for c in status["conditions"] if c["type"] == "PodResizePending"]
            return container["allocatedResources"]["cpu"], waits

        api.create(pod("neighbour", node, "2"))
        api.create(pod("elastic", node, "1"))
        in_phase(api, "elastic", "Running")
        for cpu, expected in (("2", []), ("5", ["Infeasible"]), ("3", ["Deferred"])):
            resize(cpu)
            wait_until(lambda expected=expected: reported() == ("2", expected), f"resize to {cpu}")
        api.delete("pods", "neighbour", grace=None)
        wait_until(lambda: reported() == ("3", []))

    @pytest.mark.newest
    def test_init_containers_sidecars_and_pod_level_resources(self, api, node):
        init = [
            {"name": "setup", "image": "app"},
            {"name": "proxy", "image": "app", "restartPolicy": "Always"},
        ]
        api.create(pod("layered", node, initContainers=init, resources={"requests": {"cpu": "4"}}))
        statuses = in_phase(api, "layered", "Running")["initContainerStatuses"]
        assert [list(each["state"]) for each in statuses] == [["terminated"], ["running"]]
        api.create(pod("extra", node))
        in_phase(api, "extra", "Failed")
        kubectl(api.kubeconfig, "delete pod layered extra --timeout=60s")


class TestCommands:
    @pytest.fixture
    def sandbox(self, traces):
        def run(*arguments, expect=0, **variables):
            result = subprocess.run(
                [*BERTH, "sandbox", *arguments],
                env=traces.environment | variables,
                capture_output=True,
                text=True,
                check=False,
            )
            assert result.returncode == expect, result.stderr
            return result

        return run

    def test_up_then_workloads_then_down(self, sandbox, traces, tmp_path):
        own = tmp_path / "own-kubeconfig"
        own.write_text("mine")
        directory = traces.files / "it's a $sandbox"
        place = ["--directory", directory]
        up = sandbox("up", "--nodes=3", *place, KUBECONFIG=str(own))
        shell = ["sh", "-c", f'{up.stdout}\nprintf %s "$KUBECONFIG"']
        kubeconfig = directory / "kubeconfig"
        assert subprocess.check_output(shell, text=True) == str(kubeconfig)
        assert "kubectl is /" in up.stderr
        assert own.read_text() == "mine"

        again = sandbox("up", *place)
        assert (again.stdout, "already running" in again.stderr) == (up.stdout, True)
        assert "started with --nodes 3" in sandbox("up", "--nodes=4", *place, expect=1).stderr

        copy = tmp_path / "client" / "kubeconfig"  # Keeps kubectl's cache out of the traces.
        copy.parent.mkdir()
        copy.write_bytes(kubeconfig.read_bytes())
        daemon_set = tmp_path / "agent.yaml"
        daemon_set.write_text(DAEMON_SET)
        with running(
            [*BERTH, "run", "--kubeconfig", kubeconfig, "--config", directory / "scheduler.yaml"],
            "Scheduling for",
        ):
            kubectl(copy, "create deployment web --image=one --replicas=4")
            kubectl(copy, "create job once --image=one")
            kubectl(copy, f"apply -f {daemon_set}")
            kubectl(copy, "rollout status deployment/web --timeout=60s")
            kubectl(copy, "set image deployment/web one=two")
            kubectl(copy, "rollout status deployment/web --timeout=60s")
            kubectl(copy, "rollout status daemonset/agent --timeout=60s")
            assert kubectl(copy, "get daemonset agent -o jsonpath={.status.numberReady}") == "3"
            kubectl(copy, "wait --for=condition=Complete job/once --timeout=60s")
            kubectl(copy, "drain simulated-1 --ignore-daemonsets --timeout=60s")

        assert len(traces.note_processes()) == 6
        assert "stopped and removed" in sandbox("down", *place).stderr
        assert traces.left() == []
        assert "No sandbox is running" in sandbox("down", *place).stderr

    def test_members_count_towards_the_limit_of_nodes(self, sandbox):
        assert "lower --nodes" in sandbox("up", "--nodes=3000", "--members=1", expect=1).stderr

    def test_a_killed_sandbox_leaves_no_process_and_does_not_block_the_next(self, sandbox, traces):
        sandbox("up", "--nodes=0")
        traces.note_processes()
        traces.process("scheduler.sandbox.daemon").kill()
        wait_until(lambda: not traces.note_processes())
        assert (traces.files / "berth/sandbox/control-plane/ready").exists()

        assert "Starting" in sandbox("up", "--nodes=0").stderr
        traces.note_processes()
        traces.process("kube-controller-manager").kill()
        wait_until(lambda: not traces.note_processes())
        assert "kube-controller-manager died of signal 9" in sandbox("down").stderr
        assert traces.left() == [traces.files / "berth"]

    def test_two_ups_at_once_start_one_sandbox(self, traces):
        command = [*BERTH, "sandbox", "up", "--nodes=1", "--directory", traces.files / "shared"]
        ups = [traces.start(command) for _ in range(2)]
        assert [up.wait() for up in ups] == [0, 0]
        assert len(traces.note_processes()) == 6

        # Removing its directory stops it too.
        (traces.files / "shared").rename(traces.files.parent / "moved")
        wait_until(lambda: traces.left() == [])

    def test_a_failed_start_leaves_nothing(self, sandbox, traces, tmp_path):
        assets = tmp_path / "assets"
        assets.mkdir()
        for name in ("etcd", "kube-controller-manager", "kubectl"):
            (assets / name).symlink_to(find_binary(name))
        (assets / "kube-apiserver").write_text("#!/bin/sh\necho 'no such library' >&2\nexit 3\n")
        (assets / "kube-apiserver").chmod(0o755)
        place = ["--directory", traces.files / "sandbox"]
        result = sandbox("up", *place, expect=1, KUBEBUILDER_ASSETS=str(assets))
        assert result.stderr.splitlines()[-1] == (
            "error: the sandbox did not start: kube-apiserver exited with status 3: no such library"
        )
        assert traces.left() == []

    def test_a_failed_start_keeps_the_shell_off_its_usual_cluster(self, cluster, sandbox, tmp_path):
        (tmp_path / "taken").touch()
        printed = sandbox("up", "--directory", tmp_path / "taken", expect=1).stdout

        def shell(script):
            variables = os.environ | {"KUBECONFIG": str(cluster.kubeconfig), "CODE": printed}
            options = {"capture_output": True, "text": True, "timeout": 120}
            return subprocess.run(script, shell=True, env=variables, check=False, **options)

        assert shell('eval "$CODE"').returncode == 1
        for command in ([*BERTH, "run"], [str(find_binary("kubectl")), "config", "view"]):
            result = shell(f'eval "$CODE"; exec {shlex.join(command)}')
            assert result.returncode == 1
            assert "the-sandbox-did-not-start" in result.stderr

    def test_an_interrupted_start_leaves_nothing(self, traces):
        command = [*BERTH, "sandbox", "up", "--directory", traces.files / "sandbox"]
        up = traces.start(command, start_new_session=True)
        wait_until(lambda: traces.process("kube-apiserver"))
        traces.note_processes()
        os.killpg(up.pid, signal.SIGINT)
        assert up.wait() == 130
        assert traces.left() == []

    def test_files_of_others_are_left_alone(self, sandbox, tmp_path):
        (tmp_path / "kubeconfig").write_text("mine")
        assert "is not a sandbox's" in sandbox("up", "--directory", tmp_path, expect=1).stderr
        result = sandbox("up", "--directory", tmp_path / "kubeconfig", expect=1)
        assert "it is not a directory" in result.stderr
        sandbox("down", "--directory", tmp_path)
        assert (tmp_path / "kubeconfig").read_text() == "mine"


DAEMON_SET = """
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {schedulerName: berth, containers: [{name: agent, image: agent}]}
"""
