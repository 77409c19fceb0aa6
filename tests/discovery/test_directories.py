import json

import pytest

import grader
from grader.discovery.downloads import open_class
from tests.support.files import make_zip, write_tree
from tests.support.lms import read_class, write_file

NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": "import tools"}]})


@pytest.mark.parametrize(
    ("files", "input_paths", "expected"),
    [
        (
            ["c/a.ipynb", "c/b.py", "c/d.zip", "c/e.pdf", "c/.DS_Store", "c/data.csv"],
            ["c"],
            "a b d e",
        ),
        (["c/a.ipynb", "c/a.pdf", "c/hw.ipynb"], ["c"], "a hw"),
        (["c/a.ipynb"], ["c"], "a"),
        (["c/j.doe", "c/j.roe.ipynb.txt"], ["c"], "j.doe j.roe"),
        (["c/hw.ipynb", "c/hw (1).ipynb"], ["c"], "hw hw (1)"),
        (["c/cs_7_1001_hw.ipynb", "c/cs_7_1002_hw.ipynb"], ["c"], "cs_7_1001_hw cs_7_1002_hw"),
        (
            [
                "c/sectionA/a.ipynb",
                "c/sectionA/b.ipynb",
                "c/Section 2/d/hw.ipynb",
                "c/Section 2/e/hw.ipynb",
            ],
            ["c"],
            "a b d e",
        ),
        (["c/a/one.ipynb", "c/a/two.ipynb", "c/b/hw.ipynb"], ["c"], "a b"),
        (["c/a/hw.ipynb", "c/b/deep/x.ipynb", "c/__MACOSX/x"], ["c"], "a b"),
        (["c/a/hw.ipynb", "c/a/tools.py"], ["c/a"], "a"),
        (["late/a/hw.ipynb"], ["late/a/hw.ipynb"], "a"),
        (["c/a/hw.ipynb", "c/b/mine.ipynb"], ["c/a", "c/b"], "a b"),
        (["c/a/hw.ipynb", "c/b/hw.ipynb"], ["c/a/hw.ipynb", "c/b/hw.ipynb"], "a b"),
        (["x/a.ipynb", "x/b.ipynb", "y/a.ipynb", "y/d.ipynb"], ["x", "y"], "b d x/a y/a"),
        (["c/a.ipynb", "c/b.ipynb", "late/lee.ipynb"], ["c", "late"], "a b lee"),
        (["c/a/hw.ipynb", "c/b/hw.ipynb", "late/lee.ipynb"], ["c", "late"], "a b lee"),
        (["c/a.ipynb", "c/b.ipynb", "retards/lee.ipynb"], ["c", "retards"], "a b lee"),
        (["c/a.ipynb", "c/b.ipynb", "lee/solution.ipynb"], ["c", "lee"], "a b lee"),
        (["c/a.ipynb", "c/late/lee.ipynb", "d/b.ipynb", "d/e.ipynb"], ["c", "d"], "a b e lee"),
        (["c/a/ridge.ipynb", "c/early/ridge.ipynb"], ["c"], "a early"),
        (["c/lee.ipynb", "c/late/lee.ipynb"], ["c"], "c/lee late/lee"),
        (["c/a.ipynb", "c/section 2/late/lee/hw.ipynb"], ["c"], "a lee"),
        (["c/a/hw.ipynb", "c/b/late/answers_b.ipynb"], ["c"], "a b"),
        (["c/a/hw.ipynb", "c/b/resubmission/p.ipynb", "c/b/resubmission/q.ipynb"], ["c"], "a b"),
    ],
)
def test_open_class_names_students_after_their_paths(tmp_path, files, input_paths, expected):
    write_tree(tmp_path, dict.fromkeys(files, NOTEBOOK))
    with open_class([tmp_path / path for path in input_paths], "hw", []) as sources:
        assert " ".join(source.student for source in sources) == expected


@pytest.mark.parametrize(
    ("name", "notebooks", "expected"),
    [
        ("class", "ab", "a b"),
        ("all", "abcd", "a b c d"),
        ("mine", "ab", "mine"),
        ("mine", ["hw", "Untitled1", "scratch", "lecture"], "mine"),
    ],
)
def test_open_class_distinguishes_a_class_zip_from_a_students_zip(
    tmp_path, name, notebooks, expected
):
    (tmp_path / f"{name}.zip").write_bytes(make_zip({f"{n}.ipynb": NOTEBOOK for n in notebooks}))
    with open_class([tmp_path / f"{name}.zip"], "hw", []) as sources:
        assert " ".join(source.student for source in sources) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *(
            (f"{directory}/lee.ipynb", "lee")
            for directory in ("late", "Late Submissions", "hw_late", "2 days late", "on-time", "sectionB", "batch_2", "extensions", "re-submitted", "emailed")
        ),
        ("late/lee.py", "lee"),
        ("late/lee/hw.ipynb", "lee"),
        ("late/hw.ipynb", "late"),
        ("late/hw_final.ipynb", "late"),
        *((f"{student}/ridge.ipynb", student) for student in ("lee_late", "classen", "group 3", "student_1", "submission_7")),
    ],
)  # fmt: skip
def test_open_class_distinguishes_a_batch_from_a_students_directory(tmp_path, path, expected):
    others = {f"z{number}.ipynb": NOTEBOOK for number in range(4)}
    tree = others | {path: NOTEBOOK}
    assert list(read_class(write_tree(tmp_path / "c", tree)))[:-4] == [expected]
    assert list(read_class(write_file(tmp_path / "all.zip", make_zip(tree))))[:-4] == [expected]


def test_open_class_reads_a_batch_in_a_zip_or_beside_a_download(tmp_path):
    batch = make_zip({"lee.ipynb": NOTEBOOK})
    assert list(read_class(write_file(tmp_path / "late.zip", batch))) == ["lee"]
    tree = {"lee.ipynb": NOTEBOOK, "late.zip": batch}
    assert list(read_class(write_tree(tmp_path / "c", tree))) == ["late/lee", "lee"]
    download = dict.fromkeys(["a_1_1_hw.ipynb", "b_2_2_hw.ipynb", "late/lee.ipynb"], NOTEBOOK)
    assert list(read_class(write_tree(tmp_path / "d", download))) == ["a_1", "b_2", "lee"]


@pytest.mark.parametrize(
    ("files", "layout", "expected"),
    [
        (["a_1_1_hw.ipynb", "b_2_2_hw.ipynb"], "class", "a_1_1_hw b_2_2_hw"),
        (["a.ipynb", "b.ipynb", "d.ipynb", "e.ipynb"], "single", "c"),
        (["a_1_1_p.ipynb", "a_1_2_q.ipynb", "d.ipynb", "e.ipynb"], "CANVAS", "a_1 d e"),
        (["a/hw/p.ipynb", "b/hw/p.ipynb", "d/hw0/p.ipynb", "e/hw/p.ipynb"], "nbgrader", "a b e"),
    ],
)  # fmt: skip
def test_layout_overrides_the_detection(tmp_path, files, layout, expected):
    tree = dict.fromkeys(files, NOTEBOOK)
    for path in (write_tree(tmp_path / "c", tree), write_file(tmp_path / "c.zip", make_zip(tree))):
        assert " ".join(read_class(path)) != expected
        assert " ".join(read_class(path, layout=layout)) == expected


@pytest.mark.parametrize(
    ("layout", "message"),
    [("moodle", "has the layout of a Moodle download"), ("sakai", "must be one of canvas, ")],
)
def test_layout_rejects_an_unknown_name_or_other_files(tmp_path, layout, message):
    write_tree(tmp_path, {"a_1_1_hw.ipynb": NOTEBOOK, "b_2_2_hw.ipynb": NOTEBOOK})
    with pytest.raises(grader.GraderError, match=message):
        read_class(tmp_path, layout=layout)
