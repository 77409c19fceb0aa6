"""report.html, in a real browser."""

from grader.checks.model import CheckResult
from grader.core.outcomes import Outcome
from grader.model.grades import Grade, QuestionScore
from grader.reports.outputs import write_outputs
from grader.storage.database import open_database
from tests.support.files import read_grade_rows
from tests.support.similarity import make_random_program


def get_texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def test_report_shows_flags_and_statistics(report_results, page):
    page.goto((report_results / "report.html").as_uri())
    unscored, suspect, unanswered, unreadable = get_texts(page, "#flags tr")
    assert unscored.startswith("choosing to score 10 written answers")
    assert suspect.startswith("noise_left nearly all fail 9 of the 10 who answered")
    assert unanswered.startswith("s10 no points Nothing was answered")
    assert unreadable.startswith("s11 unreadable s11.ipynb is damaged")
    bars = [text for text in get_texts(page, ".histogram > div") if " " in text]
    assert bars == ["1 0–9", "6 40–49", "3 70–79", "1 80–89"]
    assert get_texts(page, "#questions tr")[1] == "moving_average 1.91 / 3 1"
    assert get_texts(page, "#questions tr")[-1] == "choosing – / 2 1"


def test_report_groups_wrong_answers_by_output(report_results, page):
    page.goto((report_results / "report.html").as_uri())
    _, declared, undeclared, single = get_texts(page, "#failures .row > summary")
    assert "3 students moving_average That is each window's sum." in declared
    assert "2 students smoothing_error not yet named" in undeclared
    assert "1 student smoothing_error not yet named" in single
    page.click("#failures b:text('2 students')")
    (expanded_row,) = get_texts(page, "#failures .row[open]")
    assert "Expected" in expanded_row and "float(np.mean(errors**2))" in expanded_row
    assert expanded_row.endswith("s03, s04")


def test_report_shows_a_renamed_copy_side_by_side_without_changing_its_score(report_results, page):
    page.goto((report_results / "report.html").as_uri())
    assert get_texts(page, "#similarity summary") == ["s06 and s07 moving_average 100%"]
    page.click("#similarity summary")
    left, right = (side.bounding_box() for side in page.locator("#similarity pre").all())
    assert left["y"] == right["y"] and left["x"] < right["x"]
    assert "acc += x[i + window] - x[i]" in get_texts(page, "#similarity mark")
    assert {read_grade_rows(report_results)[name]["total"] for name in ("s06", "s07", "s08")} == {
        "7"
    }


def test_report_of_2000_students_is_bounded_in_size(tmp_path, page):
    with open_database(tmp_path) as database:
        database.connection.execute("PRAGMA synchronous = OFF")
        for index in range(2000):
            result = CheckResult(
                "Agrees.", True, 1, Outcome.WRONG, actual="60417", output_hash=str(index % 500)
            )
            score = QuestionScore("q", 1, results=[result], code=make_random_program(index % 1999))
            database.add_grade(Grade(f"s{index:04}", "hw.ipynb", "graded", 1, [score]), None, "")
        write_outputs(database, tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert get_texts(page, "#similarity summary") == ["s0000 and s1999 q 100%"]
    assert "400 groups of at most 4 students" in page.inner_text("#failures")
    assert page.evaluate("document.body.scrollHeight") < 2000
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
    assert "60417" not in (tmp_path / "feedback/s0000.html").read_text()
