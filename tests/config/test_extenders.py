import base64
import json

import pytest

from scheduler.config.describe import describe
from scheduler.config.extenders import MAX_EXTENDERS
from scheduler.config.extending import extender_settings
from scheduler.config.load import load_config
from scheduler.model.errors import BerthError
from tests.config_text import HEADER, args

PEM = "-----BEGIN EC PRIVATE KEY-----\nsecret\n-----END EC PRIVATE KEY-----\n"
KEY = base64.b64encode(PEM.encode()).decode()
URL = "https://me:secret@host/path/"
CALLED = f"urlPrefix: '{URL}', filterVerb: filter"


def load(*extenders, rest=""):
    listed = ", ".join(f"{{{text}}}" for text in extenders)
    return load_config(f"{HEADER}extenders: [{listed}]\n{rest}")


def test_what_is_shown_has_the_defaults_and_no_secret():
    config = load(f"{CALLED}, tlsConfig: {{certFile: /a.crt, keyFile: /a.key, keyData: {KEY}}}")
    assert describe(config)["extenders"] == [
        {
            "urlPrefix": "https://host/path",
            "filterVerb": "filter",
            "tlsConfig": {"insecure": False, "certFile": "/a.crt", "keyData": "(not shown)"},
            "httpTimeout": "5s",
            "nodeCacheCapable": False,
            "ignorable": False,
        }
    ]
    assert "secret" not in repr(config.settings.extenders)


@pytest.mark.parametrize(
    ("extenders", "message"),
    [
        (["urlPrefix: 'me:secret@host', bindVerb: b"], "extenders[0].urlPrefix: must be a URL"),
        (["urlPrefix: 'http://me:secret/@host', bindVerb: b"], "urlPrefix: must be a URL"),
        ([f"urlPrefix:{URL}"], "'urlPrefix:https://...@host/path/': unknown field"),
        ([f"{CALLED}, enableHttps: true"], "did you mean enableHTTPS?"),
        ([f"{CALLED}, prioritizeVerb: p"], "weight: must be at least 1 with a prioritizeVerb"),
        ([f"{CALLED}, httpTimeout: 30000000000"], "httpTimeout: must be a duration with its unit"),
        ([f"{CALLED}, bindVerb: b"] * 2, "[1].bindVerb: only one extender may bind"),
        (["managedResources: [{name: cpu}]"], "'cpu' is not an extended resource"),
        (["managedResources: [{name: a.io/b}]"] * 2, "a.io/b is already managed by extenders[0]"),
        (["tlsConfig: {insecure: true, caFile: a}"], "insecure: contradicts caFile"),
        ([f"tlsConfig: {{keyData: {json.dumps(PEM)}}}"], "keyData: must be PEM text in base64"),
        ([f"tlsConfig: {{keyFile: {KEY}}}"], "keyFile: must be a path, not the file's content"),
        ([f"tlsConfig: keyData:{KEY}"], "must be a mapping, not the text 'keyData:...'"),
        ([CALLED] * (MAX_EXTENDERS + 1), f"extenders: more than the limit of {MAX_EXTENDERS}"),
    ],
)
def test_a_mistake_is_named_without_its_secret(extenders, message):
    with pytest.raises(BerthError) as caught:
        load(*extenders)
    assert message in str(caught.value)
    assert "secret" not in str(caught.value)
    assert KEY[:20] not in str(caught.value)


@pytest.mark.parametrize(
    ("extender", "notices"),
    [
        (f"{CALLED}, enableHTTPS: true", ["certificate is not verified"]),
        (f"{CALLED}, enableHTTPS: true, tlsConfig: {{caFile: a}}", []),
        (f"{CALLED}, enableHTTPS: true, tlsConfig: {{insecure: true}}", []),
        (f"{CALLED}, tlsConfig: {{certFile: a}}", ["no client certificate is sent"]),
        ("urlPrefix: 'http://host', enableHTTPS: true", ["TLS is not used"]),
    ],
)
def test_tls_that_is_weaker_than_it_looks_gets_a_notice(extender, notices):
    assert all(text in got for text, got in zip(notices, load(extender).notices, strict=True))


def test_resources_that_the_scheduler_ignores_replace_those_of_the_args():
    managing = "managedResources: [{name: a.io/x, ignoredByScheduler: true}, {name: a.io/y}]"
    config = load(managing, rest=args("NodeResourcesFit", "ignoredResources: [a.io/own]"))
    [fit] = [each for each in config.settings.plugins() if each.name == "NodeResourcesFit"]
    assert fit.ignored_resources == ("a.io/x",)
    [notice] = config.notices
    assert "a.io/own must fit" in notice


def test_berth_as_an_extender_calls_no_other():
    with pytest.raises(BerthError, match="move `extenders` to kube-scheduler's configuration"):
        extender_settings(load(CALLED))
