import numpy as np
import pytest
import safetensors.torch
import torch

from grader.checks import load_weights, weights
from grader.checks.submitted import CURRENT_STUDENT
from grader.core.errors import CheckFailure
from grader.rpc.local import LocalRpcClient
from grader.rpc.proxies import Namespace


def make_model():
    model = torch.nn.Sequential(
        torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3), torch.nn.Linear(3, 3)
    )
    model[2].weight = model[0].weight
    return model


def save_with_prefix(prefix):
    return lambda model, path: torch.save(
        {prefix + k: v for k, v in model.state_dict().items()}, path
    )


def save_npz(model, path):
    with open(path, "wb") as stream:
        np.savez_compressed(stream, **{k: v.numpy() for k, v in model.state_dict().items()})


def save_with_cuda_tags(model, path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        torch.save(model.state_dict(), path)
    assert b"cuda:0" in path.read_bytes()


def save_with_optimizer(model, path):
    optimizer = {"state": {0: {"exp_avg": torch.ones(3)}}}
    content = {
        "ema": make_model().state_dict(),
        "model": model.state_dict(),
        "optimizer": optimizer,
    }
    torch.save(content | {"loss": torch.tensor(0.1)}, path)


@pytest.fixture
def student():
    token = CURRENT_STUDENT.set(client := LocalRpcClient({"make_model": make_model}))
    yield Namespace(client)
    CURRENT_STUDENT.reset(token)


@pytest.mark.parametrize(
    "save",
    [
        *map(save_with_prefix, ["", "module.", "_orig_mod.module.", "model."]),
        *(torch.save, safetensors.torch.save_model, save_npz, save_with_cuda_tags, save_with_optimizer),
        lambda model, path: torch.save(model.state_dict(), path, _use_new_zipfile_serialization=False),
    ],
)  # fmt: skip
def test_checkpoint_loads_into_any_model(student, tmp_path, monkeypatch, save):
    monkeypatch.setattr(weights, "_CHUNK_ELEMENTS", 4)
    original, x = make_model(), torch.randn(5, 3)
    original(x)  # updates the running statistics
    save(original, tmp_path / "model.pt")
    reference = Namespace(LocalRpcClient({"make_model": make_model}))
    for model in (student.make_model(), reference.make_model(), make_model()):
        assert torch.equal(load_weights(model, tmp_path / "model.pt")(x), original.eval()(x))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"weight": torch.ones(2, 1)}, "it lacks bias"),
        (
            {"weight": torch.ones(1, 2), "bias": torch.ones(2)},
            r"shape \(1, 2\) in place of \(2, 1\)",
        ),
        ({"weight": torch.ones(2, 1), "bias": torch.ones(2), "x": torch.ones(1)}, "the unknown x"),
        (dict.fromkeys("ab", torch.nn.Linear(1, 2).state_dict()), "several state dicts"),
        ([1, 2], "no state dict"),
    ],
)
def test_checkpoint_that_does_not_fit_fails_with_its_cause(student, tmp_path, content, expected):
    torch.save(content, tmp_path / "model.pt")
    with pytest.raises(CheckFailure, match=expected):
        load_weights(torch.nn.Linear(1, 2), tmp_path / "model.pt")


def test_shared_model_of_the_reference_is_rejected(student):
    with pytest.raises(ValueError, match="new instance"):
        load_weights(Namespace(LocalRpcClient({"model": make_model()})).model, "model.pt")
