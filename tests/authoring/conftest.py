import pytest

from grader.authoring.master.questions import assemble_questions
from grader.authoring.master.splitting import split_master
from grader.authoring.master.validation import validate_master
from grader.authoring.readers.otter_master import read_master_notebook
from grader.authoring.verification.build_checks import verify_syntax
from grader.authoring.verification.leaks import reject_leaks
from tests.support.masters import write_master


@pytest.fixture
def build_statically(tmp_path):
    """Return a function that runs the phases without a sandbox on a master of the given cells.

    The function returns the handout's text, the questions and the warnings.
    """

    def build(*cells):
        warnings = []
        source = read_master_notebook(write_master(tmp_path / "hw.ipynb", *cells))
        master = validate_master(source, warnings.append)
        notebooks = split_master(master)
        verify_syntax(notebooks, source, warnings.append)
        reject_leaks(master, notebooks, "", warnings.append)
        questions, _ = assemble_questions(master, notebooks, warnings.append)
        return "\n".join(cell.source for cell in notebooks.handout), questions, warnings

    return build
