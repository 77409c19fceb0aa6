"""The review pages: a real server, driven by a real browser."""

from playwright.sync_api import expect

import grader
from grader.storage.database import open_database
from tests.support.files import read_grade_rows
from tests.support.review import FIRST_STUDENT, SECOND_STUDENT, attach_plot, run_review_server
from tests.support.submissions import NotebookEditor


def press_and_wait(page, key):
    """Press `key`, and wait for the page that it loads."""
    with page.expect_event("load"):
        page.keyboard.press(key)


def open_question(page, url, question):
    page.goto(url)
    with page.expect_event("load"):
        page.click(f"a:text-is('{question}')")


def add_rubric_item(page, text, points):
    page.keyboard.type(f"r{text}")
    page.fill("#new-item .item-points", points)
    press_and_wait(page, "Enter")


def expect_text(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)


def read_points(review_results, question="choosing"):
    """Return the points for `question` and the pending points of the first two students."""
    return [(row[question], row["pending"]) for row in read_grade_rows(review_results).values()][:2]


def test_answer_page_scores_with_a_rubric_from_the_keyboard(review_results, page):
    with run_review_server(review_results) as url:
        open_question(page, url, "choosing")
        expect_text(page, "#prompt", "How would you choose the window?")
        expect_text(page, "#solution", "Leave each reading out")
        add_rubric_item(page, "Holds data out", "1.5")
        add_rubric_item(page, "Vague", "-0.25")
        unscored_page = review_results / f"feedback/{SECOND_STUDENT}.html"
        original_mtime = unscored_page.stat().st_mtime_ns
        page.keyboard.type("12cGood 1st try.")
        press_and_wait(page, "Control+Enter")
        expect_text(page, "main > h2", SECOND_STUDENT)
        assert read_points(review_results) == [("1.25", "0"), ("0", "2")]
        assert unscored_page.stat().st_mtime_ns == original_mtime
        page.keyboard.type("1")
        expect_text(page, "#progress", "0 of 3 left")

        page.fill(".rubric-item .item-points >> nth=0", "2")
        page.keyboard.press("Enter")
        expect_text(page, "#total", "2 / 2")
        assert read_points(review_results) == [("1.75", "0"), ("2", "0")]
        feedback = (review_results / f"feedback/{FIRST_STUDENT}.html").read_text()
        assert "Holds data out (+2)\nVague (-0.25)\nGood 1st try." in feedback

        with page.expect_event("load"):
            page.click(".delete >> nth=0")
        assert read_points(review_results) == [("0", "0"), ("0", "2")]
        page.keyboard.type("p3")
        expect_text(page, "#status", "Not saved. Give points from 0 to 2.")
        page.locator("#points").clear()
        page.locator("#points").press_sequentially("0,5")
        press_and_wait(page, "Enter")
        assert (page.url, read_points(review_results)[1]) == (url, ("0.5", "0"))
        updated_table = (review_results / "grades.csv").read_bytes()
    # The server rewrites every output when it stops.
    assert (review_results / "grades.csv").read_bytes() == updated_table
    assert "written answer" not in (review_results / "report.html").read_text()


def test_save_score_rejects_a_concurrent_edit(review_results, page, browser):
    with run_review_server(review_results) as url, browser.new_page() as other_page:
        for reviewer_page in (page, other_page):
            open_question(reviewer_page, url, "choosing")
        page.fill("#points", "2")
        expect_text(page, "#total", "2 / 2")
        other_page.fill("#points", "1")
        expect_text(other_page, "#status", "Someone else has scored this answer")
        assert read_points(review_results)[0] == ("2", "0")


def test_answer_page_renders_answers_without_scripts_and_hides_names(review_results, page):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    feedback = (review_results / f"feedback/{FIRST_STUDENT}.html").as_uri()
    with run_review_server(review_results) as url:
        for open_answer in (
            lambda: page.goto(feedback),
            lambda: open_question(page, url, "choosing"),
        ):
            open_answer()
            answer = page.locator(".answer").last
            assert answer.locator("strong").inner_text() == "Hold out"
            assert answer.locator("math msubsup").last.is_visible()
            assert answer.locator("img").evaluate("img => img.naturalWidth") == 40
            assert "<script>window.ran" in answer.inner_text()
            assert page.evaluate("window.ran") is None
        assert all(request.startswith((url, feedback)) for request in requests)

        page.keyboard.type(f"cWell done, {FIRST_STUDENT}.")
        page.keyboard.press("Escape")
        press_and_wait(page, "h")
        expect_text(page, "#answer", "I am [name].")
        page.keyboard.type("p2")
        expect_text(page, "#total", "2 / 2")
        assert (
            f"Well done, {FIRST_STUDENT}."
            in (review_results / f"feedback/{FIRST_STUDENT}.html").read_text()
        )
        for question in ("choosing", "moving_average"):
            open_question(page, url, question)
            for _ in range(3):
                assert "student-" not in (page.content() + page.url).lower()
                press_and_wait(page, "j")
    assert errors == []


def test_answer_page_requires_an_override_reason_and_flags_changed_work(
    example, review_results, page
):
    def regrade():
        grader.grade(example.bundle, review_results.parent / "class", review_results)

    with run_review_server(review_results) as url:
        open_question(page, url, "moving_average")
        page.keyboard.type("p2")
        page.keyboard.press("Enter")
        expect_text(page, "#status", "needs a reason")
        assert read_points(review_results, "moving_average")[0] == ("0", "2")
        page.fill("#comment", "Only the division is missing.")
        expect_text(page, "#total", "2 / 3")
        open_question(page, url, "choosing")
        page.keyboard.type("p1")
        expect_text(page, "#total", "1 / 2")

        notebook = review_results.parent / f"class/{FIRST_STUDENT}.ipynb"
        NotebookEditor(notebook).replace("= 'b'", "= 'a'").save(notebook)
        regrade()
        row = read_grade_rows(review_results)[FIRST_STUDENT]
        assert (row["total"], row["pending"]) == ("7", "0")
        assert (
            "Only the division" in (review_results / f"feedback/{FIRST_STUDENT}.html").read_text()
        )

        attach_plot(NotebookEditor(notebook).replace("owner", "author"), "blue").save(notebook)
        regrade()
        row = read_grade_rows(review_results)[FIRST_STUDENT]
        assert (row["total"], row["pending"], row["notes"].count("review it")) == ("4", "2", 2)
        page.fill("#points", "2")
        expect_text(page, "#status", "A regrade has changed this answer")
        page.reload()
        expect_text(page, "#change-notice", "changed after it was scored")
        with open_database(review_results):
            page.keyboard.press("y")
            expect_text(page, "#status", "Another command is using")
        press_and_wait(page, "Enter")
        assert read_points(review_results)[0] == ("1", "0")
