import math
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from grader.authoring.verification.tolerances import find_vacuous_comparisons
from grader.checks import assert_close, assert_gradient


@pytest.mark.parametrize(
    ("statement", "is_vacuous"),
    [
        ("assert_close(5e-12, 5e-12)", True),
        ("assert_close(actual=0.01, expected=0.02, atol=0.1)", True),
        ("assert_close(3.0, 3.0, rtol=1)", True),
        ("assert_close(*[torch.full((2,), 1e-7)] * 2)", True),
        ("assert_close(*[(1.0, {'charge': np.array([2e-19])})] * 2)", True),
        ("assert_close(*[pd.DataFrame({'a': ['x'], 'b': [1.0], 'c': [1e-13]})] * 2)", True),
        ("assert_gradient(lambda x: 1e-8 * x, lambda g, x: 1e-8 * g, np.ones(2))", True),
        ("assert 5e-13 == pytest.approx(5e-13)", True),
        ("assert [5e-13] == pytest.approx([5e-13])", True),
        ("assert np.allclose(1e-9, 1e-9)", True),
        ("assert np.isclose(0.1, 0.1, 0, 0.2)", True),
        ("assert math.isclose(1e-4, 1e-4, abs_tol=1e-3)", True),
        ("np.testing.assert_almost_equal(1e-9, 1e-9)", True),
        ("torch.testing.assert_close(*[torch.tensor(1e-6)] * 2)", True),
        ("assert_close(5e-12, 5e-12, atol=0)", False),
        ("assert_close(1.0, 2.0, atol=1e300)", False),
        ("assert_close(1e-17, 0.0)", False),
        ("assert_close(*[np.array([1e-17, 1, np.inf])] * 2)", False),
        ("assert_close(*[([1e-17, 1.0], 'text', None, True, [])] * 2)", False),
        ("assert_gradient(lambda x: 2 * x, lambda g, x: 2 * g, np.ones(2))", False),
        ("assert 1.0 == pytest.approx(1.0)", False),
        ("assert np.allclose(0, 1e-17)", False),
        ("assert not np.allclose(1, 1e-17)", False),
    ],
)
def test_find_vacuous_comparisons_reports_those_that_zeros_pass(statement, is_vacuous):
    names = {"math": math, "np": np, "pd": pd, "pytest": pytest, "torch": torch}
    module = type(math)("hidden_checks")
    vars(module).update(names, assert_close=assert_close, assert_gradient=assert_gradient)
    module.__file__ = "/checks/hidden_checks.py"
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, module.__name__, module)
        with find_vacuous_comparisons(Path("/checks")) as messages:
            exec(compile(statement, module.__file__, "exec"), vars(module))
    assert bool(messages) == is_vacuous
    assert module.assert_close is assert_close
