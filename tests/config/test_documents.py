import pytest

from scheduler.config.documents import MAX_DEPTH, load_documents
from scheduler.model.errors import BerthError


@pytest.mark.parametrize(
    ("text", "documents"),
    [
        ("", []),
        ("---\n# nothing\n---\na: 1\n---\n---\nb: 2\n...\n", [{"a": 1}, {"b": 2}]),
        ('{\n\t"a": [1e3, "\\ud83d\\ude00"]\n}', [{"a": [1000.0, "\U0001f600"]}]),
        (
            "a: [2024-01-01, 10:30, =, 1e3, '1e3']",
            [{"a": ["2024-01-01", "10:30", "=", 1e3, "1e3"]}],
        ),
        ("a: &x {b: 1}\nc: {<<: *x, b: 2}", [{"a": {"b": 1}, "c": {"b": 2}}]),
        ("{!!merge <<: {a: 1}, '<<': 2}", [{"a": 1, "<<": 2}]),
        ("!!map {a: !!seq [1]}", [{"a": [1]}]),
    ],
)
def test_values(text, documents):
    assert load_documents(text, "f") == documents


def doubling_aliases(levels):
    return "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(levels))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s3cret: 1\nb: 2\ns3cret: 3", "line 3: duplicate key, first given on line 1"),
        ('{\n\t"s3cret": 1,\n\t"s3cret": 3}', "line 3: duplicate key"),
        ("1: s3cret\n'1': b", "line 2: duplicate key, first given on line 1"),
        ("'true': s3cret\ntrue: b", "line 2: duplicate key"),
        ("a: &x 1\n*x : s3cret\n'1': b", "line 3: duplicate key"),
        ("a: !!map [s3cret]", "line 1: a list cannot have the tag !!map"),
        ("a: !!seq {s3cret: 1}", "line 1: a mapping cannot have the tag !!seq"),
        ("a: !!set {s3cret}", "line 1: a mapping cannot have the tag !!set; remove"),
        ("a: !!omap [s3cret: 1]", "line 1: a list cannot have the tag !!omap; remove"),
        ("a: !s3cret [1]", "line 1: .*tag"),
        ("a:\n\tb: s3cret", "line 2: .* tab"),
        ("a: 1\ntoken: s3cret: x", "line 2: not valid YAML"),
        ('token: "s3cret', "line 1: not valid YAML"),
        ("token: *s3cret", "line 1: .*undefined alias"),
        ("token: !s3cret x", "line 1: .*tag"),
        ("token: !!int s3cret", "line 1: not a valid value"),
        ("token: !!bool s3cret", "line 1: not a valid value"),
        ("a: &s3cret 1\nb: &s3cret 2", "line 2: .*duplicate anchor"),
        ("a: 1\nb: s3cret\x01", "line 2: a control character"),
        ("```yaml\ntoken: s3cret\n```", "line 1: a Markdown code fence"),
        ('{\n  // s3cret\n  "a": 1\n}', "line 2: a comment in the style of C"),
        ("token:\u00a0s3cret\nb: 1", "line 1: a no-break space"),
        ("a: 1\ntoken:\u00a0s3cret\nb: 1", "line 2: a no-break space"),
        ("a: x\u00a0y # \u00a0\ntoken: s3cret: x", "line 2: not valid YAML"),
        ("a: &x [*x]", "refers to the value that contains it"),
        (doubling_aliases(30), "aliases expand to more than 100,000 values"),
        ("[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1), "nested more than 100 levels"),
        ("- " * 5000, "nested more than 100 levels"),
    ],
    ids=lambda value: value[:20],
)
def test_a_flaw_is_placed_but_not_quoted(text, message):
    with pytest.raises(BerthError, match=message) as caught:
        load_documents(text, "f")
    assert "s3cret" not in str(caught.value)
    assert "\n" not in str(caught.value)
