import pytest

from grader.execution.limits import Limits
from tests.support.homework import RESCALE
from tests.support.runs import grade_with_settings
from tests.support.submissions import NotebookEditor


@pytest.mark.parametrize("open_call", ["open('f', 'wb')", "tempfile.TemporaryFile()"])
def test_disk_limit_counts_named_and_deleted_files(master_homework, tmp_path, open_call):
    source = f"""
        import tempfile, time
        if f := {open_call}:
            f.write(bytes(8 << 20)); time.sleep(0.1)
    """
    editor = NotebookEditor(master_homework.solution).add(source, before=RESCALE)
    limits = Limits(20, 4 << 30, disk=5 << 20)
    grade = grade_with_settings(master_homework, editor.save(tmp_path / "a.ipynb"), limits)
    assert grade.total == 3
    assert "It wrote more than" in grade.notes[0]
