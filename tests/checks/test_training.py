import textwrap

import numpy as np
import pytest
import torch

from grader.checks import assert_close, assert_learns, assert_same_on_device, with_weights
from grader.checks.fingerprint import compute_fingerprint
from grader.core.errors import CheckFailure
from grader.rpc.local import LocalRpcClient, ReplyCache
from grader.rpc.proxies import Namespace
from grader.selfcheck.display import format_result_html
from tests.support.checks import create_client, create_student, run_check

MODULE_SOURCE = """
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.any_name = torch.nn.Linear(3, 2)
        def forward(self, x):
            return torch.tanh(self.any_name(x))
"""
TRAIN_SOURCE = """
    def train(X, y, device="cpu"):
        X, y = torch.tensor(X).float().to(device), torch.tensor(y).float().to(device)
        model = torch.nn.Sequential(torch.nn.Linear(2, 1), torch.nn.Dropout(0.0)).to(device)
        optimiser = torch.optim.SGD(model.parameters(), lr=0.2)
        for _ in range(40):
            optimiser.zero_grad()
            ((model(X)[:, 0] - y) ** 2).mean().backward()
            optimiser.step()
        return model.eval()
"""
X = np.random.default_rng(0).normal(size=(60, 2))
Y = X @ [2.0, -1.0]


def check_learning(student, reference):
    options = {"held_out": (X[40:], Y[40:]), "at_most": 1e-3, "steps": 50}
    assert_learns(student.train, X[:40], Y[:40], like=reference.train, **options)


def test_with_weights_loads_parameters_in_order_and_checks_their_shapes():
    matrix = np.array([[1.0, 2, 3], [4, 5, 7]])
    module = with_weights(create_student(MODULE_SOURCE).Net(), [matrix / 9, np.zeros(2)])
    assert_close(module(torch.tensor(matrix)), torch.tensor(np.tanh(matrix @ matrix.T / 9)))
    with pytest.raises(CheckFailure, match="wrong shapes"):
        with_weights(module, [matrix.T, np.zeros(2)])


def test_assert_learns_records_the_margin_and_both_curves():
    result = run_check(check_learning, TRAIN_SOURCE, TRAIN_SOURCE)
    assert result.passed
    assert 0 < result.margin <= 1e-3
    assert [len(curve) for curve in result.curves.values()] == [40, 40]
    assert "data:image/svg+xml" in format_result_html(result)


def test_assert_learns_accepts_a_model_that_is_plain_data():
    student = create_student("def fit(X, y):\n    return np.linalg.lstsq(X, y)[0]")
    reference = create_student("def predict(w, X):\n    return X @ w")
    for predict in (reference.predict, lambda w, X: X @ w):
        weights = assert_learns(student.fit, X, Y, held_out=(X, Y), at_most=1e-9, predict=predict)
        assert weights == pytest.approx([2, -1])


def test_assert_learns_trains_the_reference_once_for_all_students():
    namespace, cache = {}, ReplyCache()
    source = textwrap.dedent(TRAIN_SOURCE).replace("    return", "    runs.append(1)\n    return")
    exec(f"import torch\nruns = []\n{source}", namespace)
    for _ in range(2):
        check_learning(create_student(TRAIN_SOURCE), Namespace(LocalRpcClient(namespace, cache)))
    assert namespace["runs"] == [1]


def test_assert_learns_keeps_the_smallest_margin():
    def check(student):
        for threshold in (0.5, 2):
            assert_learns(student.train, X, Y, held_out=(X, Y), at_most=threshold)

    assert run_check(check, TRAIN_SOURCE).margin == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("replacements", "cause"),
    [
        ({"optimiser.zero_grad()": "pass"}, "never cleared"),
        ({"optimiser.step()": "pass"}, "`optimiser.step()` missing"),
        ({"Dropout(0.0)": "Dropout(0.5)", ".eval()": ""}, "dropout is still on"),
        ({"lr=0.2": "lr=1e6"}, "NaN"),
        ({"range(40)": "range(51)"}, "limit of 50 steps"),
        ({"range(40)": "range(1)"}, "the mean squared error is"),
        ({"return model.eval()": "return 0.0"}, "should return the trained model"),
    ],
)
def test_assert_learns_names_the_cause_of_a_failure(replacements, cause):
    source = TRAIN_SOURCE
    for old, new in replacements.items():
        source = source.replace(old, new)
    result = run_check(check_learning, source, TRAIN_SOURCE)
    assert result.outcome == "wrong"
    assert cause in result.message
    assert ("never cleared" in result.message) == (cause == "never cleared")


def test_assert_learns_keeps_the_fingerprint_checksum_of_format_version_1():
    client = create_client(TRAIN_SOURCE)
    assert_learns(Namespace(client).train, X, Y, held_out=(X, Y), at_most=1)
    checksum, *_ = compute_fingerprint([call.result for call in client.calls])
    assert checksum == 2350080830  # computed by commit ea605b7


def test_assert_same_on_device_rejects_training_that_stays_on_the_cpu():
    assert_same_on_device(create_student(TRAIN_SOURCE).train, X, Y, inputs=X, device="cpu")
    student = create_student(TRAIN_SOURCE.replace(".to(device)", ""))
    with pytest.raises(CheckFailure, match="did not run on the GPU"):
        assert_same_on_device(student.train, X, Y, inputs=X, device="cuda")
