"""Every shell block of the README and the docs, but for those in tests/docs/not_run.py."""

import json
import time

import numpy as np
import pytest
import yaml

from e2e.docs.reader import new_reader, run, runnable
from e2e.docs.settings import SETTINGS, Setting
from e2e.support.prometheus import container_series, run_prometheus
from tests.docs.manual import PAGES, ROOT, blocks, is_object

pytestmark = pytest.mark.newest

FEDERATION = "docs/federation.md"


@pytest.fixture(scope="module")
def prometheus():
    """Two days of a pod of examples/web.yaml."""
    times = np.arange(time.time() - 2 * 86_400, time.time(), 120)
    pod = ("web-7d9fb-bbbbb", "web", times, 0.25, 2**27)
    history = [*container_series("default", *pod), *container_series("shop", *pod)]
    with run_prometheus(history=history) as query:
        yield query.url


def test_federation(tmp_path):
    """It starts a sandbox of another shape."""
    with new_reader(tmp_path) as reader:
        reader.follow(FEDERATION, SETTINGS[FEDERATION])


@pytest.fixture(scope="module")
def reader(tmp_path_factory, prometheus):
    with new_reader(tmp_path_factory.mktemp("reader"), prometheus) as reader:
        with reader.terminal("first") as terminal:
            run(terminal, 'eval "$(berth sandbox up)"')
            run(terminal, "kubectl create namespace shop")
            run(terminal, "kubectl get serviceaccount default -n shop")
        yield reader


@pytest.mark.parametrize("page", [p for p in PAGES if p != FEDERATION and runnable(p)])
def test_a_page(reader, page):
    reader.follow(page, SETTINGS.get(page, Setting()))


def test_the_api_server_takes_every_sample_and_example(reader, tmp_path):
    texts = [block.text for page in PAGES for block in blocks(page, "yaml")]
    texts += [each.read_text() for each in ROOT.glob("examples/**/*.yaml")]
    objects = [each for text in texts for each in yaml.safe_load_all(text) if is_object(each)]
    (file := tmp_path / "objects.json").write_text("\n".join(map(json.dumps, objects)))
    with reader.terminal("samples", in_sandbox=True) as terminal:
        run(terminal, "kubectl apply -f manifests/crds")
        run(terminal, "kubectl wait --for=condition=Established crds --all")
        run(terminal, f"kubectl apply --dry-run=server --validate=strict -f {file}")


def test_a_page_that_is_wrong_fails(reader):
    with pytest.raises(AssertionError, match="should show"):
        reader.follow("docs/expressions.md", Setting(shows={"berth config": "Invalid"}))
    for wrong in ("berth config check absent.yaml", "false; true", "false | cat", "absent"):
        with reader.terminal("wrong") as terminal, pytest.raises(AssertionError):
            run(terminal, wrong)
