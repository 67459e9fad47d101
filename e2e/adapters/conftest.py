import pytest

from scheduler.adapters.kube import outage, renewal


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(outage, "FIRST_DELAY_SECONDS", 0.01)
    monkeypatch.setattr(outage, "MAX_DELAY_SECONDS", 0.1)
    monkeypatch.setattr(renewal, "MIN_INTERVAL_SECONDS", 0.0)
