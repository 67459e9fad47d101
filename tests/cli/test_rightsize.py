import pytest

from scheduler.model.duration import seconds_with_days
from tests.support.command_line import berth


@pytest.mark.parametrize(
    ("text", "hours"), [("7d", 168), (" 7 D", 168), ("1.5d", 36), ("1d12h", 36), ("90m", 1.5)]
)
def test_durations_take_days(text, hours):
    assert seconds_with_days(text) == hours * 3600


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        *((["--history", text], "takes a duration") for text in ("", "d", "-1d", "1d2", "1..d")),
        (["--history", "15d"], "--history can be at most 14d"),
        (["--history", "12h"], "--history must be longer than --min-history (1d)"),
        (["--sample", "5m", "--min-history", "1h"], "--sample must be longer"),
        (["--sample", "5m", "--history", "2d"], "either --history or --sample"),
        (["--percentile", "0.9"], "from 50 to 100"),
        (["--percentile", "nan"], "from 50 to 100"),
        (["--headroom", "0.2"], "is in percent"),
        (["-A", "deployment/web"], "leave out --all-namespaces"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_asked(flags, message, tmp_path, capsys):
    assert berth("rightsize", "--kubeconfig", tmp_path / "none", *flags) == 2
    assert message in capsys.readouterr().err
