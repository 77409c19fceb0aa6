"""Read a master notebook. The nbgrader reader starts from the same cells."""

import ast
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

import nbformat

from ...errors import GraderError
from ...model.bundle import Cell
from ...notebooks.dependencies import slice_statements
from ...notebooks.never_run import is_never_run
from ...notebooks.statements import parse_cell
from ..model import AssignmentSource, SourceCell
from ..otter_adapter import split_fenced_blocks
from ..output import Variant
from ..source_files import HIDDEN_CHECKS
from .check_files import find_fixture_attributes
from .python_module import is_main_guard

_KERNEL_BUILTINS = "from IPython.display import display"


class NotebookSource(AssignmentSource):
    """An Otter or nbgrader source, whose own cells hold the solution."""

    is_strict = False  # Otter and nbgrader accept these defects
    question_syntax = "a raw cell `# BEGIN QUESTION`"

    def build_reference(self, check_files: Mapping[str, bytes], solution: Sequence[Cell]) -> str:
        """Return the statements of `solution` that determine the names that the checks use."""
        statements = ast.parse(_KERNEL_BUILTINS).body
        for cell in itertools.filterfalse(is_never_run, solution):
            for node in ast.parse(parse_cell(cell.source).python).body if cell.is_code else ():
                # A notebook runs as `__main__`, but the reference does not.
                statements += node.body if is_main_guard(node) else [node]
        names = find_fixture_attributes(check_files, ("student", "reference"))
        return ast.unparse(ast.Module(slice_statements(names, statements), []))

    def verify_reference(self, check_files: Mapping[str, bytes]) -> None:
        pass  # the whole solution notebook has already been graded against the reference

    def read_variants(self) -> list[Variant]:
        return []  # variants are edits of `solutions/`

    def list_private_paths(self) -> list[Path]:
        return list(self.directory.glob(f"{HIDDEN_CHECKS}.py"))


def read_master_notebook(path: Path) -> NotebookSource:
    try:
        notebook = nbformat.convert(nbformat.reader.reads(path.read_bytes().decode("utf-8-sig")), 4)
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        raise GraderError(
            f"{path} is not a notebook ({cause}). Give an .ipynb file or a directory."
        ) from None
    language = notebook.metadata.get("kernelspec", {}).get("language", "python")
    if "python" not in language.lower():
        raise GraderError(f"{path} is written in {language}. Only Python assignments can be built.")
    cells = []
    for number, node in enumerate(notebook.cells, 1):
        node.source = node.source.replace("\r\n", "\n")
        cells += split_fenced_blocks(SourceCell(node, f"{path}, cell {number}"))
    return NotebookSource(name=path.stem, path=path, cells=cells)
