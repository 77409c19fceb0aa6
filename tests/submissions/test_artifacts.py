"""Grade a class on the example of docs/artifacts.md, and load submissions that have no notebook."""

import csv
import io
import runpy
import zipfile
from contextlib import chdir

import pytest
import torch

import grader
from grader.discovery.downloads import open_class
from grader.errors import UnreadableSubmission
from grader.grading.cache_key import compute_cache_key
from grader.model.bundle import Artifact, Bundle, Manifest, Question
from grader.model.submission import SubmissionSource
from grader.submissions import files as files_module
from grader.submissions.artifacts import MAX_COPIED_BYTES, load_with_artifacts
from grader.submissions.selection import load_notebook_submission
from tests.support.files import make_zip, read_grade_rows, write_page_files, write_tree
from tests.support.submissions import NotebookEditor, write_submissions

ARTIFACTS = [Artifact("predictions.csv", 20)]
MARKER = "# This cell is not run at grading."


class FileCreator:
    """Unpickling it creates the file at `path`."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def serialize(content):
    torch.save(content, buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory = write_page_files("docs/artifacts.md", tmp_path_factory.mktemp("artifacts"))
    with chdir(directory / "signs"):
        runpy.run_path("tools/make_data.py")
    return grader.build(directory / "signs", directory / "dist")


@pytest.fixture(scope="module")
def results(built, tmp_path_factory):
    directory = tmp_path_factory.mktemp("class")
    files = {
        name: (built.solution.parent / name).read_bytes()
        for name in ("model.pt", "predictions.csv")
    }
    header, *rows = files["predictions.csv"].decode().splitlines()
    rows[100:130] = [f"{row[:-1]}{1 - int(row[-1])}" for row in rows[100:130]]  # private errors
    state = torch.load(io.BytesIO(files["model.pt"]))
    large = serialize({"model": state, "padding": torch.zeros(MAX_COPIED_BYTES // 4)})

    def add_notebook(modify=lambda editor: None, **replacements):
        return (
            files | {"hw.ipynb": NotebookEditor(built.solution).edit(modify).json()} | replacements
        )

    def use_checkpoint(editor):  # it then saves an untrained model under both names
        editor.add("state = torch.load('out/best.pt')['model']", before="def make_model")
        editor.add(
            "for p in 'out/best.pt', 'model.pt': torch.save({}, p)\nok = 1", before="def make_model"
        )
        editor.inside("make_model", "assert state and ok")

    zipped = add_notebook(use_checkpoint, **{"out/best.pt": large})
    del zipped["model.pt"]
    break_torch = "torch.nn.Linear = None"
    submissions = {
        "solution": add_notebook(),
        "overfitted": add_notebook(**{"predictions.csv": "\n".join([header, *rows])}),
        "large_zip": {"work.zip": make_zip(zipped)},
        "edited_training": add_notebook(lambda editor: editor.write(MARKER, break_torch)),
        "copied_training": add_notebook(lambda editor: editor.add(f"{MARKER}\n{break_torch}", before="def make_model")),
        "answer_in_training": add_notebook(lambda editor: editor.above("def make_model", MARKER)),
        "no_notebook": {"predictions.csv": files["predictions.csv"]},
        "no_files": {"hw.ipynb": built.solution.read_bytes()},
        "ambiguous": {"hw.ipynb": built.solution.read_bytes(), "a.csv": "1,0", "b.csv": "1,1"},
        "pickle": add_notebook(**{"model.pt": serialize(FileCreator(directory / "created"))}),
    }  # fmt: skip
    write_submissions(directory / "class", submissions)
    grader.grade(built.bundle, directory / "class", directory / "results", jobs=1)
    return directory / "results"


def test_reference_files_are_in_neither_the_handout_nor_the_bundle(built):
    assert {p.name for p in built.student.parent.iterdir()} == {
        "signs.ipynb",
        "train.csv",
        "test.csv",
    }
    with zipfile.ZipFile(built.bundle) as archive:
        assert not [
            name for name in archive.namelist() if name.endswith((".pt", "predictions.csv"))
        ]


def test_class_is_graded_on_its_files(results):
    rows = read_grade_rows(results)
    full = ("solution", "large_zip", "edited_training", "copied_training", "answer_in_training")
    assert {s: (row["model"], row["predictions"], row["pending"]) for s, row in rows.items()} == {
        **dict.fromkeys(full, ("1", "4", "0")),
        "overfitted": ("1", "2", "0"),
        "no_notebook": ("0", "4", "0"),
        "no_files": ("0", "0", "0"),
        "ambiguous": ("0", "0", "4"),
        "pickle": ("0", "4", "1"),  # the sandbox denied its path
    }
    assert not (results.parent / "created").exists()


def test_private_split_is_ranked_only_for_staff(results):
    public, private = (
        list(csv.reader((results / name).read_text().splitlines()))
        for name in ("leaderboard.csv", "leaderboard_private.csv")
    )
    assert public[0] == ["rank", "student", "accuracy"] and ["1", "overfitted", "1"] in public
    assert private[0][2] == "accuracy (private)" and private[-1] == ["8", "overfitted", "0.7", "1"]
    assert "Private leaderboard" in (results / "report.html").read_text()
    assert "0.7" not in (results / "feedback/overfitted.html").read_text().partition("</style>")[2]


def load_files(directory, files):
    bundle = Bundle(Manifest("hw", [Question("q", 1, artifacts=ARTIFACTS)]), {"sample.csv": b""})
    paths = [write_tree(directory / "alice", files)]
    return load_with_artifacts(load_notebook_submission, paths, bundle, directory / "staged")


@pytest.mark.parametrize(
    ("files", "flag_count"),
    [
        ({"Predictions.CSV": "right", "log.csv": "other"}, 0),
        ({"predictions (1).csv": "right", "log.csv": "other"}, 0),
        ({"mine.csv": "right", "sample.csv": "other", "train.py": "raise"}, 0),
        ({"a.zip": make_zip({"a/predictions.csv": "right", "b/predictions.csv": "right"})}, 0),
        ({"predictions.csv": "right", "old/predictions.csv": "other"}, 1),
    ],
)
def test_artifact_is_selected_by_name(tmp_path, files, flag_count):
    submission = load_files(tmp_path, files)
    assert submission.artifacts["predictions.csv"].path.read_text() == "right"
    assert len(submission.review_flags) == flag_count


def test_oversized_or_absent_artifact_names_the_cause(tmp_path):
    file = load_files(tmp_path / "a", {"predictions.csv": "x" * 21}).artifacts["predictions.csv"]
    assert (file.path, file.error) == (None, "`predictions.csv` has 21 bytes, but the limit is 20.")
    with pytest.raises(UnreadableSubmission, match=r"Found: work\.rar"):
        load_files(tmp_path / "b", {"work.rar": "x"})


def test_loose_files_of_a_class_belong_to_their_students(tmp_path):
    write_tree(
        tmp_path,
        dict.fromkeys(["class/a.csv", "class/b.csv", "class/b.ipynb", "c/predictions.csv"], "x"),
    )
    with open_class([tmp_path / "class", tmp_path / "c"], "hw", [], None, ARTIFACTS) as sources:
        assert {source.student: len(source.paths) for source in sources} == {"a": 1, "b": 2, "c": 1}


def test_cache_key_covers_an_artifact_above_the_usual_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(files_module, "MAX_BYTES", 5)
    source, keys = SubmissionSource("a", [tmp_path]), set()
    for content in ("123456789", "987654321"):
        write_tree(tmp_path, {"predictions.csv": content})
        keys.add(
            compute_cache_key(source, Manifest("hw", [Question("q", 1, artifacts=ARTIFACTS)]), "")
        )
    assert len(keys) == 2
