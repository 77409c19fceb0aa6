import contextlib
import socket
import subprocess
import sys

import dask
import pytest
import yaml

import grader
from tests.support.cluster import Cluster
from tests.support.files import list_code_blocks, read_grade_rows, write_tree
from tests.support.runs import make_grade_command


def test_connection_uses_the_tls_setup_of_the_manual(markdown_homework, tmp_path, monkeypatch):
    blocks = [text for _, text in list_code_blocks("docs/cluster.md")]
    subprocess.run(next(b for b in blocks if "openssl" in b).split(), cwd=tmp_path, check=True)
    config = next(b for b in blocks if "ca-file" in b).replace("/path/to", str(tmp_path))
    write_tree(tmp_path, {"tls.yaml": config})
    monkeypatch.setenv("DASK_CONFIG", str(tmp_path / "tls.yaml"))
    with dask.config.set(dask.config.merge(dask.config.config, yaml.safe_load(config))):
        cluster = Cluster(tmp_path, "tls")
    with contextlib.closing(cluster):
        cluster.add_worker("secure")
        arguments = markdown_homework.solution, tmp_path / "out", "--cluster", cluster.address
        subprocess.run(make_grade_command(markdown_homework, *arguments), check=True)
    assert cluster.address.startswith("tls://")
    assert read_grade_rows(tmp_path / "out")["solution"]["total"] == "3"


def test_connection_explains_a_bad_address_or_missing_dask(
    markdown_homework, tmp_path, monkeypatch
):
    def grade_on_cluster(address):
        bundle, solution = markdown_homework.bundle, markdown_homework.solution
        grader.grade(bundle, solution, tmp_path, cluster=address)

    short_timeout = {"distributed.comm.timeouts.connect": "0.2s"}
    with socket.socket() as non_listening_socket, dask.config.set(short_timeout):
        non_listening_socket.bind(("127.0.0.1", 0))
        with pytest.raises(grader.GraderError, match="Cannot reach a Dask scheduler"):
            grade_on_cluster(f"tcp://127.0.0.1:{non_listening_socket.getsockname()[1]}")
    with pytest.raises(grader.GraderError, match="address is like"):
        grade_on_cluster("")
    for module in ("executor", "connection"):
        monkeypatch.delitem(sys.modules, f"grader.executors.dask.{module}")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(grader.GraderError, match=r'pip install "\.\[cluster\]"'):
        grade_on_cluster("")
