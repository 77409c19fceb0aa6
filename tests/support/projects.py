"""A project assignment whose suite uses most of pytest, and helpers to vary it."""

import io
import tarfile
import textwrap
from pathlib import Path

OPERATIONS = "src/calc/operations.py"
STACK = "src/calc/stack.py"
SECRET = "expected-output-7f3a"

PROJECT_SOURCE = {
    "assignment.toml": """
        editable = ["src/calc/**", "tests/adapters.py", "answers.md"]
        hidden = ["tests/hidden/**"]

        [[question]]
        name = "add"
        points = 4
        marker = "addition"

        [[question]]
        name = "stack"
        points = 3
        tests = ["tests/test_stack.py"]

        [[question]]
        name = "report"
        points = 2
        tests = ["tests/hidden/test_report.py"]

        [[question]]
        name = "root"
        tests = ["tests/test_operations.py::test_root_avoids_sqrt"]

        [[question]]
        name = "double"

        [[question]]
        name = "why"
        points = 5
        answer = "answers.md"
    """,
    "pyproject.toml": """
        [project]
        name = "calc-lib"
        version = "2.5"

        [tool.pytest.ini_options]
        addopts = "-x --strict-markers"
        markers = ["addition"]
    """,
    "answers.md": "Why?\n<!-- BEGIN SOLUTION -->\nBecause of carries.\n<!-- END SOLUTION -->\n",
    "helpers.py": "SEPARATOR = ','\n",
    "src/calc/__init__.py": """
        import importlib.metadata

        __version__ = importlib.metadata.version("calc-lib")
    """,
    OPERATIONS: """
        import helpers


        def add(a, b):
            # BEGIN SOLUTION
            return a + b
            # END SOLUTION


        def root(x):
            # BEGIN SOLUTION
            return x**0.5
            # END SOLUTION


        def double(x):
            # BEGIN SOLUTION
            return 2 * x
            # END SOLUTION


        def write_report(source, target):
            # BEGIN SOLUTION
            target.write_text(source.read_text().upper())
            # END SOLUTION
    """,
    STACK: """
        class Stack:
            def __init__(self):
                self.items = []

            def push(self, item):
                ### BEGIN YOUR SOLUTION
                self.items.append(item)
                ### END YOUR SOLUTION

            def pop(self):
                ### BEGIN YOUR SOLUTION
                return self.items.pop()
                ### END YOUR SOLUTION
    """,
    "tests/__init__.py": "",
    "tests/input.txt": "given text",
    "tests/adapters.py": """
        def create_stack():
            from calc.stack import Stack

            return Stack()
    """,
    "tests/conftest.py": """
        import pytest

        from .adapters import create_stack


        @pytest.fixture
        def stack():
            return create_stack()
    """,
    "tests/test_operations.py": """
        import math

        import pytest
        from calc.operations import add, root
        from hypothesis import given, settings, strategies


        @pytest.mark.addition
        @pytest.mark.parametrize(("a", "b", "expected"), [(1, 2, 3), (5, 0, 5)])
        def test_add(a, b, expected):
            assert add(a, b) == expected


        @pytest.mark.addition
        @settings(max_examples=5)
        @given(strategies.integers(10, 99))
        def test_zero_is_neutral(a):
            assert add(a, 0) == a


        @pytest.mark.addition
        @pytest.mark.skip(reason="needs a GPU")
        def test_skipped():
            raise AssertionError


        @pytest.mark.addition
        @pytest.mark.xfail
        def test_expected_failure():
            assert add(0.1, 0.2) == 0.3


        def test_root_avoids_sqrt(monkeypatch):
            monkeypatch.delattr(math, "sqrt")
            assert root(9) == 3
    """,
    "tests/test_stack.py": """
        import unittest

        import pytest
        from calc.stack import Stack


        class TestEmpty:
            def test_pop_raises(self, stack):
                with pytest.raises(IndexError):
                    stack.pop()


        class LoggingStack(Stack):
            def push(self, item):
                super().push(str(item))


        class OrderTests(unittest.TestCase):
            def test_last_in_first_out(self):
                for item in (1, 2):
                    with self.subTest(item=item):
                        stack = LoggingStack()
                        stack.push(0)
                        stack.push(item)
                        self.assertEqual(stack.pop(), str(item))

            test_last_in_first_out.__weight__ = 2  # as gradescope-utils sets it
    """,
    "tests/hidden/__init__.py": "",
    "tests/hidden/expected.txt": f"GIVEN TEXT\n{SECRET}",
    "tests/hidden/test_report.py": f"""
        from pathlib import Path

        import pytest
        from calc.operations import write_report


        @pytest.mark.parametrize("label", ["{SECRET}"])
        def test_report(label, tmp_path):
            write_report(Path(__file__).parents[1] / "input.txt", tmp_path / "report.txt")
            expected = Path("tests/hidden/expected.txt").read_text()
            assert (tmp_path / "report.txt").read_text().split("\\n")[0] == expected.split("\\n")[0]
    """,
    "hidden_checks.py": """
        from grader.checks import check


        @check("double")
        def test_double(student, reference):
            assert student.calc.operations.double(21) == reference.calc.operations.double(21)
    """,
}


def read_tree(directory):
    files = (path for path in Path(directory).rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}


def edit_file(files, path, old, new):
    """Return `files` with one replacement in the file `path`."""
    content = files[path]
    text = content.decode() if isinstance(content, bytes) else textwrap.dedent(content)
    assert old in text
    return files | {path: text.replace(old, new, 1).encode()}


def add_prefix(prefix, files):
    return {f"{prefix}/{path}": content for path, content in files.items()}


def make_tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()
