"""Run checks against source code in this process, through the same RPC layer as in the judge."""

import linecache
import textwrap

from grader.checks.model import Check, CheckKind
from grader.checks.runner import CheckRun
from grader.core import codec
from grader.rpc.local import LocalRpcClient
from grader.rpc.proxies import Namespace


def create_client(source):
    """Execute `source` after one line of imports, and return a client of its namespace."""
    source = "import numpy as np, torch\n" + textwrap.dedent(source)
    linecache.cache["<cell>"] = 0, None, source.splitlines(True), "<cell>"
    namespace = {}
    exec(compile(source, "<cell>", "exec"), namespace)
    return LocalRpcClient(namespace)


def create_student(source):
    """Return the `student` fixture for a notebook that consists of `source`."""
    return Namespace(create_client(source))


def run_check(function, student_source, reference_source="", cases=({},), forbidden=(), **fields):
    """Return the result of `function` as a public check of 1 point with these `Check` fields."""
    check = Check(
        name="c",
        title="Title",
        kind=CheckKind.FUNCTION,
        hidden=False,
        cases=[codec.encode(case) for case in cases],
        points=1,
        fixtures=["student", "reference"] if reference_source else ["student"],
        **fields,
    )
    reference = create_client(reference_source)
    student = create_client(student_source)  # last, so that `linecache` holds the student's lines
    return CheckRun(check, function, student, reference, 0, list(forbidden)).run()
