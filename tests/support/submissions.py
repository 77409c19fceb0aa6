"""Edit notebooks as students do, and write them as submissions."""

import copy
import json
import textwrap
from pathlib import Path

from nbformat.v4 import new_code_cell

from tests.support.files import write_tree


class NotebookEditor:
    """A notebook in memory. A cell is selected by a `substring` of its source. Edits can chain."""

    def __init__(self, path):
        self.notebook = json.loads(Path(path).read_bytes())
        self.cells = self.notebook["cells"]
        for cell in self.cells:
            cell["source"] = "".join(cell["source"])

    def index(self, substring):
        """Return the index of the first code cell with `substring`, or else of any such cell."""
        indices = [index for index, cell in enumerate(self.cells) if substring in cell["source"]]
        for index in indices:
            if self.cells[index]["cell_type"] == "code" and not _is_setup_cell(self.cells[index]):
                return index
        return indices[0]

    def write(self, substring, source):
        """Replace the whole source of a cell."""
        self.cells[self.index(substring)]["source"] = textwrap.dedent(source)
        return self

    def replace(self, old, new):
        cell = self.cells[self.index(old)]
        cell["source"] = cell["source"].replace(old, new)
        return self

    def above(self, substring, source):
        """Insert `source` at the start of a cell."""
        return self.write(substring, f"{source}\n{self.cells[self.index(substring)]['source']}")

    def inside(self, function_name, source):
        """Insert `source` at the start of a function's body."""
        header = f"def {function_name}("
        cell = self.cells[self.index(header)]
        offset = cell["source"].index(":\n", cell["source"].index(header)) + 2
        body = textwrap.indent(textwrap.dedent(source), "    ")
        cell["source"] = f"{cell['source'][:offset]}{body}\n{cell['source'][offset:]}"
        return self

    def add(self, source, before=None, kind=new_code_cell):
        """Insert a new cell before the cell that contains `before`, or at the end."""
        index = self.index(before) if before else len(self.cells)
        self.cells.insert(index, kind(textwrap.dedent(source)))
        return self

    def delete(self, *substrings):
        """Delete every cell that contains one of `substrings`, except the setup cell."""
        self.cells[:] = [
            cell
            for cell in self.cells
            if _is_setup_cell(cell) or not any(text in cell["source"] for text in substrings)
        ]
        return self

    def move(self, substring, before=None):
        cell = self.cells.pop(self.index(substring))
        self.cells.insert(self.index(before) if before else len(self.cells), cell)
        return self

    def duplicate(self, substring):
        index = self.index(substring)
        self.cells.insert(index, copy.deepcopy(self.cells[index]))
        return self

    def edit(self, modify):
        modify(self)
        return self

    def json(self):
        return json.dumps(self.notebook, indent=1, ensure_ascii=False).encode()

    def script(self):
        return "\n\n".join(c["source"] for c in self.cells if c["cell_type"] == "code").encode()

    def save(self, path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(self.json())
        return path


def write_submissions(directory, submissions):
    """Write one subdirectory for each student, from a `NotebookEditor` or from files by name."""
    for student, content in submissions.items():
        files = {"hw.ipynb": content.json()} if isinstance(content, NotebookEditor) else content
        write_tree(Path(directory, student), files)
    return directory


def _is_setup_cell(cell):
    return cell.get("id") == "grader-setup"
