from pathlib import Path

from grader.execution.read_allowlist import build_read_allowlist
from tests.support.files import write_tree


def test_build_read_allowlist_excludes_private_files_among_libraries(tmp_path, monkeypatch):
    names = ["solutions/a.py", "course/dist/bundle.zip", "course/tools.py", "library/a.py"]
    site_packages = write_tree(tmp_path / "site-packages", dict.fromkeys(names, ""))
    monkeypatch.syspath_prepend(site_packages)
    readable_paths, _ = build_read_allowlist([site_packages / "course/dist/bundle.zip"])
    paths = [Path(path) for path in readable_paths if path.startswith(str(tmp_path))]
    assert {str(path.relative_to(site_packages)) for path in paths} == {
        "course/tools.py",
        "library",
    }
