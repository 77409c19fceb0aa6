from grader.executors.dask import resource_transfer
from grader.model.resources import Resource
from grader.resources import cache
from tests.support.files import write_tree


def test_worker_with_its_own_cache_receives_a_resource(cluster, tmp_path, monkeypatch):
    files = {"a/empty": b"", "b": b"12345678", "c": b"123456789"}
    digest = cache.store_files(cache.list_files(write_tree(tmp_path / "source", files)))
    worker_cache = tmp_path / "worker-cache"
    cluster.add_worker("a", f"import os; os.environ['GRADER_CACHE'] = {str(worker_cache)!r}")
    cluster.wait_for_workers("default", "a")
    monkeypatch.setattr(resource_transfer, "BATCH_BYTES", 4)
    workers = cluster.client.scheduler_info(n_workers=-1)["workers"]
    (address,) = [address for address, worker in workers.items() if worker["name"] == "a"]
    resource_transfer.send_resources(cluster.client, address, [Resource(digest, 17, "data", True)])
    assert [path.name for path in worker_cache.iterdir()] == [digest]
    received = cache.list_files(worker_cache / digest / "files")
    assert {name: path.read_bytes() for name, path in received.items()} == files
