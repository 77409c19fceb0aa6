"""Make `pytest DIRECTORY` run an assignment's checks, with the reference as the student.

pytest loads this module in every project, so it imports the rest of the package only on use.
"""

from pathlib import Path
from types import ModuleType

import pytest

_CHECK_FILES = ("public_checks.py", "hidden_checks.py")


def pytest_configure(config: pytest.Config) -> None:
    for name in _CHECK_FILES:
        config.addinivalue_line("python_files", name)


def pytest_pycollect_makemodule(
    module_path: Path, parent: pytest.Collector
) -> pytest.Module | None:
    if module_path.name in _CHECK_FILES and module_path.with_name("assignment.md").exists():
        return _CheckModule.from_parent(parent, path=module_path)
    return None


class _CheckModule(pytest.Module):
    def _getobj(self) -> ModuleType:
        from .authoring import pytest_fixtures
        from .authoring.compiler.collection import load_check_module

        module, _ = load_check_module(self.path.parent, self.path.stem, self.path.parent.name)
        # Only this module gets the fixtures, because other tests may use the same names.
        for index, fixture in enumerate(pytest_fixtures.FIXTURES):
            setattr(module, f"_fixture_{index}", fixture)
        return module

    def collect(self) -> list[pytest.Item | pytest.Collector]:
        from .authoring.pytest_fixtures import assign_case_indices

        items = list(super().collect())
        assign_case_indices(items)
        return items
