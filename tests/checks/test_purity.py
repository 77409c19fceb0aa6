import numpy as np
import pytest

from grader.checks import assert_unchanged
from grader.core.errors import CheckFailure
from tests.support.checks import create_student


def test_assert_unchanged_names_the_modified_argument():
    student = create_student("def center(x):\n    x -= x.mean()\n    return x")
    with pytest.raises(CheckFailure, match="changed argument 1"):
        assert_unchanged(student.center, np.array([1.0, 3]))
