import pytest

from grader.discovery.downloads import open_class
from grader.errors import UnreadableSubmission
from grader.executors.payload import read_payload
from grader.grading.cache_key import compute_cache_key
from grader.model.bundle import Manifest, SubmissionKind
from grader.model.project import Project, compute_file_digest
from grader.model.submission import SubmissionSource
from grader.submissions.project_selection import load_project_submission
from tests.support.files import make_zip, write_tree
from tests.support.projects import add_prefix, make_tar

HANDOUT = {
    "lib/__init__.py": b"",
    "lib/nn.py": b"stub",
    "tests/test_nn.py": b"test",
    "README.md": b"",
}
ANSWER = {"lib/__init__.py": b"", "lib/nn.py": b"answer", "lib/extra/util.py": b"helper"}
WORK = HANDOUT | ANSWER
PROJECT = Project(
    ["lib/**"], handout_digests={p: compute_file_digest(d) for p, d in HANDOUT.items()}
)
MANIFEST = Manifest("hw1", submission_kind=SubmissionKind.PROJECT, project=PROJECT)


def load_files(directory, files):
    return load_project_submission([write_tree(directory, files)], MANIFEST)


@pytest.mark.parametrize(
    "files",
    [
        WORK | {".git/config": b"", "venv/pyvenv.cfg": b"", "venv/lib/nn.py": b"other"},
        add_prefix("a/b/c", WORK),
        {"hw.zip": make_zip(add_prefix("hw-main", WORK) | {"__MACOSX/lib/nn.py": b""})},
        {"hw.tar.gz": make_tar(WORK)},
        {"outer.zip": make_zip({"hw.tgz": make_tar(add_prefix("x", WORK))})},
        HANDOUT | add_prefix("mine", WORK),
        HANDOUT | {"submit.zip": make_zip(WORK)},
        {"nn.py": b"answer", "__init__.py": b"", "extra/util.py": b"helper"},
    ],
    ids=[
        "clone",
        "nested",
        "zip",
        "tar",
        "tar in zip",
        "beside handout",
        "zip in handout",
        "loose",
    ],
)
def test_project_is_found(files, tmp_path):
    submission = load_files(tmp_path, files)
    assert {p: d for p, d in submission.files.items() if p.startswith("lib/")} == ANSWER
    assert submission.review_flags == []


SPLIT_HANDOUT = {"src/lib/nn.py": b"stub", "answers.md": b"prompt", "tests/nn.py": b"given"}
SPLIT_ANSWER = {"src/lib/nn.py": b"answer", "answers.md": b"text"}
SPLIT_MANIFEST = Manifest(
    "hw1",
    submission_kind=SubmissionKind.PROJECT,
    project=Project(
        ["src/lib/**", "answers.md"],
        handout_digests={p: compute_file_digest(d) for p, d in SPLIT_HANDOUT.items()},
    ),
)


@pytest.mark.parametrize(
    "code_files",
    [
        {"nn.py": b"answer"},
        {"lib/nn.py": b"answer", "tests/nn.py": b"given"},
        {"repository/src/lib/nn.py": b"answer", "repository/tests/nn.py": b"given"},
        {"code.zip": make_zip({"src/lib/nn.py": b"answer"})},
        {"code.zip": make_zip({"nn.py": b"answer"})},
    ],
    ids=["loose", "package", "directory", "zip", "loose in zip"],
)
def test_code_beside_an_edited_root_file_is_found(code_files, tmp_path):
    write_tree(tmp_path, code_files | {"answers.md": b"text"})
    submission = load_project_submission([tmp_path], SPLIT_MANIFEST)
    assert {path: submission.files.get(path) for path in SPLIT_ANSWER} == SPLIT_ANSWER
    assert submission.review_flags == []


@pytest.mark.parametrize(
    ("other_files", "name"),
    [({}, "scripts/nn.py"), ({}, "NN (1).py"), (SPLIT_HANDOUT, "nn.py")],
    ids=["other directory", "renamed", "beside the stub"],
)
def test_possible_answer_that_is_not_graded_is_flagged(other_files, name, tmp_path):
    write_tree(tmp_path, other_files | {"answers.md": b"text", name: b"answer"})
    submission = load_project_submission([tmp_path], SPLIT_MANIFEST)
    assert submission.files.get("src/lib/nn.py") != b"answer"
    assert submission.review_flags and f"`{name}`" in submission.notes[-1]


def test_second_edited_version_is_flagged(tmp_path):
    submission = load_files(tmp_path, WORK | {"old/lib/nn.py": b"draft"})
    assert submission.files["lib/nn.py"] == b"answer"
    assert submission.review_flags and "not `old`" in submission.notes[0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"report.pdf": b""}, r"none of the files to edit \(lib/\*\*\)"),
        ({"hw.zip": make_zip(WORK)[:-30]}, "hw.zip is damaged"),
        ({"hw.zip": make_zip({"../lib/nn.py": b"answer"})}, "none of the files"),
    ],
)
def test_submission_without_a_project_is_unreadable(files, message, tmp_path):
    with pytest.raises(UnreadableSubmission, match=message):
        load_files(tmp_path, files)


def test_large_files_count_against_no_limit(tmp_path):
    source = SubmissionSource("a", [write_tree(tmp_path, WORK)])
    for name in ("data.bin", "lib/model.pt"):
        with open(tmp_path / name, "wb") as file:
            file.truncate(2 << 30)
    submission = read_payload(source, MANIFEST).loaded
    assert (submission.files, submission.omitted_paths) == (ANSWER, ["lib/model.pt", "data.bin"])
    first_key = compute_cache_key(source, MANIFEST, "")
    write_tree(tmp_path, {"README.md": b"changed"})
    assert compute_cache_key(source, MANIFEST, "") == first_key
    write_tree(tmp_path, {"lib/nn.py": b"changed"})
    assert compute_cache_key(source, MANIFEST, "") != first_key


CLASS = add_prefix("ann", WORK) | add_prefix("bob/hw1", WORK) | {"eve.tar.gz": make_tar(WORK)}
NOTEBOOKS = {f"{name}.ipynb": b"{}" for name in ("plots", "training", "sweep", "ablation")}


@pytest.mark.parametrize(
    ("files", "inputs", "students"),
    [
        (add_prefix("class", CLASS), ["class"], ["ann", "bob", "eve"]),
        (CLASS, ["ann", "bob", "eve.tar.gz"], ["ann", "bob", "eve"]),
        (CLASS, ["ann"], ["ann"]),
        (CLASS, ["bob"], ["bob"]),
        ({"all.zip": make_zip(add_prefix("repos", CLASS))}, ["all.zip"], ["ann", "bob", "eve"]),
        ({"ann.zip": make_zip(WORK | NOTEBOOKS)}, ["ann.zip"], ["ann"]),
        ({"d.zip": make_zip({"ann_11_5_hw1.zip": make_zip(WORK), "bob_12_6_hw1.tar.gz": make_tar(WORK)})}, ["d.zip"], ["ann_11", "bob_12"]),
        ({"d.zip": make_zip(add_prefix("Ann_7_assignsubmission_file/x", WORK))}, ["d.zip"], ["Ann_7"]),
    ],
    ids=["class", "each", "one clone", "one wrapper", "class zip", "one zip", "canvas", "moodle"],
)  # fmt: skip
def test_students_are_discovered(files, inputs, students, tmp_path):
    write_tree(tmp_path, files)
    with open_class([tmp_path / name for name in inputs], "hw1", [], project=PROJECT) as sources:
        assert [source.student for source in sources] == students
        for source in sources:
            assert load_project_submission(source.paths, MANIFEST).files == ANSWER
