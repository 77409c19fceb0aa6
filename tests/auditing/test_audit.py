import landlockpy
from click.testing import CliRunner

import grader
from grader.cli import main
from tests.support.homework import HIDDEN, SOLUTION, write_edited_example


def test_audit_passes_strong_checks(tmp_path):
    report = grader.audit(write_edited_example(tmp_path, []))
    assert report
    assert (report.kill_rate, report.mistakes, report.alternatives) == (1, 2, 1)
    assert not report.knock_on
    assert not report.warnings


def test_audit_fails_weak_checks(tmp_path):
    comparison = (
        "assert_close(student.smoothing_error(*signal), reference.smoothing_error(*signal))"
    )
    flaky = '\n\n@check("moving_average")\ndef test_flaky(student, rng):\n    '
    edits = [
        (HIDDEN, comparison, "assert student.smoothing_error(*signal) is not None"),
        (HIDDEN, "", f"{flaky}assert student.moving_average([1.0], 1) < rng.uniform(0.8, 2)"),
        ("alternatives.py", "np.mean", "np.median"),
        ("mistakes.py", "", 'from grader.variants import equivalent\n'
         'equivalent("smoothing_error", "np.mean", "np.sum", reason="Pretend.")\n'
         'equivalent("smoothing_error", "np.mean", "np.prod", reason="Stale.")\n'),
    ]  # fmt: skip
    report = grader.audit(write_edited_example(tmp_path, edits))
    assert not report
    assert report.kill_rate < 0.9
    assert report.false_failures > 0
    assert [reason for _, reason in report.equivalent] == ["Pretend."]
    for message in (
        "+ errors = smooth + truth",
        "this mistake loses no points",
        "this alternative fails",
        "The solution fails hidden_checks.test_flaky on",
        "no mutant makes this change",
    ):
        assert message in report.text()


def test_audit_reports_failures_that_substitution_cannot_prevent(tmp_path):
    edits = [
        (SOLUTION, "truth: np.ndarray, window: int", "truth, window, average=moving_average"),
        (SOLUTION, "smooth = moving_average(", "smooth = average("),
    ]
    report = grader.audit(
        write_edited_example(tmp_path, edits), questions=["moving_average"], seeds=1
    )
    assert (
        "leaving moving_average unanswered also costs points of: smoothing_error" in report.text()
    )


def test_audit_fails_a_mistake_whose_points_become_pending(tmp_path):
    mistake = 'mistake("moving_average", "/ window", "/ __import__(\'no_such\')", hint="Wrong.")\n'
    source = write_edited_example(tmp_path, [("mistakes.py", "", mistake)])
    (miss,) = grader.audit(source, questions=["moving_average"], seeds=1).misses[:1]
    assert "leaves the points of moving_average pending" in miss
    assert "`no_such`" in miss


def test_audit_accepts_a_master(master_homework):
    report = grader.audit(master_homework.bundle.parents[2] / "hw.ipynb")
    assert report.killed >= 10
    assert not report.misses


def test_audit_warns_if_it_runs_unconfined(tmp_path, monkeypatch):
    monkeypatch.setattr(landlockpy, "supported", lambda: False)
    source = grader.new(tmp_path / "hw")
    result = CliRunner().invoke(main, ["audit", str(source), "--question", "noise_left"])
    assert result.exit_code == 0
    assert result.output.count("Warning: The solution ran unconfined") == 1
