"""Grade with Otter autograder zips, and compare our scores with those of the installed Otter."""

import json
import random
import shutil
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_raw_cell

import grader
from grader.importers.otter_zip import add_class_imports, load_bundle
from grader.model.submission import SubmissionSource
from tests.support.files import write_tree
from tests.support.masters import (
    add_test_config,
    make_executed_cell,
    make_question,
    write_master,
)
from tests.support.peers import read_question_scores, run_python
from tests.support.submissions import NotebookEditor, write_submissions

OTTER_GRADING_SCRIPT = """
import json, sys
from otter.api import grade_submission
results = [grade_submission(path, sys.argv[1], quiet=True).results for path in sys.argv[2:]]
print(json.dumps([{name: file.score for name, file in result.items()} for result in results]))
"""
QUESTION_COUNT = 12


def write_random_master(path, rng, ok_format):
    """Each question asks for the identity function, and each test passes it one argument."""
    cells = [
        new_raw_cell(f"# ASSIGNMENT CONFIG\nexport_cell: false\ntests:\n  ok_format: {ok_format}")
    ]
    for n in range(QUESTION_COUNT):
        count = rng.randint(1, 4)
        points = [
            "",
            "points: 7",
            f"points: {rng.sample(range(1, 9), count)}",
            "points: {each: 2}",
        ][n % 4]
        tests = []
        for k in range(count):
            test_points = rng.choice(["null", "null", 0.5, 1]) if n % 4 != 2 else "null"
            config = f"hidden: {rng.random() < 0.5}\npoints: {test_points}"
            if ok_format:
                tests.append(
                    make_executed_cell(add_test_config(config, f"x = f{n}({k})\nx + 1"), str(k + 1))
                )
            else:
                tests.append(
                    add_test_config(config, f"def test_{k}(f{n}):\n    assert f{n}({k}) == {k}")
                )
        config = f"{points}\nall_or_nothing: {rng.random() < 0.3}"
        cells += make_question(
            f"q{n}", f"def f{n}(x):\n    return x  # SOLUTION", *tests, config=config
        )
    return write_master(path, cells)


def answer_randomly(handout, rng):
    notebook = NotebookEditor(handout)
    for n in range(QUESTION_COUNT):
        notebook.write(
            f"def f{n}(",
            f"def f{n}(x):\n    return x if x not in {rng.sample(range(6), 2)} else -1",
        )
    return notebook


def write_otter_zip(path, tests, requirements="", **config):
    files = {"run_otter.py": "", "otter_config.json": json.dumps(config), "files/data.txt": "5"}
    files |= {"environment.yml": f"dependencies:\n  - pip:\n      - {requirements}"}
    files |= {f"tests/{name}.py": source for name, source in tests.items()}
    return shutil.make_archive(path, "zip", write_tree(path, files))


def format_ok_test(name, *cases):
    return f"OK_FORMAT = True\ntest = { {'name': name, 'points': 1, 'suites': [{'cases': [{'code': c} for c in cases]}]} }"


@pytest.mark.parametrize("ok_format", [True, False])
def test_scores_from_zip_and_master_equal_otters(tmp_path, ok_format):
    rng = random.Random(ok_format)
    master = write_random_master(tmp_path / "hw.ipynb", rng, ok_format)
    run_python(
        "-m", "otter", "assign", "hw.ipynb", "otter", "--no-run-tests", "--no-pdfs", cwd=tmp_path
    )
    (archive,) = (tmp_path / "otter/autograder").glob("*.zip")
    paths = [
        answer_randomly(tmp_path / "otter/student/hw.ipynb", rng).save(
            tmp_path / f"class/{n}.ipynb"
        )
        for n in "ab"
    ]
    expected_scores = json.loads(
        run_python("-c", OTTER_GRADING_SCRIPT, archive, *paths, cwd=tmp_path).splitlines()[-1]
    )
    assert len({score for scores in expected_scores for score in scores.values()}) > 4

    for name, bundle in (
        ("zip", archive),
        ("ours", grader.build(master, tmp_path / "dist").bundle),
    ):
        grader.grade(bundle, tmp_path / "class", tmp_path / name)
        assert read_question_scores(tmp_path / name) == [
            pytest.approx(scores, abs=1e-4) for scores in expected_scores
        ]


def test_otter_zip_grades_an_exported_submission(tmp_path):
    tests = {
        "shown": format_ok_test(
            "shown",
            ">>> import numpy as np\n>>> np.float64(f(2)) == 4\nTrue\n>>> for i in (1, 2): f(i)\n2\n4",
        ),
        "raises": format_ok_test(
            "raises",
            ">>> f(None)  # doctest: +ELLIPSIS\nTraceback (most recent call last):\nTypeError: ...",
        ),
        "seeded": format_ok_test(
            "seeded", ">>> round(draw, 4), round(np.random.rand(), 4)\n(0.3745, 0.3745)"
        ),
        "imported_test": format_ok_test("imported_test", ">>> max\n5"),
        "own_sum": format_ok_test("own_sum", ">>> sum(1, 2) == min(3, 4)\nTrue"),
        "helper": "from otter.test_files import test_case\nimport math\nOK_FORMAT = False\nname = 'helper'\n"
        "def near(a, b):\n    return math.isclose(a, b)\n@test_case(points=2)\ndef test_it(f, name):\n"
        "    assert near(f(1), 2) and name == 'mine'",
    }
    archive = write_otter_zip(tmp_path / "hw", tests, seed=42)
    cells = [
        new_code_cell("import otter\ngrader = otter.Notebook('hw.ipynb')\nimport numpy as np"),
        new_code_cell(
            "def f(x):\n    print('debug')\n    return 2 * x\nname = 'mine'\nsum, min = lambda a, b: a + b, 0"
        ),
        new_code_cell(
            "draw = np.random.rand()\nmax = int(open('data.txt').read())",
            metadata={"otter": {"tests": ["imported_test"]}},
        ),
        new_code_cell("max = 0\ngrader.export()"),
        new_code_cell("f = None; del f", metadata={"tags": ["otter_ignore"]}),
    ]
    log = f"cos\nmkdir\n(V{tmp_path}/unpickled\ntR.".encode()
    files = {"hw.ipynb": write_master(tmp_path / "hw.ipynb", cells).read_bytes(), ".OTTER_LOG": log}
    submission = shutil.make_archive(tmp_path / "a", "zip", write_tree(tmp_path / "export", files))
    (grade,) = grader.grade(archive, submission, tmp_path / "out").grades
    assert {score.question: score.earned for score in grade.question_scores} == {
        "imported_test": 1,
        "helper": 2,
        "own_sum": 1,
        "raises": 1,
        "seeded": 1,
        "shown": 1,
    }
    assert not (tmp_path / "unpickled").exists()


def test_missing_package_is_reported_before_grading(tmp_path):
    archive = write_otter_zip(
        tmp_path / "hw", {"q": format_ok_test("q", ">>> x\n1")}, "course-tools==1.0"
    )
    notebook = write_master(
        tmp_path / "a.ipynb", new_code_cell("from course_tools import one\nx = one")
    )
    with pytest.raises(grader.GraderError, match=r"imports course_tools\. Install"):
        grader.grade(archive, notebook, tmp_path / "out")


def test_r_master_and_r_zip_are_rejected(tmp_path):
    master = write_master(tmp_path / "hw.ipynb", make_question("q", "x <- 1 # SOLUTION"))
    notebook = NotebookEditor(master).edit(
        lambda w: w.notebook["metadata"].update(
            kernelspec={"name": "ir", "display_name": "R", "language": "R"}
        )
    )
    with pytest.raises(grader.GraderError, match="written in R"):
        grader.build(notebook.save(master), tmp_path / "dist")
    with pytest.raises(grader.GraderError, match="in R"):
        grader.grade(write_otter_zip(tmp_path / "r", {}, lang="r"), master, tmp_path / "out")


@pytest.mark.parametrize(
    ("imports", "submission_count", "modules"),
    [
        ("import scipy.stats", 1, ["scipy"]),
        ("import scipy.stats", 2, ["scipy.stats"]),
        ("import numpy.f2py.__main__", 1, ["numpy"]),
        ("import numpy.f2py.__main__\nimport scipy.conftest", 2, ["numpy", "scipy"]),
        ("import antigravity", 2, []),
    ],
)
def test_add_class_imports_preloads_only_shared_public_submodules(
    tmp_path, imports, submission_count, modules
):
    bundle, _ = load_bundle(
        Path(write_otter_zip(tmp_path / "hw", {"q": format_ok_test("q", ">>> x\n1")}))
    )
    path = write_master(tmp_path / "a.ipynb", new_code_cell(f"{imports}\nx = 1"))
    add_class_imports(bundle, [SubmissionSource(str(n), [path]) for n in range(submission_count)])
    assert bundle.manifest.modules == modules


def test_test_function_gets_the_mutations_of_its_file(tmp_path):
    test_file = """
        from otter.test_files import test_case
        OK_FORMAT = False
        name = "q"
        CASES = []
        CASES.append(2)
        @test_case(points=1)
        def test_all(f):
            assert all(f(x) == x for x in CASES)
    """
    submissions = {"correct": {"hw.py": "f = abs"}, "wrong": {"hw.py": "f = str"}}
    archive = write_otter_zip(tmp_path / "hw", {"q": test_file})
    graded = grader.grade(
        archive, write_submissions(tmp_path / "class", submissions), tmp_path / "out"
    )
    assert [grade.total for grade in graded.grades] == [1, 0]


def test_test_gets_the_updates_that_an_earlier_question_makes_in_place(tmp_path):
    tests = {
        "q1": format_ok_test("q1", ">>> stack.append(2)"),
        "q2": format_ok_test("q2", ">>> stack\n[1, 2]"),
    }
    submissions = {"correct": {"hw.py": "stack = [1]"}, "wrong": {"hw.py": "stack = [1, 2]"}}
    archive = write_otter_zip(tmp_path / "hw", tests)
    graded = grader.grade(
        archive, write_submissions(tmp_path / "class", submissions), tmp_path / "out", jobs=1
    )
    assert [[s.earned for s in g.question_scores] for g in graded.grades] == [[1, 1], [1, 0]]
