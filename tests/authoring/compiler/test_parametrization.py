import pytest

import grader
from grader.core import codec
from tests.support.files import write_tree

CHECKS_HEADER = "import pytest\nfrom grader.checks import check\n"


def build_checks(tmp_path, decorators_by_signature):
    """Build a question with one check for each function signature, and return the checks."""
    checks = "".join(
        f'\n@check("q")\n{decorators}\ndef {signature}:\n    assert student.f()\n'
        for signature, decorators in decorators_by_signature.items()
    )
    files = {
        "assignment.md": "```question\nname: q\nwrite: hw.f\n```\n",
        "solutions/hw.py": "def f():\n    return 1\n",
        "hidden_checks.py": CHECKS_HEADER + checks,
        "conftest.py": "raise RuntimeError",
        "pytest.ini": "[pytest]\naddopts = --unknown-option",
    }
    built = grader.build(write_tree(tmp_path / "hw", files), tmp_path / "dist")
    return built.manifest.questions[0].checks


def test_collect_parameters_follows_pytest(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "--unknown-option")
    checks = build_checks(
        tmp_path,
        {
            "test_skip(student, x)": '@pytest.mark.parametrize("x", [1, pytest.param(2, marks=pytest.mark.skip), pytest.param(3, id="c")])',
            "test_keywords(student, x)": '@pytest.mark.parametrize(argnames="x", argvalues=[(1, 2)])',
            "test_stacked(student, x, y, z)": '@pytest.mark.parametrize("x", [1, 2])\n@pytest.mark.parametrize("y, z", [(3, 4), (5, 6)])',
            "has_no_test_prefix(student)": "",
        },
    )
    assert [[list(codec.decode(case).items()) for case in check.cases] for check in checks] == [
        [[("x", 1)], [("x", 3)]],
        [[("x", (1, 2))]],
        [[("y", y), ("z", y + 1), ("x", x)] for y in (3, 5) for x in (1, 2)],
        [[]],
    ]


@pytest.mark.parametrize(
    ("decorators", "message"),
    [
        ('@pytest.mark.skip\n@pytest.mark.parametrize("x", [1])', "cannot be marked `skip`"),
        ('@pytest.mark.parametrize("x", [pytest.param(1, marks=pytest.mark.xfail)])', "cannot be marked `xfail`"),
        ('@pytest.mark.parametrize("x", [1], indirect=True)', "cannot be `indirect`"),
        ('@pytest.mark.parametrize("x", [])', "has no cases"),
        ('@pytest.mark.parametrize("x, y", [(1, 2)])', "cannot collect this check: .*no argument 'y'"),
        ("", "nothing supplies `x`"),
    ],
)  # fmt: skip
def test_collect_parameters_rejects_a_check_at_its_line(tmp_path, decorators, message):
    with pytest.raises(grader.GraderError, match=f"hidden_checks.py, line 4: .*{message}"):
        build_checks(tmp_path, {"test_it(student, x)": decorators})
