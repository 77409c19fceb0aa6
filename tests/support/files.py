"""Write input files, and read output files."""

import csv
import io
import textwrap
import zipfile
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


def write_tree(directory, files):
    """Write `files`, which maps relative paths to bytes or to text that is dedented."""
    for name, content in files.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )
    return Path(directory)


def make_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read_grade_rows(directory):
    """Return the rows of grades.csv in `directory`, by student."""
    with open(Path(directory, "grades.csv"), encoding="utf-8", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def list_code_blocks(page):
    """Return the info string and the content of each fenced block in the Markdown file `page`."""
    tokens = MarkdownIt().parse((ROOT / page).read_text())
    return [(token.info, token.content) for token in tokens if token.type == "fence"]


def write_page_files(page, directory):
    """Write each fenced block of `page` whose info string has `file=PATH` to `directory`."""
    blocks = [(info.partition(" file=")[2], text) for info, text in list_code_blocks(page)]
    return write_tree(directory, {path: text for path, text in blocks if path})
