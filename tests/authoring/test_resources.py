import pytest

from grader.authoring.assignment_config import ResourceConfig
from grader.authoring.resources import _pin_path, _reject_path_conflicts, select_model_files
from grader.errors import GraderError
from grader.model.resources import Resource
from tests.support.files import write_tree


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"source": ".."}, "contains the assignment"),
        ({"source": "../absent"}, "does not exist"),
        ({"source": "../big"}, "test.csv has the content of the private file"),
        ({"source": "../big/train.csv", "sha256": "0" * 64}, "is not a file with the sha256"),
    ],
)
def test_invalid_or_private_source_is_rejected(tmp_path, fields, expected):
    files = {"hw/judge_files/labels.csv": "1,0", "big/test.csv": "1,0", "big/train.csv": "2,1"}
    write_tree(tmp_path, files)
    private_files = [tmp_path / "hw/judge_files/labels.csv"]
    with pytest.raises(GraderError, match=expected):
        _pin_path(ResourceConfig("data", **fields), tmp_path / "hw", private_files)


def test_resource_cannot_overlap_a_given_file():
    _reject_path_conflicts([Resource("", 1, "data/a")], ["data/ab"])
    with pytest.raises(GraderError, match="data overlaps data/a"):
        _reject_path_conflicts([Resource("", 1, "data")], ["data/a"])


def test_model_files_omit_redundant_weights_unless_included():
    names = ["config.json", "dense/pytorch_model.bin", "model.safetensors"]
    redundant = ["onnx/model.onnx", "pytorch_model.bin", "tf_model.h5"]
    assert select_model_files(names + redundant, []) == names
    assert select_model_files(names + redundant, ["*.json", "*.h5"]) == [
        "config.json",
        "tf_model.h5",
    ]
