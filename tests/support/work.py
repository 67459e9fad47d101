"""Cost is counted in calls, which a loaded machine does not change."""


def count_calls(monkeypatch, owner, method):
    """A list that gains an item with each call."""
    calls, original = [], getattr(owner, method)

    def counted(*arguments, **keywords):
        calls.append(arguments)
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, method, counted)
    return calls
