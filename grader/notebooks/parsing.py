"""Read the cells of a notebook or script, in any notebook format version."""

import contextlib
import json
import re
from pathlib import PurePosixPath
from typing import Any

from ..core.seeding import derive_seed
from ..errors import UnreadableSubmission
from ..model.bundle import Cell, SavedRun
from .marimo import is_marimo_source, read_marimo_cells
from .statements import list_statements

MAX_CODE_CHARACTERS = 5_000_000
MAX_STATEMENTS = 20_000
NBGRADER_ID_PREFIX = "nbgrader-"

_MAX_IMAGE_BYTES, _MAX_SAVED_TEXT_LENGTH = 2 << 20, 200_000
# When Colab exports a script, it comments out the whole of a `%%time` or `%%capture` cell.
_COLAB_CELL = re.compile(r"# Commented out IPython magic.*\n# %%(?:time|capture).*\n((?:#.*\n?)*)")
_NOTEBOOK_START = re.compile(rb'\W{0,8}\{\s*"(cells|metadata|nbformat\w*|worksheets)"')


def read_cells(name: PurePosixPath, content: bytes, notebook_name: str = "") -> list[Cell]:
    """Parse the file `name`. For `notebook_name`, see `make_nbgrader_cell_id`."""
    if not content.strip():
        raise UnreadableSubmission(f"{name} is empty.")
    if is_notebook(name, content):
        cells = _read_notebook(name, content, notebook_name)
    elif b"\0" in content:
        raise UnreadableSubmission(f"{name} is not UTF-8 text.")
    else:
        text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", errors="replace"))
        cells = _read_script(name, text)
    if sum(len(cell.source) for cell in cells if cell.is_code) > MAX_CODE_CHARACTERS:
        raise UnreadableSubmission(
            f"{name} has more than {MAX_CODE_CHARACTERS:,} characters of code."
        )
    if len(cells) + len(list_statements(cells)) > MAX_STATEMENTS:
        raise UnreadableSubmission(f"{name} has more than {MAX_STATEMENTS:,} cells and statements.")
    return cells


def is_script(name: PurePosixPath) -> bool:
    return name.suffix.lower() == ".py"


def is_notebook(name: PurePosixPath, content: bytes) -> bool:
    has_notebook_content = _NOTEBOOK_START.match(content) and b'"cell_type"' in content
    return name.suffix.lower() == ".ipynb" or bool(has_notebook_content)


def make_nbgrader_cell_id(notebook_name: str, grade_id: str) -> str:
    """`notebook_name` is empty unless the nbgrader assignment has several notebooks."""
    return f"{NBGRADER_ID_PREFIX}{derive_seed(notebook_name, grade_id):08x}"


def _read_script(name: PurePosixPath, text: str) -> list[Cell]:
    if len(text) <= MAX_CODE_CHARACTERS and is_marimo_source(text):
        return read_marimo_cells(name, text)
    return [Cell("code", _COLAB_CELL.sub(lambda match: re.sub(r"(?m)^# ?", "", match[1]), text))]


def _read_notebook(name: PurePosixPath, content: bytes, notebook_name: str) -> list[Cell]:
    """Accept format versions 2 to 4 without validation: nbformat rejects too many real files."""
    try:
        notebook = json.loads(content, strict=False)
        sheets = notebook.get("worksheets", [notebook])
        return [_read_cell(cell, notebook_name) for sheet in sheets for cell in sheet["cells"]]
    except (ValueError, RecursionError) as error:
        if content.lstrip()[:1] in (b"<", b"%"):
            message = f"{name} is a web page or a PDF with a notebook's name."
        else:
            message = f"{name} is damaged or cut off: it is not valid JSON ({error})."
    except (TypeError, KeyError, AttributeError):
        message = f"{name} is JSON, but not a notebook: it has no list of cells."
    raise UnreadableSubmission(message)


def _read_cell(fields: dict[str, Any], notebook_name: str) -> Cell:
    source = next(filter(None, map(fields.get, ("source", "input", "code", "text"))), "")
    if "input" in fields and not any(line.endswith("\n") for line in source):
        source = source if isinstance(source, str) else "\n".join(source)  # version 2
    metadata = fields.get("metadata") or {}
    cell = Cell(
        cell_type=str(fields.get("cell_type", "raw")),
        source="".join(source).encode(errors="replace").decode(),
        id=str(fields.get("id") or metadata.get("id") or ""),
        images=_extract_images(fields),
    )
    with contextlib.suppress(TypeError, AttributeError):  # malformed metadata has no effect
        _apply_nbgrader_metadata(cell, metadata.get("nbgrader") or {}, notebook_name)
        _apply_otter_metadata(cell, metadata.get("otter") or {}, metadata.get("tags", ()))
    if cell.is_code and (cell.locked or "check" in cell.source):
        cell.saved_run = _read_saved_run(fields)
    return cell


def _apply_nbgrader_metadata(cell: Cell, metadata: dict[str, Any], notebook_name: str) -> None:
    if metadata.get("grade_id"):
        cell.id = make_nbgrader_cell_id(notebook_name, str(metadata["grade_id"]))
        cell.locked = not metadata.get("solution")


def _apply_otter_metadata(cell: Cell, metadata: dict[str, Any], tags: list[str]) -> None:
    if metadata.get("ignore") or "otter_ignore" in tags:
        cell.cell_type = "raw"
    if calls := "".join(f"\ngrader.check({str(name)!a})" for name in metadata.get("tests", ())):
        cell.source = cell.source + calls if cell.is_code else calls
        cell.cell_type = "code"


def _read_saved_run(fields: dict[str, Any]) -> SavedRun | None:
    try:
        outputs, count = fields.get("outputs", ()), fields.get("execution_count")
        texts = (out.get("text") or out.get("data", {}).get("text/plain", "") for out in outputs)
        text = "\n".join(map("".join, texts))[-_MAX_SAVED_TEXT_LENGTH:]
        has_error = any(output.get("output_type") in ("error", "pyerr") for output in outputs)
    except (TypeError, AttributeError):
        return None
    return SavedRun(count if type(count) is int else 0, text, has_error)


def _extract_images(fields: dict[str, Any]) -> list[str]:
    """Return outputs and attachments as data URLs: only PNG and JPEG, which cannot hold scripts."""
    images = []
    with contextlib.suppress(TypeError, AttributeError):  # malformed outputs never affect a grade
        outputs = [output.get("data", {}) for output in fields.get("outputs", ())]
        for mime_bundle in (*outputs, *fields.get("attachments", {}).values()):
            for mime_type in ("image/png", "image/jpeg"):
                data = "".join("".join(mime_bundle.get(mime_type, "")).split())
                if len(data) < _MAX_IMAGE_BYTES and re.fullmatch(r"[A-Za-z0-9+/=]+", data):
                    images.append(f"data:{mime_type};base64,{data}")
    return images
