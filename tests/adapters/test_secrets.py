import logging

import pytest

from scheduler.adapters.secrets import hide, redact
from scheduler.cli import logs


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("got Bearer 0123456789abcdef0123 here", "got Bearer [redacted] here"),
        ("via http://ann:s3cret@proxy:3128/", "via http://[redacted]@proxy:3128/"),
        ('{"token": "eyJhbGciOiJSUzI1NiJ9.e30.c2ln"}', '{"token": "[redacted]"}'),
        ("-----BEGIN EC PRIVATE KEY-----\nMHcCAQEE\n-----END", "[redacted]-----END"),
        ("cut short: k7Qp2mZx9w4Lr8Tn5", "cut short: [redacted]"),
        ("a bearer token is required at https://host:6443/api", None),
    ],
)
def test_credentials_are_removed_and_nothing_else(text, shown):
    hide("k7Qp2mZx9w4Lr8Tn5Vb3")
    assert redact(text) == (shown or text)


def test_a_token_that_starts_like_a_word_hides_no_word():
    hide("kubeconfig-user-abc:k7r2m9x4q8w1")
    assert (
        redact("the kubeconfig has kubeconfig-user-abc:k7r2m9x4q8w1")
        == "the kubeconfig has [redacted]"
    )


@pytest.mark.parametrize("formatter", [logs.TextFormatter(), logs.JsonFormatter()])
def test_a_record_is_one_line_and_its_traceback_holds_no_credential(formatter):
    record = logging.makeLogRecord({"msg": "pod %s", "args": ("a\nINFO forged\x1b[2J",)})
    assert formatter.format(record).isprintable()
    record.exc_info = ValueError, ValueError("Bearer " + "x" * 20), None
    assert "ValueError: Bearer [redacted]" in formatter.format(record)
