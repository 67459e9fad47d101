import os
import secrets
from contextlib import nullcontext

import pytest

from e2e.installed import kind
from e2e.installed.sandbox import sandbox_site
from e2e.installed.site import Site
from e2e.installed.workloads import Workloads
from release.helm import NAMESPACE


def _open_site():
    if not (kubeconfig := os.environ.get("BERTH_E2E_KUBECONFIG")):
        return sandbox_site()
    if ":" not in (image := os.environ.get("BERTH_E2E_IMAGE", "")):
        pytest.exit("with BERTH_E2E_KUBECONFIG, set BERTH_E2E_IMAGE to REPOSITORY:TAG", 1)
    return nullcontext(
        Site(kubeconfig, image, kind.rewire if "BERTH_E2E_KIND" in os.environ else None)
    )


@pytest.fixture(scope="package")
def prepared_site():
    with _open_site() as site:
        if site.get("pods", "--all-namespaces", "--selector=app.kubernetes.io/name=berth"):
            pytest.exit("Berth is installed in this cluster, and the tests would disturb it", 1)
        site.kubectl("create", "namespace", NAMESPACE)
        site.kubectl(
            "label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted"
        )
        yield site
        site.kubectl("delete", "namespace", NAMESPACE, "--wait=false")


@pytest.fixture
def site(prepared_site):
    yield prepared_site
    prepared_site.uninstall()
    prepared_site.kubectl("delete", "lease/berth", "--namespace=kube-system", "--ignore-not-found")


@pytest.fixture
def workloads(site):
    namespace = f"berth-e2e-{secrets.token_hex(3)}"
    site.kubectl("create", "namespace", namespace)
    yield Workloads(site, namespace)
    site.kubectl("delete", "namespace", namespace, "--wait=false")
