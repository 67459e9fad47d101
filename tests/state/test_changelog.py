from scheduler.state.changelog import ChangeLog


def log_of(rows):
    log = ChangeLog()
    for row in rows:
        log.record(row)
    return log


def test_it_gives_the_rows_changed_since_a_position():
    log = log_of([7, 8, 7])
    assert [log.since(position, limit=9) for position in range(4)] == [[7, 8, 7], [8, 7], [7], []]


def test_more_changes_than_the_limit_are_not_listed():
    assert log_of([1, 2, 3]).since(0, limit=2) is None


def test_old_changes_are_forgotten_and_never_given_in_part():
    log = log_of(range(100_000))
    answers = {start: log.since(start, limit=100_000) for start in range(0, 100_000, 997)}
    known = {start: rows for start, rows in answers.items() if rows is not None}
    assert 4096 - 997 <= max(map(len, known.values())) <= 2 * 4096
    assert all(rows == list(range(start, 100_000)) for start, rows in known.items())


def test_no_position_from_before_an_invalidation_is_answered():
    log = log_of([1])
    before = log.position
    log.invalidate_all()
    after = log.position
    log.record(2)
    assert (log.since(before, limit=9), log.since(after, limit=9)) == (None, [2])
