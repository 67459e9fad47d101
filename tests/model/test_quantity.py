import pytest

from scheduler.model.quantity import MAX_AMOUNT, parse_nanos, to_amount


@pytest.mark.parametrize(
    ("resource", "text", "amount"),
    [
        ("cpu", "1", 1000),
        ("cpu", "0.1", 100),
        ("cpu", ".5", 500),
        ("cpu", "1500u", 2),
        ("cpu", "1n", 1),
        ("cpu", "+2.", 2000),
        ("cpu", "-1", 0),
        ("memory", "1k", 1000),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "1e3", 1000),
        ("memory", "12E-1", 2),
        ("memory", "100m", 1),
        ("memory", "9007199254740993", 2**53 + 1),
        ("memory", "1E", MAX_AMOUNT),
        ("memory", "1e999999999999", MAX_AMOUNT),
        ("memory", "1e-999999999999", 1),
    ],
)
def test_a_quantity_is_exact_and_rounds_up(resource, text, amount):
    assert to_amount(resource, parse_nanos(text)) == amount


@pytest.mark.parametrize("text", ["", ".", "1K", "1 Gi", "1gi", "Gi", "1e", "1,5", "1" * 129, "٣"])
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="is not a quantity"):
        parse_nanos(text)
