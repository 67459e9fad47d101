"""kubectl's ways of typing a command, and completion."""

import errno
import json
import os
import signal
import socket
import subprocess
import sys

import pytest
import typer

from scheduler.cli import names
from scheduler.cli.completion import offers
from scheduler.cli.main import app, kubectl_plugin
from scheduler.cli.words import read_line
from tests import builders
from tests.compatibility import SAMPLES
from tests.support.command_line import berth

ROOT = typer.main.get_command(app)
SAMPLE = SAMPLES / "snapshot.json"
BERTH = [sys.executable, "-m", "scheduler"]


@pytest.mark.parametrize(
    "line",
    [
        "explain web-2 -n shop -o json",
        "explain -nshop -ojson web-2",
        "explain -n=shop -o=json web-2",
        "-n shop --output=json explain web-2",
        "-nshop explain -o json -- web-2",
    ],
)
def test_flags_are_taken_as_kubectl_takes_them(capsys, line):
    assert berth("--from", SAMPLE, *line.split()) == 0
    assert json.loads(capsys.readouterr().out)["subject"] == "pod shop/web-2"


def test_a_value_is_never_taken_for_a_command_or_a_flag():
    line = read_line(ROOT, ["-n", "run", "explain", "--node", "-o=x", "config", "--", "-n=a"])
    assert line.path == ["explain"]
    assert line.arguments == ["-n", "run", "--node", "-o=x", "config", "--", "-n=a"]


@pytest.mark.parametrize(
    "line", ["--as me explain", "explain --token=s3cret", "explain -s x", "explain --selector=a"]
)
def test_a_flag_that_berth_lacks_is_refused(capsys, line):
    assert berth(*line.split(), "--from", SAMPLE) == 2
    out, err = capsys.readouterr()
    assert (out, "s3cret" in err) == ("", False)
    assert "is not supported" in err or "No such option" in err


@pytest.mark.parametrize("line", ["-h", "snapshot -h", "config check --help", "snapshot --nope"])
def test_the_plugin_goes_by_its_own_name(capsys, line):
    berth(*line.split(), entry=kubectl_plugin)
    assert "Usage: kubectl berth" in "".join(capsys.readouterr())


def test_a_closed_pipe_ends_it_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [*BERTH, "completion", "bash"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


def test_a_full_disk_is_an_error_without_a_traceback(capsys, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("scheduler.adapters.objects.snapshot_format.encode_snapshot", full)
    assert berth("snapshot", "--from", SAMPLE) == 1
    assert capsys.readouterr().err == "error: cannot write: No space left on device\n"


def test_ctrl_c_ends_it_quietly_and_leaves_no_file(tmp_path):
    os.mkfifo(tmp_path / "in")
    command = [*BERTH, "snapshot", tmp_path / "out", "--from", tmp_path / "in"]
    with (
        subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
        ) as process,
        (tmp_path / "in").open("w"),
    ):
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert list(tmp_path.iterdir()) == [tmp_path / "in"]


@pytest.fixture
def silent_cluster(tmp_path, monkeypatch):
    """It accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        cluster = {"server": f"http://127.0.0.1:{server.getsockname()[1]}"}
        contexts = ["dev", "arn:aws:eks/prod", "a b; reboot"]
        config = {
            "current-context": "dev",
            "contexts": [{"name": name, "context": {"cluster": "a"}} for name in contexts],
            "clusters": [{"name": "a", "cluster": cluster}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
        monkeypatch.setattr(names, "TIMEOUT_SECONDS", 0.05)
        yield


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("ex", "explain extender :4"),
        ("web", ":4"),
        ("-n shop sn", "snapshot :4"),
        ("config ", "check show :4"),
        ("snapshot --k", "--keep-annotation --kubeconfig :4"),
        ("explain -o ", "table json :4"),
        ("explain --output=j", "json :4"),
        ("completion z", "zsh :4"),
        ("explain --context ", "dev arn:aws:eks/prod :4"),
        ("--context a", "arn:aws:eks/prod :4"),
        ("explain --kubeconfig absent --context ", ":4"),
        ("explain --from ", ":0"),
        ("explain -f ", ":0"),
        ("snapshot ", ":0"),
        ("explain --from SAMPLE -n ", "shop :4"),
        ("explain --from SAMPLE --node ", "n1 :4"),
        ("-n shop explain --from SAMPLE w", "web-2 :4"),
        ("explain --from SAMPLE ", ":4"),
        ("explain --from - ", ":4"),
        ("explain ", ":4"),
        ("explain -n ", ":4"),
        ("explain --nope ", ":4"),
    ],
)
def test_what_is_offered(silent_cluster, line, offered):
    words = [str(SAMPLE) if word == "SAMPLE" else word for word in line.split(" ")]
    lines = offers(ROOT, words)
    assert [each.partition("\t")[0] for each in lines] == offered.split()


def test_a_name_that_a_shell_would_run_is_not_offered(tmp_path):
    (tmp_path / "a").write_text(json.dumps([builders.pod("$(reboot)"), builders.pod("web")]))
    assert offers(ROOT, ["explain", "--from", str(tmp_path / "a"), ""]) == ["web", ":4"]


@pytest.mark.parametrize(
    ("line", "word", "replies"),
    [
        ("berth ex", "ex", ["explain", "extender"]),
        ("berth explain -o=", "", ["table", "json"]),
        ("berth explain --context=arn:aws:e", "e", ["eks/prod"]),
    ],
)
def test_bash_completes(silent_cluster, line, word, replies):
    script = f"""
        berth() {{ "{sys.executable}" -m scheduler "$@"; }}
        eval "$(berth completion bash)"
        COMP_LINE=$1 COMP_POINT=${{#1}}
        _berth berth "$2"
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    printed = subprocess.check_output(["bash", "-c", script, "bash", line, word], text=True)
    assert printed.split() == replies
