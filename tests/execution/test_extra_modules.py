import os

import pytest

import grader
from grader.execution.extra_modules import find_extra_modules
from tests.support.causes import read_verdicts
from tests.support.files import write_tree
from tests.support.homework import write_markdown_homework
from tests.support.submissions import NotebookEditor, write_submissions

LIBRARY = {
    "single.py": "",
    "package/__init__.py": "",
    "package/lazy.py": "",
    "package/hw1/hidden_checks.py": "",
    "package/solutions/hw1.py": "",
    "notes.txt": "",
}


def extend_python_path(monkeypatch, *directories):
    entries = [*map(str, directories), os.environ.get("PYTHONPATH", "")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(entries))


def test_grade_provides_modules_on_the_python_path(markdown_homework, tmp_path, monkeypatch):
    library = write_tree(tmp_path / "library", LIBRARY)
    statements = {
        "imports": "import single, package.lazy",
        "imports_with_aliases": "import package.lazy; open('/tmp/log', 'w')",
        "imports_in_child": "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import single'], check=True)",
        "reads_other_file": f"open(bytes.fromhex('{bytes(library).hex()}') + b'/notes.txt')",
        "reads_checks": "import package; open(package.__path__[0] + '/hw1/hidden_checks.py')",
        "reads_solution": "import package; open(package.__path__[0] + '/solutions/hw1.py')",
    }  # fmt: skip
    notebooks = {
        name: NotebookEditor(markdown_homework.solution).inside("hits", statement)
        for name, statement in statements.items()
    }
    arguments = (
        markdown_homework.bundle,
        write_submissions(tmp_path / "class", notebooks),
        tmp_path / "out",
    )
    grader.grade(*arguments)
    assert read_verdicts(tmp_path / "out")["imports"] == {"hits": "missing-package:single"}
    extend_python_path(monkeypatch, library)
    grader.grade(*arguments)
    failing = {student for student, verdicts in read_verdicts(tmp_path / "out").items() if verdicts}
    assert failing == {"reads_other_file", "reads_checks", "reads_solution"}


def test_grade_provides_a_required_package_beside_the_course(tmp_path, monkeypatch):
    source = write_markdown_homework(write_tree(tmp_path, LIBRARY))
    path = source / "assignment.md"
    path.write_text(path.read_text().replace("import numpy", "import package\nimport numpy", 1))
    extend_python_path(monkeypatch, tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    built = grader.build(source, tmp_path / "dist")
    notebooks = {
        name: NotebookEditor(built.solution).inside("hits", f"import {name}")
        for name in ("package.lazy", "hw.hidden_checks")
    }
    graded = grader.grade(
        built.bundle, write_submissions(tmp_path / "class", notebooks), tmp_path / "out"
    )
    assert {g.student: g.total for g in graded.grades} == {"package.lazy": 3, "hw.hidden_checks": 2}


@pytest.mark.parametrize(
    "name", ["solutions/a.py", "hw1_solution.py", "hw1.ipynb", "assignment.md", "out/a"]
)
def test_find_extra_modules_skips_a_directory_with_course_material(tmp_path, monkeypatch, name):
    monkeypatch.setenv("PYTHONPATH", str(write_tree(tmp_path, {"single.py": ""})))
    assert find_extra_modules([], []) == [tmp_path / "single.py"]
    write_tree(tmp_path, {name: ""})
    assert find_extra_modules([], [path for path in [tmp_path / "out"] if path.exists()]) == []
