import contextlib

import pytest

from tests.support.cluster import Cluster


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        cluster.add_worker("default")
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    """A cluster with one worker, "default". Workers that the test adds are killed after it."""
    shared_cluster.wait_for_workers("default")
    yield shared_cluster
    for name in set(shared_cluster.processes) - {"scheduler", "default"}:
        shared_cluster.kill_process(name)
