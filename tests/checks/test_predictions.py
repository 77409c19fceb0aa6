import pytest

from grader.checks import read_predictions, score_predictions
from grader.core.errors import CheckFailure

LABELS = {1: 0, 2: 1, 3: 1, 4: 0}


def write_csv(directory, content):
    (directory / "p.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory / "p.csv"


@pytest.mark.parametrize(
    "content",
    [
        "id,label\n1,0\n2,1\n3,1\n4,1\n",
        "\ufeffLabel ; ID\r\n1;4\r\n\r\n0;1\r\n1,0;2\r\n1;3\r\n;\r\n",
        "sep=|\nid|y\n1|0\n2|1\n3|1\n4|1\n9|0\n",
        "id\tlabel\n1\t0\n2\t1\n3\t1\n4\t1".encode("utf-16"),
        "Prévisions, modèle 2\n\nid;label\n1;0\n2;1\n3;1\n4;1\n".encode("cp1252"),
        ",id,label\n0,1,False\n1,2,True\n2,3,True\n3,4,True\n",
        "# id label\n1.000e+00 0.0e+00\n2.000e+00 1.0e+00\n3.000e+00 1.0e+00\n4.000e+00 1.0e+00\n",
        "001,0\r002,1\r003,1\r004,1\r004,1\r",
        'ImageId,Class\n"1",tensor(0)\n"2",[1]\n"3",np.int64(1)\n"4","tensor([1], device=\'cuda:0\')"\n',
        ",0\n1,0\n2,1\n3,1\n4,1\n",
    ],
)
def test_file_as_people_save_it_scores_like_a_clean_one(tmp_path, content):
    assert score_predictions(write_csv(tmp_path, content), LABELS) == 0.75


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,label\n1,0\n2,\n", "no prediction for 3 of 4 ids, such as 2, 3, 4"),
        ("id,label\n1,0\n1,1\n", "two predictions for id 1"),
        ("label\n0\n1\n1\n0\n", "needs a header with the column `id`"),
        (",label\n0,0\n1,1\n2,1\n3,0\n4,0\n", "needs a header with the column `id`"),
        ("id,a,b\n1,0,0\n", "exactly one other column"),
        ("id,label\n1,0,5\n", "Write decimals with a point"),
        ("id,label\n1,0.2\n2,0.9\n3,0.8\n4,0.1\n", "No prediction is a class label"),
        (b"PK\3\4\0\0", "Save it as CSV"),
        pytest.param("x" * (2 << 20), "has a line of more than", id="long line"),
    ],
)
def test_ambiguous_or_incomplete_file_fails_with_its_cause(tmp_path, content, expected):
    with pytest.raises(CheckFailure, match=expected):
        score_predictions(write_csv(tmp_path, content), LABELS)


def test_ids_keep_their_digits_and_distinct_spellings(tmp_path):
    path = write_csv(tmp_path, f"id,y\n07,Cat\n7,dog\n{10**20},1\n{10**20 + 1},2\n")
    assert read_predictions(path, ["7", "07"], choices=["cat", "DOG"]) == ["dog", "cat"]
    assert read_predictions(path, [10**20 + 1, 10**20]) == [2, 1]
    with pytest.raises(CheckFailure, match="must be one of cat"):
        read_predictions(path, ["7", "07"], choices=["cat"])


def test_regression_metrics_need_finite_numbers(tmp_path):
    path = write_csv(tmp_path, "id,x,y\n1,9,3\n2,9,-3\n3,9,nan\n")
    assert score_predictions(path, {1: 0, 2: 1}, "rmse", value_column="y") == pytest.approx(
        12.5**0.5
    )
    assert score_predictions(path, {1: 0, 2: 1}, "mae", value_column="y") == 3.5
    with pytest.raises(CheckFailure, match="in place of a finite number"):
        score_predictions(path, {3: 0}, "mae", value_column="y")
