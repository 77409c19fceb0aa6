import pytest

from grader.authoring.assignment_config import (
    AssignmentConfig,
    QuestionConfig,
    ResourceConfig,
    read_assignment_config,
)
from grader.errors import GraderError

PROJECT = 'editable = ["mylib/**"]\n'
QUESTION = '[[question]]\nname = "softmax"\nmarker = "task1"\n'


def read_text(directory, text):
    (directory / "assignment.toml").write_text(text, encoding="utf-8-sig")
    return read_assignment_config(directory)


def test_missing_file_gives_default_config(tmp_path):
    config = read_assignment_config(tmp_path)
    assert config == AssignmentConfig() and not config.is_project


def test_reads_every_key(tmp_path):
    text = f"""{PROJECT}starter = "../template"
hidden = ["tests/hidden/**"]
{QUESTION}
[[question]]
name = "loss"
points = 2
tests = ["tests/test_nn.py::test_loss"]
[[resource]]
path = "data/train.npz"
source = "../big/train.npz"
[[resource]]
huggingface = "distilbert/distilgpt2"
"""
    assert read_text(tmp_path, text) == AssignmentConfig(
        editable=["mylib/**"],
        starter="../template",
        hidden=["tests/hidden/**"],
        questions=[
            QuestionConfig("softmax", marker="task1"),
            QuestionConfig("loss", 2, ["tests/test_nn.py::test_loss"]),
        ],
        resources=[
            ResourceConfig(path="data/train.npz", source="../big/train.npz"),
            ResourceConfig(huggingface="distilbert/distilgpt2"),
        ],
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("editable = [", "is not valid TOML"),
        ('editible = ["a"]', "unknown key `editible`. Did you mean `editable`?"),
        ("zzz = 1", "The keys are: editable, starter, hidden, question, resource"),
        ('editable = "a"', "Expected `array`, got `str` - at `editable`"),
        ('colab = "https://example.org/hw.ipynb"', "on GitHub or Google Drive"),
        ('hidden = ["a"]', "apply only to a project"),
        (PROJECT + QUESTION + 'hidden = ["a"]', "[[question]] 1: unknown key `hidden`. Move it above"),
        (PROJECT + QUESTION + "points = -1", "[[question]] 1: Expected `float` >= 0.0 - at `points`"),
        (PROJECT + QUESTION + QUESTION, "Two questions have the name 'softmax'"),
        (PROJECT + '[[question]]\nname = "a"\nmarker = "m"\nanswer = "a.md"', "only one of `tests`, `marker` and `answer`"),
        ('[resource]\npath = "a"', "write each resource as a `[[resource]]` table"),
        ('[[resource]]\npath = "a"', "exactly one of `source`, `url` and `huggingface`"),
        ('[[resource]]\nsource = "a"', "Give the `path`"),
        ('[[resource]]\nsource = "a"\npath = "../a"', "must be below the working directory"),
        ('[[resource]]\nurl = "https://example.org/a"\npath = "a"', "needs the `sha256`"),
        ('[[resource]]\nsource = "a"\npath = "a"\nsha256 = "ab"', "64 hexadecimal digits"),
    ],
)  # fmt: skip
def test_invalid_config_names_the_cause(tmp_path, text, expected):
    with pytest.raises(GraderError) as raised:
        read_text(tmp_path, text)
    assert expected in str(raised.value) and "assignment.toml" in str(raised.value)
