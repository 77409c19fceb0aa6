"""Moodle's grading worksheet: due dates, drafts, translations and the rules of its import."""

import csv
import io

import pytest

from tests.support.lms import export_download, get_skip_reasons, read_column

LANGUAGES = {
    "en": {
        "header": "Identifier,Full name,Email address,Status,Allow submissions from,Due date,Cut-off date,Group,Grade,Maximum grade,Grade can be changed,Last modified (submission),Last modified (grade)",
        "words": ["Participant ", "Submitted for grading", "Draft (not submitted)", "Extension granted until:", "Yes", "No", "3.00"],
        "times": ["Monday, 1 March 2027, 11:59 PM", "Wednesday, 3 March 2027, 1:00 PM", "Thursday, 4 March 2027, 11:59 PM"],
    },
    "de": {
        "header": "ID,Vollständiger Name,E-Mail-Adresse,Status,Abgabebeginn,Fälligkeitsdatum,Letzte Abgabemöglichkeit,Gruppe,Bewertung,Bestwertung,Bewertung kann geändert werden,Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung)",
        "words": ["Teilnehmer/in", "Zur Bewertung abgegeben", "Entwurf (nicht abgegeben)", "Verlängertes Abgabeende bis:", "Ja", "Nein", "3,00"],
        "times": ["Montag, 1. März 2027, 23:59", "Mittwoch, 3. März 2027, 13:00", "Donnerstag, 4. März 2027, 23:59"],
    },
    "ja": {
        "header": "ID,氏名,メール,ステータス,開始日時,終了日時,遮断日時,グループ,評点,最大評点,変更可,更新 (提出),更新 (評定)",
        "words": ["参加者", "評定のために提出済み", "下書き (未提出)", "延長:", "Yes", "No", "3.00"],
        "times": ["2027年 03月 1日(月曜日) 23:59", "2027年 03月 3日(水曜日) 13:00", "2027年 03月 4日(木曜日) 23:59"],
    },
}  # fmt: skip
NAMES = ["On time", "Late", "Override", "Extension", "Draft", "Locked"]
DOWNLOAD = {f"{name}_{n}_assignsubmission_file/hw.ipynb": 3 for n, name in enumerate(NAMES, 1)}
PENALTY = {"due": "2027-03-01 23:59", "daily_penalty": 10}


def make_worksheet(language, status_suffix=" -  - ", has_groups=False):
    """Return a worksheet with a row for each of `NAMES`. The first has a grade already."""
    label, submitted, draft, extension, yes, no, maximum = LANGUAGES[language]["words"]
    due, late, extended = LANGUAGES[language]["times"]
    cases = [
        (submitted, due, yes, due),
        (submitted, due, yes, late),
        (submitted, extended, yes, late),
        (f"{submitted} - {extension} {extended}", due, yes, late),
        (draft, due, yes, due),
        (submitted, due, no, due),
    ]
    rows = [LANGUAGES[language]["header"].split(",")]
    for number, (name, (status, own_due, can_change, time)) in enumerate(
        zip(NAMES, cases, strict=True), 1
    ):
        identity = [f"{label}{number}", name, f"{number}@example.edu", status + status_suffix]
        grade, graded_at = ("1", late) if number == 1 else ("", "-")
        group = f"Team {number % 2}"
        rows.append(
            [*identity, "", own_due, "", group, grade, maximum, can_change, time, graded_at]
        )
    csv.writer(buffer := io.StringIO()).writerows(
        row if has_groups else row[:7] + row[8:] for row in rows
    )
    return buffer.getvalue()


@pytest.mark.parametrize("status_suffix", ["", " -  - "])
@pytest.mark.parametrize("language", LANGUAGES)
def test_due_dates_extensions_drafts_and_locks_apply(tmp_path, language, status_suffix):
    exported = export_download(
        tmp_path, DOWNLOAD, make_worksheet(language, status_suffix), **PENALTY
    )
    late_points = "2,4" if language == "de" else "2.4"
    assert read_column(exported) == ["3", late_points, "3", "3", "", ""]
    assert get_skip_reasons(exported) == {"Draft_5": "draft", "Locked_6": "locked"}


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_member_of_a_group_has_their_own_due_date(tmp_path, language):
    download = {"Team 0_1_assignsubmission_file/hw.ipynb": 2}
    worksheet = make_worksheet(language, has_groups=True)
    assert export_download(tmp_path, download, worksheet, **PENALTY).filled == {
        "Team 0_1: Late (2)": 1.4,
        "Team 0_1: Extension (4)": 2,
    }


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"daily_penalty": 10}, ["3", "2.4", "3", "3", "", ""]),
        (PENALTY | {"due": "2027-03-02 23:59"}, ["3", "2.7", "3", "3", "", ""]),
        (PENALTY | {"extensions": {"3": "2027-03-03 12:00"}}, ["3", "2.4", "2.7", "3", "", ""]),
        ({"include_drafts": True}, ["3", "3", "3", "3", "3", ""]),
    ],
)
def test_options_combine_with_the_worksheet(tmp_path, options, expected):
    exported = export_download(tmp_path, DOWNLOAD, make_worksheet("en"), **options)
    assert read_column(exported) == expected


def test_an_unparsable_extension_is_not_penalized(tmp_path):
    worksheet = make_worksheet("en").replace("Thursday, 4 March 2027, 11:59 PM", "04/03/2027 23:59")
    exported = export_download(tmp_path, DOWNLOAD, worksheet, **PENALTY)
    reasons = get_skip_reasons(exported)
    assert (reasons["Override_3"], reasons["Extension_4"]) == ("undecided", "undecided")


def test_a_translated_grading_time_is_rewritten_so_that_moodle_imports_the_row(tmp_path):
    exported = export_download(tmp_path, DOWNLOAD, make_worksheet("de"))
    assert read_column(exported, "Zuletzt geändert (Bewertung)")[:2] == ["2027-03-03 13:00", "-"]


def test_no_grade_is_written_that_moodle_would_skip(tmp_path):
    download = dict(zip(DOWNLOAD, [0, 0, 2, 3], strict=False))
    worksheet = make_worksheet("en").replace(",1,3.00", ",0.00,3.00").replace("3.00", "2.00")
    exported = export_download(tmp_path, download, worksheet, scale=False)
    assert read_column(exported)[:4] == ["0.00", "0.000001", "2", ""]
    assert exported.filled == {"On time_1": 0, "Late_2": 0, "Override_3": 2}
    assert get_skip_reasons(exported)["Extension_4"] == "too high"
    assert "Import it before the feedback zip" in exported.warnings[0]
    assert "each 0 is written as 0.000001" in exported.warnings[1]
