"""Run notebooks in the student's environment, which has older libraries and none of our tools."""

import os

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpec
from nbclient import NotebookClient

from tests.support.files import ROOT


def get_student_python():
    """Return the path of the student's interpreter, or skip the test if there is none."""
    path = ROOT / os.environ.get("STUDENT_ENVIRONMENT", ".venv/student") / "bin/python"
    if not path.exists():
        pytest.skip("`make test` creates the student's environment")
    return path


def run_in_student_kernel(editor, directory):
    """Execute the notebook of a `NotebookEditor`, and return each cell's outputs by its source."""
    manager = AsyncKernelManager(transport="ipc", ip=str(directory / "k"))
    manager._kernel_spec = KernelSpec(
        argv=[str(get_student_python()), "-I", "-m", "ipykernel", "-f", "{connection_file}"]
    )
    notebook = nbformat.from_dict(editor.notebook)
    client = NotebookClient(
        notebook, km=manager, allow_errors=True, resources={"metadata": {"path": directory}}
    )
    client.execute(cleanup_kc=True)
    return {cell.source: cell.outputs for cell in notebook.cells if cell.cell_type == "code"}
