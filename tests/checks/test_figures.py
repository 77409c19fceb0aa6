"""`get_figure` and `assert_same_figure`, on figures from matplotlib, pandas and seaborn."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns

import grader
from grader.checks import assert_same_figure, get_figure
from grader.core.errors import CheckFailure
from grader.rpc.local import LocalRpcClient
from grader.rpc.proxies import Namespace
from tests.support.files import write_page_files
from tests.support.submissions import NotebookEditor, write_submissions

DATA = pd.DataFrame(
    {"x": [1.0, 2, 3, 5], "y": [4.0, 1, 3, 2], "z": [2.0, 2, 6, 7], "kind": list("abbb")}
)
LINES = "plt.plot(d.x, d.y, label='y'); plt.plot(d.x, d.z, label='z'); plt.legend()"
BARS, HISTOGRAM = "plt.bar(['a', 'b'], [1, 3])", "plt.hist(d.z, bins=3)"
POINTS, CLASSES = "plt.scatter(d.x, d.y)", "plt.scatter(d.x, d.y, c=d.kind == 'a')"
IMAGE = "plt.imshow(d[['x', 'y']])"
GRID = "_, (a, b) = plt.subplots(1, 2); a.plot(d.x); b.plot(d.y)"


def draw_figure(source):
    namespace = {"d": DATA, "np": np, "plt": plt, "sns": sns}
    exec(f"def draw():\n    {source}", namespace)
    return get_figure(Namespace(LocalRpcClient(namespace)).draw)


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        (LINES, "d.plot(x='x', y=['z', 'y'], style='o--'); plt.show(); plt.clf()"),
        (LINES, "sns.lineplot(d.set_index('x')[['y', 'z']])"),
        ("plt.plot(d.x, d.y)", "return sns.relplot(d, x='x', y='y', kind='line')"),
        ("plt.plot(d.x, d.y)", "plt.figure(); plt.plot(d.x[::-1], d.y[::-1]); plt.close()"),
        ("plt.plot(np.sin(np.pi * d.x / 2))", "plt.plot(np.sin(np.pi * d.x.astype('f') / 2))"),
        ("plt.axhline(2)", "plt.axhline(2.0, color='k', linestyle=':')"),
        (BARS, "return d.kind.value_counts().plot.bar()"),
        (BARS, "sns.countplot(d, x='kind', hue='kind', legend=True)"),
        (BARS, "plt.bar([0, 1], [1, 3]); plt.xticks([0, 1], ['a', 'b'])"),
        ("plt.bar(d.x, d.y)", "sns.barplot(d, x='x', y='y')"),
        ("plt.barh(['a', 'b'], [1, 3])", "sns.countplot(d, y='kind')"),
        (HISTOGRAM, "sns.histplot(d.z, bins=3)"),
        (HISTOGRAM, "d.z.plot.hist(bins=3, rwidth=0.8); plt.xticks([2, 7])"),
        (POINTS, "plt.plot(d.x[::-1].astype('float32'), d.y[::-1], 'r.')"),
        (CLASSES, "sns.scatterplot(d, x='x', y='y', hue='kind')"),
        (CLASSES, "[plt.plot(g.x, g.y, 'o') for _, g in d.groupby('kind')]"),
        (IMAGE, "sns.heatmap(d[['x', 'y']], annot=True)"),
        (IMAGE, "plt.colorbar(plt.pcolormesh(d[['x', 'y']][::-1]))"),
        (GRID, "plt.subplot(122).plot(d.y); plt.subplot(121).plot(d.x)"),
    ],
)
def test_figures_are_equal_however_they_were_drawn(expected, actual):
    assert_same_figure(draw_figure(actual), draw_figure(expected))


@pytest.mark.parametrize(
    ("expected", "actual", "message"),
    [
        (LINES, "plt.plot(d.x, d.y)", "number of lines in the plot: 1, not 2"),
        (LINES, "plt.plot(d.x, d.z); plt.plot(d.x, d.z)", "a line's y"),
        (LINES, "plt.plot(d.x, d.y); plt.plot(d.x, d.z)", "Missing: the legend"),
        ("plt.semilogy([1, 1e-7])", "plt.semilogy([1, 1e-8])", "a line's y"),
        (LINES, f"{LINES}; plt.yscale('log')", "the y scale"),
        (f"{BARS}; plt.title('Counts')", BARS, "Missing: the title"),
        (BARS, "plt.bar(['b', 'a'], [1, 3])", "a bar's position|the bar at"),
        (BARS, "plt.barh(['a', 'b'], [1, 3])", "should be vertical"),
        ("d[['y', 'z']].plot.bar(stacked=True)", "d[['y', 'z']].plot.bar()", "should be stacked"),
        (HISTOGRAM, "plt.hist(d.z, bins=3, density=True)", "the bar at"),
        (POINTS, "plt.scatter(d.y, d.x)", "the points"),
        (POINTS, "plt.plot(d.x, d.y)", "number of lines"),
        (CLASSES, POINTS, "colours or markers"),
        (CLASSES, "plt.scatter(d.x, d.y, c=d.x == 2)", "the points"),
        (IMAGE, "plt.imshow(d[['x', 'y']], origin='lower')", "the image"),
        (GRID, GRID.replace("(a, b)", "(b, a)"), "subplot 1"),
        (POINTS, "plt.subplots()", "Nothing was plotted"),
    ],
)
def test_a_difference_is_named(expected, actual, message):
    with pytest.raises(CheckFailure, match=message):
        assert_same_figure(draw_figure(actual), draw_figure(expected))


def test_equal_labels_detect_a_swapped_legend():
    expected, lines = draw_figure(LINES), "plt.plot(d.x, d.y); plt.plot(d.x, d.z)"
    assert_same_figure(draw_figure(f"{lines}; plt.legend(['Y', 'Z'])"), expected, labels="equal")
    swapped = draw_figure(f"{lines}; plt.legend(['z', 'y'])")
    assert_same_figure(swapped, expected)
    with pytest.raises(CheckFailure, match="a line's label"):
        assert_same_figure(swapped, expected, labels="equal")


def test_a_reference_without_comparable_data_is_rejected():
    figure = draw_figure("plt.pie(d.x)")
    with pytest.raises(ValueError, match="no lines, bars, points or images"):
        assert_same_figure(figure, figure)


def test_an_open_figure_is_left_unchanged_and_can_be_read():
    figure, axes = plt.subplots()
    axes.plot([1, 2])
    assert len(draw_figure("d.y.plot.bar()").axes[0].bars) == 4
    assert plt.gcf() is figure
    (description,) = get_figure(Namespace(LocalRpcClient({"ax": axes})).ax).axes
    plt.close(figure)
    assert ([line.y.tolist() for line in description.lines], description.bars) == ([[1, 2]], [])


def test_documented_example_is_graded_and_shows_the_figures(tmp_path):
    built = grader.build(write_page_files("docs/plots.md", tmp_path) / "curves", tmp_path / "dist")
    notebooks = {
        "correct": NotebookEditor(built.solution).replace(
            "plt.legend()", "plt.legend(); plt.show()"
        ),
        "linear": NotebookEditor(built.solution).replace("semilogy", "plot"),
    }
    submissions = write_submissions(tmp_path / "class", notebooks)
    grades = grader.grade(built.bundle, submissions, tmp_path / "out", jobs=1).grades
    assert [grade.total for grade in grades] == [1, 0]
    feedback = (tmp_path / "out/feedback/linear.html").read_text()
    assert feedback.count("data:image/png") == 2
    (verdict,) = grader.check(submissions / "linear/hw.ipynb").verdicts
    assert "the y scale" in verdict.text
