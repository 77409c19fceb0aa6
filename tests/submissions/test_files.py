import zipfile

import pytest

from grader.errors import UnreadableSubmission
from grader.submissions.files import MAX_BYTES, collect_files
from tests.support.files import make_zip, write_tree


def make_oversized_zip():
    """Return a small zip whose central directory declares a size above the limit."""
    data = bytearray(make_zip({"a.ipynb": "x"}))
    size_offset = data.index(b"PK\1\2") + 24
    data[size_offset : size_offset + 4] = (MAX_BYTES + 1).to_bytes(4, "little")
    return bytes(data)


def make_nested_zip():
    return make_zip({"a.zip": make_zip({"b.zip": make_zip({"c.zip": make_zip({"d": ""})})})})


@pytest.mark.parametrize(
    ("make_archive", "message"),
    [
        (make_oversized_zip, "more than 500 MB"),
        (lambda: make_zip({str(n): "" for n in range(10_001)}), "more than 10,000 files"),
        (lambda: make_zip({"a/" * 30 + "hw.ipynb": ""}), "directories deep"),
        (lambda: make_zip({"/etc/hw.ipynb": ""}), "unsafe path"),
        (make_nested_zip, "nested"),
    ],
)
def test_collect_files_rejects_an_archive_beyond_the_limits(tmp_path, make_archive, message):
    (tmp_path / "a.zip").write_bytes(make_archive())
    with pytest.raises(UnreadableSubmission, match=message):
        collect_files([tmp_path / "a.zip"])


def test_collect_files_never_follows_symlinks(tmp_path):
    write_tree(tmp_path, {"solution.ipynb": "secret", "a/mine.py": ""})
    (tmp_path / "a/hw.ipynb").symlink_to(tmp_path / "solution.ipynb")
    with zipfile.ZipFile(tmp_path / "a/more.zip", "w") as archive:
        symlink = zipfile.ZipInfo("linked.ipynb")
        symlink.external_attr = 0o120777 << 16
        archive.writestr(symlink, str(tmp_path / "solution.ipynb"))
    assert {str(name) for name in collect_files([tmp_path / "a"])} == {"mine.py", "more.zip"}
    with pytest.raises(UnreadableSubmission, match="is a link"):
        collect_files([tmp_path / "a/hw.ipynb"])
