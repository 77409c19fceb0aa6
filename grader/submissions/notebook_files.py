"""Write a submission's cells as the notebook files that imported tests read."""

import json
from typing import Any

from ..model.bundle import Manifest
from ..notebooks.statements import parse_cell
from .alignment import Alignment


def render_notebook_files(alignment: Alignment, manifest: Manifest) -> dict[str, bytes]:
    """Return `manifest.notebook_files` with the student's cells and the author's metadata."""
    if not manifest.notebook_files:
        return {}
    files_by_id = {i: name for name, cells in manifest.notebook_files.items() for i in cells}
    nodes: dict[str, list[dict[str, Any]]] = {name: [] for name in manifest.notebook_files}
    name = next(iter(nodes))
    for number, cell in enumerate(alignment.cells, 1):
        original = alignment.get_original(number)
        cell_id = original.id if original else ""
        name = files_by_id.get(cell_id, name)
        metadata = manifest.notebook_files[name].get(cell_id, {})
        node: dict[str, Any] = {"cell_type": cell.cell_type, "metadata": metadata}
        node["source"] = cell.source.splitlines(keepends=True)
        if cell.is_code:
            node |= {"execution_count": None, "outputs": []}
        if not (cell.is_code and any(s.is_setup for s in parse_cell(cell.source).statements)):
            nodes[name].append(node)
    header = {"metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return {
        name: json.dumps({"cells": cells, **header}, indent=1).encode()
        for name, cells in nodes.items()
    }
