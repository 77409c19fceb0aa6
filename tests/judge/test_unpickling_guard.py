import pickle
from fractions import Fraction

import pytest

from grader.core.errors import CheckAborted
from grader.judge.unpickling_guard import forbid_unpickling


def test_unpickling_is_forbidden_only_after_a_submitted_file_is_opened(tmp_path):
    (path := tmp_path / "model.pkl").write_bytes(content := pickle.dumps(Fraction(1, 3)))
    with forbid_unpickling([path]):
        assert pickle.loads(content) == Fraction(1, 3)
        with pytest.raises(CheckAborted, match="load_weights"):
            pickle.loads(path.read_bytes())
    assert pickle.loads(path.read_bytes()) == Fraction(1, 3)
