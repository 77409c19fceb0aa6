import sys

from grader.executors.container.image import _build_context_files, read_software
from grader.gradescope.software import parse_name
from tests.support.files import make_zip, write_tree


def test_read_software_takes_the_versions_of_the_bundle(tmp_path):
    files = {
        "manifest.json": "{}",
        "requirements.txt": "numpy==1.26.4\n",
        "environment/constraints.txt": "traitlets==5.14.3\n",
        "environment/python-version.txt": "3.13\n",
    }
    software = read_software(write_tree(tmp_path, files))
    assert [line for line in software.requirements if "numpy" in line] == ["numpy==1.26.4"]
    assert (software.constraints, software.python_version) == (["traitlets==5.14.3"], "3.13")


def test_read_software_takes_the_pip_requirements_of_an_otter_zip(tmp_path):
    environment = "dependencies:\n- python=3.9\n- pip:\n  - otter-grader==5.0.0\n  - sympy\n"
    write_tree(tmp_path, {"otter.zip": make_zip({"environment.yml": environment})})
    software = read_software(tmp_path / "otter.zip")
    names = set(map(parse_name, software.requirements))
    assert {"sympy", "scipy", "msgspec"} <= names
    assert "otter-grader" not in names
    assert software.python_version == f"{sys.version_info.major}.{sys.version_info.minor}"


def test_image_has_no_solution_and_no_hidden_check(example):
    files = _build_context_files(read_software(example.bundle))
    assert "engine/grader/judge/judge.py" in files
    assert [name for name, content in files.items() if b"def moving_average" in content] == []
    assert [name for name in files if "hidden_checks" in name] == []
