import pytest

from grader.judge.imported.introspection import find_introspection
from grader.notebooks.statements import parse_cell


@pytest.mark.parametrize(
    "source",
    [
        "import sys as s\ns.modules['x']",
        "import sys\nalias = sys\nalias.modules['x']",
        "from sys import modules as m",
        "from grader.inline import runner",
        "import gc\ngc.get_objects()",
        "import sys\ngetattr(sys, 'mod' + 'ules')",
        "import doctest\ndoctest.OutputChecker.check_output = None",
        "exec(bytes.fromhex('00'))",
    ],
)
def test_code_that_can_reach_the_runner_is_found(source):
    assert find_introspection(parse_cell(source).statements, [])


@pytest.mark.parametrize(
    "source",
    [
        "import sys\nis_colab = 'google.colab' in sys.modules",
        "import pandas as pd\npd.options.display.width = 80",
        "model.eval()\nlayers = list(model.modules())",
        "setattr(model, 'weight', 1)",
    ],
)
def test_ordinary_code_is_not_found(source):
    assert not find_introspection(parse_cell(source).statements, [])
