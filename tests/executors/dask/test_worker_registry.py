import dask
import pytest

import grader
from grader.executors.dask.worker_registry import is_exposed
from grader.storage.database import open_database
from tests.support.homework import write_modified_bundle, write_random_class

# Preload scripts that simulate a worker's machine.
WITHOUT_LANDLOCK = "import landlockpy; landlockpy.supported = lambda: False"
WITHOUT_GRADER = "import sys; sys.modules['grader'] = None"
WITH_OLD_NUMPY = """
    import importlib.metadata as metadata
    def get_version(name, original=metadata.version):
        return "1.0" if name == "numpy" else original(name)
    metadata.version = get_version
"""
WITH_GPU = """
    from grader.executors.dask import worker_runtime
    worker_runtime.find_gpus = lambda device, location: () if device == "cpu" else ("no-such-gpu",)
"""


def test_registry_rejects_unsuitable_workers_including_late_ones(
    cluster, markdown_homework, tmp_path
):
    cluster.add_worker("no_landlock", WITHOUT_LANDLOCK)
    cluster.add_worker("no_grader", WITHOUT_GRADER)
    cluster.wait_for_workers("default", "no_landlock", "no_grader")

    def add_late_worker(description, completed, total):
        if (description, completed) == ("grading", 1):
            cluster.add_worker("old_numpy", WITH_OLD_NUMPY)
            cluster.wait_for_workers("default", "no_landlock", "no_grader", "old_numpy")

    submissions = write_random_class(markdown_homework, tmp_path / "class", 8)
    options = {"cluster": cluster.address, "progress": add_late_worker}
    graded = grader.grade(markdown_homework.bundle, submissions, tmp_path / "out", **options)
    assert {grade.status for grade in graded.grades} == {"graded"}
    no_grader, no_landlock, old_numpy = sorted(graded.refusals)
    assert "worker no_grader (tcp://127.0.0.1:" in no_grader
    assert "Install this version of grader" in no_grader
    assert "worker old_numpy " in old_numpy and "numpy is 1.0 there" in old_numpy
    assert "worker no_landlock " in no_landlock and "no Landlock" in no_landlock
    assert not any(map(cluster.list_descendants, ("no_landlock", "no_grader", "old_numpy")))


def test_registry_selects_workers_with_gpus_for_gpu_checks(cluster, markdown_homework, tmp_path):
    def require_gpu(bundle):
        bundle.manifest.questions[0].checks[-1].gpu_only = True

    bundle = write_modified_bundle(markdown_homework, tmp_path / "bundle.zip", require_gpu)

    def grade_solution(**options):
        solution, output = markdown_homework.solution, tmp_path / "out"
        return grader.grade(bundle, solution, output, cluster=cluster.address, **options)

    with pytest.raises(
        grader.GraderError, match=r"(?s)no worker that can.*default.*no CUDA device"
    ):
        grade_solution(device="cuda")
    assert grade_solution().grades[0].pending == 1
    cluster.add_worker("gpu", WITH_GPU)
    cluster.wait_for_workers("default", "gpu")
    assert grade_solution(device="cpu").fresh == 0
    graded = grade_solution()
    assert graded.fresh == 1
    with open_database(tmp_path / "out") as database:
        assert next(database.list_grades()).question_scores[0].results[-1].device == "cuda"
    assert "worker default" in graded.refusals[0]
    cluster.wait_for_cleanup()


def test_is_exposed_allows_only_tls_loopback_or_an_explicit_opt_out():
    safe = "tls://192.0.2.1:1", "tcp://127.0.0.1:1", "tcp://[::1]:1", "tcp://localhost:1"
    exposed = "tcp://192.0.2.1:1", "tcp://0.0.0.0:1", "tcp://node7:1", "ws://node7:1"
    assert tuple(filter(is_exposed, safe + exposed)) == exposed
    with dask.config.set({"distributed.comm.require-encryption": False}):
        assert not any(map(is_exposed, exposed))


@pytest.mark.parametrize(
    ("module", "peer"), [("worker_registry", "worker default"), ("connection", "scheduler")]
)
def test_exposed_peer_never_receives_the_bundle(
    module, peer, cluster, markdown_homework, tmp_path, monkeypatch
):
    monkeypatch.setattr(f"grader.executors.dask.{module}.is_exposed", lambda address: True)
    bundle, solution = markdown_homework.bundle, markdown_homework.solution
    with pytest.raises(grader.GraderError, match=f"Refused the {peer}.* without TLS"):
        grader.grade(bundle, solution, tmp_path, cluster=cluster.address)
    assert not list(cluster.temporary_directory.glob("grader-*"))
