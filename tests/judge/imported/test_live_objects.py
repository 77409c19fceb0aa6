import ast

import pytest

from grader.judge.imported.live_objects import find_live_object_reason

REASONS = {
    "with patch('numpy.sort'):\n    f()": "patches a library",
    "np.sort = None": "patches a library",
    "assert 'for' in In[-2]": "reads the notebook's history",
    "assert _ == 3": "reads the notebook's history",
    "from ipynb.fs.full.hw import f": "runs the student's files",
    "start = time.time()": "measures time",
    "with pytest.warns(UserWarning):\n    f()": "observes warnings or logs",
    "with patch('sys.stdout'):\n    f()": "",
    "for _ in range(3):\n    f(_)": "",
    "model.weight = 3": "",
    "assert table.In == 3": "",
}


@pytest.mark.parametrize(("source", "expected"), REASONS.items())
def test_find_live_object_reason(source, expected):
    assert find_live_object_reason(ast.parse(source), {"np", "time"}) == expected
