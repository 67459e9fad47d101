import pytest

from scheduler.adapters.usage.choosing import read_usage_settings
from scheduler.adapters.usage.queries import Queries
from scheduler.model.errors import BerthError

URL = "url: https://localhost\n"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" HTTP://Localhost:9090/ ", "http://localhost:9090/"),
        ("http://localhost/a/b/", "http://localhost/a/b"),
        ("http://localhost/prometheus/api/v1/query", "http://localhost/prometheus"),
    ],
)
def test_a_url_is_taken_as_people_type_it(typed, meant):
    assert str(read_usage_settings(typed, None).prometheus.url).rstrip("/") == meant.rstrip("/")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("", "http or https URL"),
        ("localhost:9090", "http or https URL"),
        ("http://me:hunter2@localhost", "use basicAuth"),
        ("http://me:hunter2/x@localhost", "use basicAuth"),
        ("http://localhost/?token=hunter2", "must end before"),
        ("http://local host", "a space"),
        ("http://localhost/" + "a" * 8000, "limit of 8,000"),
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(url, message):
    with pytest.raises(BerthError, match=message) as caught:
        read_usage_settings(url, None)
    assert "hunter2" not in str(caught.value)


def test_the_flag_wins_and_other_queries_keep_their_defaults(tmp_path):
    (file := tmp_path / "p.json").write_text('{"url": "http://a", "queries": {"nodeCpu": "up"}}')
    settings = read_usage_settings("http://localhost", file).prometheus
    assert (settings.url.host, settings.queries) == ("localhost", Queries(node_cpu="up"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no url"),
        ("- a", "one mapping"),
        (URL + "---\n" + URL, "one mapping"),
        (URL + "bearer_token_file: t", "did you mean bearerTokenFile"),
        (URL + "bearerToken: hunter2", "unknown field"),
        (URL + "queries: {nodeCPU: up}", "did you mean nodeCpu"),
        (URL + "queries: {nodeCpu: 'up[$__interval]'}", r"nodeCpu: has \$__interval"),
        (URL + "queries: {nodeCpu: max\u00a0(up)}", r"invisible character U\+00A0"),
        (URL + "queries: {containerCpu: up}", r"containerCpu: must have \$namespace"),
        (URL + """queries: {containerCpu: 'up{n="$namespace"}'}""", "only as in"),
        (URL + """queries: {containerMemory: 'up{n=~"$namespace"}'}""", "max_over_time"),
        (URL + f"queries: {{nodeCpu: {'a' * 4001}}}", "limit of 4,000"),
        (URL + "basicAuth: me:hunter2", "basicAuth: must be a mapping"),
        (URL + "headers: 'Authorization: hunter2'", "headers: must be a mapping"),
        (URL + 'headers: {X-Key: "hunter2\\nB: c"}', "one line"),
        (URL + "headers: {'X-Key: hunter2': a}", "like X-Scope-OrgID"),
        (URL + "headers: {a: b, A: c}", "twice"),
        (URL + "headers: {Content-Length: '0'}", "set by Berth"),
        (URL + "bearerTokenFile: t\nheaders: {authorization: hunter2}", "contradicts"),
        (URL + "bearerTokenFile: missing", "missing does not exist"),
        (URL + "bearerTokenFile: eyJhunter2", "must be a path"),
        (URL + "basicAuth: {username: me}", "passwordFile: is required"),
        (URL + "tlsConfig: {certFile: c}", "both certFile and keyFile"),
        (URL + "tlsConfig: {caFile: p.yaml}", "not PEM"),
        ("url: http://localhost\ntlsConfig: {caFile: c}", "https://"),
    ],
    ids=lambda value: value.removeprefix(URL)[:40],
)
def test_a_mistake_is_named_and_no_secret_is(tmp_path, text, message):
    (file := tmp_path / "p.yaml").write_text(text)
    with pytest.raises(BerthError, match=message) as caught:
        read_usage_settings(None, file)
    assert "hunter2" not in str(caught.value)
