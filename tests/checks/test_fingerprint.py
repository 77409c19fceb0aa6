import numpy as np
import pandas as pd
import pytest
import torch

from grader.checks.fingerprint import compute_fingerprint, match_fingerprints


@pytest.mark.parametrize("convert", [complex, np.array, torch.tensor])
def test_fingerprint_depends_on_the_imaginary_part(convert):
    fingerprint = compute_fingerprint(convert(1 + 2j))
    assert match_fingerprints(fingerprint, compute_fingerprint(convert(1 + 2j)))
    assert not match_fingerprints(fingerprint, compute_fingerprint(convert(1 - 2j)))


def test_fingerprint_depends_on_the_labels_and_cells_of_a_data_frame():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": ["x", "y"]})
    fingerprint = compute_fingerprint(frame)
    assert match_fingerprints(fingerprint, compute_fingerprint(frame.convert_dtypes()))
    for changed in (frame.replace(2.0, 3.0), frame.replace("y", "z"), frame.set_axis([1, 2])):
        assert not match_fingerprints(fingerprint, compute_fingerprint(changed))
