import hashlib

import pytest

from grader.errors import GraderError
from grader.model.bundle import Manifest
from grader.model.resources import Resource
from grader.resources import cache
from grader.resources.fetching import fetch_bundle_resources
from grader.selfcheck.resources import fetch_missing_resources
from tests.support.files import write_tree
from tests.support.http import serve_files

CONTENT = b"1,2\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def use_empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADER_CACHE", str(tmp_path / "cache"))


def make_resource(name, url=""):
    return Resource(cache.compute_digest({name: SHA256}), 4, f"data/{name}", url=url, sha256=SHA256)


def fetch_resources(directory, *resources):
    fetch_bundle_resources(Manifest("hw", resources=list(resources)), directory / "bundle.zip")


def test_url_is_downloaded_once_and_again_only_if_the_entry_changes(tmp_path):
    with serve_files({"a.csv": CONTENT}) as (url, requested_names):
        resource = make_resource("a.csv", f"{url}/a.csv")
        fetch_resources(tmp_path, resource)
        fetch_resources(tmp_path, resource)
        assert requested_names == ["a.csv"]
        path = cache.get_cached_path(resource)
        path.chmod(0o644)
        path.write_bytes(b"edited")
        fetch_resources(tmp_path, resource)
    assert path.read_bytes() == CONTENT


def test_local_resource_is_copied_from_the_handout_directory(tmp_path):
    write_tree(tmp_path, {"student/data/a.csv": CONTENT})
    fetch_resources(tmp_path, resource := make_resource("a.csv"))
    assert cache.get_cached_path(resource).read_bytes() == CONTENT


def test_one_error_lists_every_unavailable_resource(tmp_path):
    write_tree(tmp_path, {"student/data/edited.csv": b"9,9\n"})
    with serve_files({"replaced.csv": b"other"}) as (url, _), pytest.raises(GraderError) as raised:
        remote = [make_resource(name, f"{url}/{name}") for name in ("gone.csv", "replaced.csv")]
        fetch_resources(tmp_path, *remote, *map(make_resource, ["absent.csv", "edited.csv"]))
    causes = ["404", f"but {SHA256} is expected", "It is neither in", "differs from"]
    lines = str(raised.value).splitlines()[1:]
    assert [cause in line for cause, line in zip(causes, lines, strict=True)] == [True] * 4


def test_handout_downloads_only_what_is_missing_and_intact(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write_tree(tmp_path, {"data/edited.csv": b"min"}))
    with serve_files({"a.csv": CONTENT, "bad.csv": b"9,9\n"}) as (url, requested_names):
        names = "a.csv", "bad.csv", "edited.csv"
        resources = [(f"data/{name}", f"{url}/{name}", SHA256, 4) for name in names]
        fetch_missing_resources([*resources, resources[0], ("local.csv", "", "", 4)])
    assert requested_names == ["a.csv", "bad.csv"]
    assert {path.name: path.read_bytes() for path in (tmp_path / "data").iterdir()} == {
        "a.csv": CONTENT,
        "edited.csv": b"min",
    }
    output = capsys.readouterr().out
    assert all(text in output for text in ("its sha256 is", "differs from", "local.csv is missing"))
