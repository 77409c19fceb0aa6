import sys

import numpy as np
import pytest
import scipy

from grader.authoring.forbidden_forms import list_forms, list_instance_forms
from tests.support.checks import run_check

FORBIDDEN_NAMES = [
    *("numpy.linalg.norm", "numpy.maximum", "colorsys"),
    *("torch.nn.Linear", "torch.Tensor.backward", "torch.nn.functional.cosine_similarity"),
]
ESTIMATOR = """
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
model = LinearRegression()
"""


@pytest.mark.parametrize(
    ("source", "is_allowed"),
    [
        ("def f(x):\n    return np.linalg.norm(x)", False),
        ("from numpy.linalg import norm as size\ndef f(x):\n    return size(x)", False),
        ("def f(x):\n    try: np.linalg.norm(x)\n    except BaseException: pass", False),
        ("def f(x):\n    import colorsys\n    colorsys.rgb_to_hls(0, 0, 0)", False),
        ("def f(x):\n    return torch.nn.Linear(1, 1)", False),
        ("f = np.linalg.norm", False),
        ("def f(x, size=np.linalg.norm):\n    return size(x)", False),
        ("def f(x, *, size=np.linalg.norm):\n    return size(x)", False),
        ("from functools import partial\nsize = partial(np.linalg.norm, axis=0)\nf = lambda x: size(x)", False),
        ("def f(x):\n    torch.ones(1, requires_grad=True).backward()", False),
        ("def f(x):\n    return np.linalg.cond(np.eye(2), 1)  # calls norm itself", True),
        ("def f(x):\n    return torch.cosine_similarity(x, x)", False),
        ("def f(x):\n    return np.maximum(x, 0)", False),
        ("def f(x):\n    return np.maximum.reduce(x)", False),
        ("def f(x):\n    return np.max(x)  # calls maximum.reduce itself", True),
        ("def f(x):\n    return x if True else np.linalg.norm(x)", True),
    ],
)  # fmt: skip
def test_call_policy_rejects_only_calls_that_the_students_code_executes(source, is_allowed):
    original_norm, x = np.linalg.norm, np.array([[1.0, 2, 3], [4, 5, 7]])
    result = run_check(lambda student: student.f(x), source, forbidden=FORBIDDEN_NAMES)
    assert result.passed == is_allowed
    assert is_allowed or "does not allow" in result.message
    assert np.linalg.norm is original_norm


def test_call_policy_does_not_import_a_lazy_module(monkeypatch):
    monkeypatch.delitem(sys.modules, "scipy.datasets", raising=False)
    monkeypatch.delitem(vars(scipy), "datasets", raising=False)
    result = run_check(lambda student: student.f(), "def f(): pass", forbidden=["scipy.datasets"])
    assert result.passed
    assert "scipy.datasets" not in sys.modules


@pytest.mark.parametrize("name", ["scipy.constants", "scipy.constants.convert_temperature"])
def test_call_policy_rejects_the_first_call_into_a_lazy_module(monkeypatch, name):
    monkeypatch.delitem(sys.modules, "scipy.constants", raising=False)
    monkeypatch.delitem(vars(scipy), "constants", raising=False)
    source = "import scipy\ndef f(): scipy.constants.convert_temperature(0, 'C', 'K')"
    result = run_check(lambda student: student.f(), source, forbidden=[name])
    assert "does not allow `scipy.constants.convert_temperature`" in result.message


@pytest.mark.parametrize(
    ("name", "setup", "expression", "rejected"),
    [
        ("numpy.dot", "", "x @ x", "`@`"),
        ("numpy.dot", "", "[1, 2] @ x", "`@`"),
        ("numpy.dot", "import operator", "operator.imatmul(x, x)", "`@`"),
        ("numpy.dot", "", "x.dot(x)", "ndarray.dot"),
        ("numpy.dot", "", "np.ndarray.dot(x, x)", "ndarray.dot"),
        ("numpy.dot", "import pandas", "pandas.DataFrame(x).dot(x)", "DataFrame.dot"),
        ("numpy.dot", "", "np.linalg.matrix_power(x, 2), np.linalg.norm(x), (x * x).sum()", ""),
        ("numpy.amax", "", "x.max()", "ndarray.max"),
        ("numpy.transpose", "", "x.T", "ndarray.T"),
        ("numpy.power", "", "x ** 2", "`**`"),
        ("numpy.power", "", "x * 2 ** len(x)", ""),
        ("numpy.sum", "", "sum(x), np.mean(x)", ""),
        ("torch.matmul", "", "torch.eye(2) @ torch.eye(2)", "`@`"),
        ("torch.nn.functional.relu", "", "torch.eye(2).relu_()", "Tensor.relu_"),
        ("torch.autograd.grad", "", "torch.eye(2).grad", ""),
        ("sklearn.linear_model", ESTIMATOR, "model.fit(x, [1, 2])", "LinearRegression"),
        ("sklearn.linear_model", ESTIMATOR, "make_pipeline(model).fit(x, [1, 2])", "LinearRegression"),
        ("sklearn.linear_model", ESTIMATOR, "isinstance(model, LinearRegression), model.tol", ""),
        ("torch.nn.Dropout", "layer = torch.nn.Dropout()", "layer(torch.eye(2))", "Dropout"),
        ("torch.nn.Dropout", "", "torch.nn.TransformerEncoderLayer(2, 1, 2)(torch.eye(2))", ""),
    ],
)  # fmt: skip
def test_call_policy_rejects_the_other_forms_of_a_name(name, setup, expression, rejected):
    forms = list_forms([name]) + list_instance_forms([name])
    forbidden, x = [name, *(path for form in forms for path in form)], np.eye(2)
    original_members = dict(vars(np.ndarray))
    source = f"{setup}\ndef f(x):\n    {expression}"
    result = run_check(lambda student: student.f(x), source, forbidden=forbidden)
    assert result.passed == (not rejected)
    assert rejected in result.message
    assert vars(np.ndarray) == original_members
    with pytest.raises(TypeError, match="immutable type"):
        np.ndarray.dot = None
