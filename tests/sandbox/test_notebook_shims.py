import subprocess
import sys

import grader
from tests.support.causes import read_verdicts
from tests.support.files import write_tree
from tests.support.submissions import NotebookEditor, write_submissions

# `process_cpu_count` sets the default size of pools from Python 3.13.
COUNT_CPUS = """
import concurrent.futures, os
from grader.sandbox.notebook_shims import install_shims
os.sched_getaffinity = lambda pid: set(range(64))
install_shims()
print(os.cpu_count(), concurrent.futures.ProcessPoolExecutor()._max_workers)
"""


def test_default_pool_size_does_not_depend_on_the_machine():
    output = subprocess.check_output([sys.executable, "-c", COUNT_CPUS], text=True)
    assert output.split() == ["2", "2"]


PLOT_SOURCE = {
    "assignment.md": "```python\nimport matplotlib.pyplot as plt\nimport pandas as pd\n```\n"
    "```question\nname: bars\nwrite: plots.bars\n```\n",
    "solutions/plots.py": """
        import matplotlib.pyplot as plt


        def bars(series):
            _, axes = plt.subplots()
            return series.plot.bar(ax=axes)
    """,
    **{
        f"{visibility}_checks.py": """
            import pandas as pd
            from grader.checks import check, run_inside

            def count_bars(axes):
                return len(axes.patches)

            @check("bars")
            def test_bars(student):
                assert run_inside(count_bars, student.bars(pd.Series([1, 2, 3]))) == 3
        """
        for visibility in ("public", "hidden")
    },
}


def test_begin_check_closes_the_figures_of_earlier_cells_and_checks(tmp_path):
    built = grader.build(write_tree(tmp_path / "hw", PLOT_SOURCE), tmp_path / "dist")
    editor = NotebookEditor(built.solution)
    editor.write("def bars", "def bars(series):\n    return series.plot.bar()")
    editor.add("bars(pd.Series([4, 5]))", before='check("bars")')
    grader.grade(
        built.bundle, write_submissions(tmp_path / "class", {"a": editor}), tmp_path / "out"
    )
    assert read_verdicts(tmp_path / "out") == {"a": {}}
