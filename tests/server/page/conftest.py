import pytest

from tests.builders import pod
from tests.support.ui import serving, write_list
from tests.support.ui_picture import sample_cluster


@pytest.fixture(scope="module")
def sample_file(tmp_path_factory):
    """The picture's cluster, with a pod that fits and one that can preempt."""
    theirs = {"schedulerName": "default-scheduler"}
    more = [pod("small", "100m", **theirs), pod("urgent", "12", priority=1000, **theirs)]
    return write_list(tmp_path_factory.mktemp("ui") / "cluster.json", [*sample_cluster(), *more])


@pytest.fixture(scope="module")
def ui(sample_file):
    with serving("--from", sample_file) as ui:
        yield ui
