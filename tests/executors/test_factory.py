import pytest

import grader
from grader.executors.factory import select_container_engine

DEFAULTS = {"container": False, "sandbox": True, "cluster": None, "device": "auto"}


@pytest.fixture
def install_engine(tmp_path, monkeypatch):
    """Empty the PATH, and return a function that adds a shell script to it."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def write_script(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    return write_script


def test_running_engine_is_selected_only_if_forced_or_without_a_sandbox(
    install_engine, monkeypatch
):
    install_engine("podman", "exit 1")
    install_engine("docker", "exit 0")
    assert select_container_engine(**DEFAULTS) is None
    assert select_container_engine(**DEFAULTS | {"container": True}).name == "docker"
    monkeypatch.setattr("landlockpy.supported", lambda: False)
    assert select_container_engine(**DEFAULTS).name == "docker"
    assert select_container_engine(**DEFAULTS | {"sandbox": False}) is None


def test_grading_stops_without_a_sandbox_or_a_running_engine(
    markdown_homework, tmp_path, install_engine, monkeypatch
):
    install_engine("docker", "echo no daemon >&2; exit 1")
    monkeypatch.setattr("landlockpy.supported", lambda: False)
    with pytest.raises(grader.GraderError, match=r"(?s)no Landlock.*--no-sandbox.*no daemon"):
        grader.grade(markdown_homework.bundle, markdown_homework.solution, tmp_path / "out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Neither Podman nor Docker"),
        ({"sandbox": False}, "cannot be combined"),
        ({"cluster": "scheduler"}, "cannot be combined"),
        ({"device": "cuda"}, "no GPU"),
    ],
)
def test_container_option_is_rejected_with_its_cause(install_engine, options, message):
    with pytest.raises(grader.GraderError, match=message):
        select_container_engine(**DEFAULTS | {"container": True} | options)
