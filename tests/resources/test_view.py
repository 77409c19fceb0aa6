"""Build an assignment with resources, and grade it after their server has stopped."""

import hashlib
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

import grader
from grader.execution.limits import Limits
from grader.executors.worker_process import WorkerProcess
from grader.judge.judge import Judge
from grader.judge.settings import JudgeSettings
from grader.model.bundle_file import read_bundle
from grader.model.resources import Resource
from grader.model.submission import SubmissionSource
from grader.resources import cache
from tests.support.files import read_grade_rows, write_tree
from tests.support.http import serve_files
from tests.support.submissions import NotebookEditor, write_submissions

CONTENT = b"3 4 5\n"
SOURCE = {
    "hw/assignment.md": """
        ```python
        import os, pathlib, urllib.request

        URL = "{url}/numbers.txt"
        urllib.request.urlretrieve(URL, "data/numbers.txt")
        ```

        ```question
        name: load
        write: hw.load
        ```
    """,
    "hw/assignment.toml": """
        colab = "https://github.com/course/handouts/blob/main/hw 1.ipynb"

        [[resource]]
        path = "data/numbers.txt"
        url = "{url}/numbers.txt"
        sha256 = "{sha256}"

        [[resource]]
        path = "data/images"
        source = "../images"
    """,
    "hw/solutions/hw.py": "def load():\n    return open('data/numbers.txt').read()\n",
    "hw/public_checks.py": """
        from grader.checks import check

        @check("load")
        def test_load(student, reference):
            assert student.load() == reference.load() == open("data/images/cats/1.txt").read()
    """,
    "images/cats/1.txt": CONTENT.decode(),
}
# The bodies of `load` that must pass.
BODIES = {
    "link": "assert os.path.islink('data/numbers.txt')",
    "urlretrieve": "urllib.request.urlretrieve(URL, 'n'); assert os.path.islink('n'); return open('n').read()",
    "urlopen": "return urllib.request.urlopen(urllib.request.Request(URL)).read().decode()",
    "requests": "import requests; return requests.get(URL).text",
    "overwrite": "data = urllib.request.urlopen(URL).read(); pathlib.Path('data/numbers.txt').write_bytes(data)",
    "append": "open('data/images/cats/1.txt', 'a').write('x'); return open('data/images/cats/1.txt').read()[:-1]",
    "wget": "os.system(f'wget -q -nc --no-check-certificate -P d {URL}'); return open('d/numbers.txt').read()",
    "wget_pipe": "return os.popen(f'wget -qO- {URL}').read()",
    "curl": "os.system(f'curl -sLo c.txt {URL}'); return open('c.txt').read()",
    "rglob": "return next(pathlib.Path('data').rglob('1.txt')).read_text()",
    "colab_path": "return open('/content/data/numbers.txt').read()",
    "read_only": "os.system('echo 0 > data/numbers.txt; ln -L data/numbers.txt h && echo 0 > h')",
    "other_entries": "assert os.system(f'ls {pathlib.Path(\"data/numbers.txt\").resolve().parents[2]}')",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory = tmp_path_factory.mktemp("resources")
    with serve_files({"numbers.txt": CONTENT}) as (url, requested_names):
        fields = {"url": url, "sha256": hashlib.sha256(CONTENT).hexdigest()}
        write_tree(directory, {name: text.format(**fields) for name, text in SOURCE.items()})
        built = grader.build(directory / "hw", directory / "dist")
        assert requested_names == ["numbers.txt"]
        (directory / "colab").mkdir()
        setup_cell = NotebookEditor(built.student).cells[0]["source"].encode()
        subprocess.run(
            [sys.executable, "-I"], input=setup_cell, cwd=directory / "colab", check=True
        )
    return built


def test_only_local_resources_are_beside_the_handout_and_none_is_in_the_bundle(built):
    assert set(cache.list_files(built.student.parent)) == {"hw.ipynb", "data/images/cats/1.txt"}
    with zipfile.ZipFile(built.bundle) as archive:
        assert not [name for name in archive.namelist() if name.startswith("files/")]
    link = "(https://colab.research.google.com/github/course/handouts/blob/main/hw%201.ipynb)"
    assert NotebookEditor(built.student).cells[1]["source"].endswith(link)
    assert ["must upload data/images" in warning for warning in built.warnings] == [True]


def test_setup_cell_downloads_a_missing_resource(built):
    assert (built.bundle.parents[2] / "colab/data/numbers.txt").read_bytes() == CONTENT


def test_ordinary_download_code_works_offline_and_cannot_change_the_cache(built, tmp_path):
    submissions = {
        name: NotebookEditor(built.solution).inside("load", body) for name, body in BODIES.items()
    }
    submissions["own_copy"] = {"hw.ipynb": built.solution.read_bytes(), "data/numbers.txt": "0"}
    undeclared = NotebookEditor(built.solution).inside("load", "urllib.request.urlopen(URL + '2')")
    write_submissions(tmp_path / "class", submissions | {"undeclared": undeclared})
    grader.grade(built.bundle, tmp_path / "class", tmp_path / "results", jobs=1)
    rows = read_grade_rows(tmp_path / "results")
    actual = {student: (row["total"], row["pending"]) for student, row in rows.items()}
    assert actual == dict.fromkeys(submissions, ("1", "0")) | {"undeclared": ("0", "1")}
    assert all(cache.is_cached(resource.digest) for resource in built.manifest.resources)


def test_missing_resource_is_reported_before_grading(built, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADER_CACHE", str(tmp_path / "cache"))
    bundle = shutil.copy(built.bundle, tmp_path)
    with pytest.raises(grader.GraderError, match=r"(?s)data/numbers.txt: Cannot.*data/images: It"):
        grader.grade(bundle, built.solution, tmp_path / "results")
    assert not (tmp_path / "results").exists()


def test_hub_client_finds_a_declared_model_and_another_is_pending(built, tmp_path):
    config = write_tree(tmp_path, {"config.json": CONTENT}) / "config.json"
    digest = cache.store_files({"config.json": config})
    model = Resource(digest, 6, "", True, model_names=["org/tiny", "tiny"], revision="a" * 40)
    bundle, _ = read_bundle(built.bundle)
    resources = [*bundle.manifest.resources, model]
    bundle.manifest = replace(
        bundle.manifest, resources=resources, modules=["huggingface_hub.file_download"]
    )
    scores = []
    with WorkerProcess(Judge, bundle, JudgeSettings(Limits(20, 4 << 30))) as worker:
        for name in ("tiny", "org/other"):
            body = f"from huggingface_hub import hf_hub_download as get\nreturn open(get({name!r}, 'config.json', cache_dir='mine')).read()"
            path = NotebookEditor(built.solution).inside("load", body).save(tmp_path / "hw.ipynb")
            grade = worker.apply(Judge.grade, SubmissionSource("a", [path]))
            scores.append((grade.total, grade.pending))
    assert scores == [(1, 0), (0, 1)]
