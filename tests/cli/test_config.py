import json
import subprocess
import sys
from pathlib import Path

import pytest

from scheduler.cli.options import MAX_CONFIG_BYTES, read_config
from scheduler.model.errors import BerthError
from tests.config_text import HEADER

EXAMPLES = Path(__file__).parents[2] / "examples" / "config"


def berth_config(*arguments, piped=""):
    command = [sys.executable, "-m", "scheduler", "config", *arguments]
    return subprocess.run(command, input=piped, capture_output=True, text=True, check=False)


def test_check_names_the_schedulers_and_gives_notices():
    result = berth_config("check", "-", piped=HEADER + "enableProfiling: true")
    assert result.returncode == 0
    assert result.stdout == "Valid. Berth would serve: default-scheduler\n"
    assert result.stderr == "notice: enableProfiling: no effect: Berth serves no Go profiles\n"


def test_check_fails_with_one_line():
    result = berth_config("check", "-", piped=HEADER + "profile: []")
    assert (result.returncode, result.stdout) == (1, "")
    assert (
        result.stderr == "error: standard input: profile: unknown field; did you mean profiles?\n"
    )


def test_show_as_json_fills_in_the_defaults():
    result = berth_config("show", EXAMPLES / "bin-packing.yaml", "-o", "json")
    (profile,) = json.loads(result.stdout)["profiles"]
    assert profile["plugins"]["score"][0] == {"name": "NodeResourcesFit", "weight": 5}
    args = {entry["name"]: entry["args"] for entry in profile["pluginConfig"]}
    assert args["NodeResourcesFit"]["scoringStrategy"]["type"] == "MostAllocated"
    assert args["InterPodAffinity"]["hardPodAffinityWeight"] == 1


def test_show_with_no_file_prints_the_default_table():
    output = berth_config("show").stdout
    assert " \n" not in output
    rows = [line.split() for line in output.splitlines()]
    assert ["Profile", "berth", "(scores", "all", "nodes)"] in rows
    assert ["score", "TaintToleration", "3"] in rows
    assert ["hardPodAffinityWeight:", "1"] in rows


def test_a_file_saved_by_windows_reads_the_same(tmp_path):
    example = EXAMPLES / "config-map.yaml"
    saved = tmp_path / "saved.yaml"
    saved.write_text(example.read_text(), encoding="utf-16", newline="\r\n")
    assert read_config(saved).settings.profiles == read_config(example).settings.profiles


def test_the_size_limit(tmp_path):
    path = tmp_path / "large.yaml"
    path.write_text(HEADER + "#" * MAX_CONFIG_BYTES)
    with pytest.raises(BerthError, match="larger than the limit"):
        read_config(path)


def test_a_preset_shown_as_yaml_is_a_file_for_config(tmp_path):
    saved = tmp_path / "nova.yaml"
    saved.write_text(berth_config("show", "--preset=nova", "-o", "yaml").stdout)
    assert read_config(saved).settings == read_config(None, preset="nova").settings
