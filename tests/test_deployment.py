import ast

import pytest

from grader.deployment import HANDOUT_PACKAGES, list_source_files


@pytest.mark.parametrize("package", HANDOUT_PACKAGES)
def test_handout_packages_parse_as_python_3_10(package):
    paths = list_source_files([package])
    assert paths
    for path in paths:
        ast.parse(path.read_text(encoding="utf-8"), path, feature_version=(3, 10))
