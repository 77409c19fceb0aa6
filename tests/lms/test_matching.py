"""Matching grades to rows: groups, and downloads whose ids are in no gradebook."""

import zipfile

import pytest

import grader
from tests.support.lms import export_download, get_skip_reasons, read_column, write_file

GROUP_WORKSHEET = (
    "Identifier,Full name,Group,Grade,Maximum grade\n"
    "Participant 1,Student A,R&D: l'équipe,,3\nParticipant 2,Student B,Team_1,,3\n"
    "Participant 3,Student C,Team_1,,3\nParticipant 4,Student D,Default group,,3\n"
    "Participant 5,Student E,a/b,,3\nParticipant 6,Student F,a:b,,3\n"
)


def make_moodle_download(points_by_name):
    return {f"{n}_assignsubmission_file/hw.ipynb": points for n, points in points_by_name.items()}


def test_a_moodle_groups_id_is_not_taken_for_a_participants(tmp_path):
    points = {"Team 1_1": 1, "Ramp;D léquipe_2": 2, "Default group": 3, "ab_3": 3, "Deleted_5": 3}
    exported = export_download(tmp_path, make_moodle_download(points), GROUP_WORKSHEET)
    assert read_column(exported) == ["2", "1", "1", "3", "", ""]
    reasons = get_skip_reasons(exported)
    assert (reasons["ab_3"], reasons["Deleted_5"]) == ("unmatched", "unmatched")
    with zipfile.ZipFile(exported.feedback) as archive:
        assert archive.namelist().count("Team 1_1_assignsubmission_file_feedback.html") == 1


def test_moodle_4_0_has_a_directory_for_each_member(tmp_path):
    download = make_moodle_download({"Team 1-Student B_2": 1, "Team 1-Participant_3": 2})
    assert read_column(export_download(tmp_path, download, GROUP_WORKSHEET))[:3] == ["", "1", "2"]


def test_a_moodle_id_is_not_used_with_another_persons_name(tmp_path):
    download = make_moodle_download({"Team A_1": 1, "Student Renamed_2": 2, "Participant_3": 3})
    worksheet = "Identifier,Full name,Grade\n" + "".join(
        f"Participant {number},Student {letter},\n" for number, letter in enumerate("ABC", 1)
    )
    assert read_column(export_download(tmp_path, download, worksheet)) == ["", "2", "3"]


def test_canvas_group_members_get_the_grade_if_the_roster_is_given(tmp_path):
    download = {"group1_11_501_hw.ipynb": 2, "cstudent_13_502_hw.ipynb": 3}
    gradebook = "Student,ID,hw (1)\nPoints Possible,,3\n" + "".join(
        f'"{letter}, Student",{number},\n' for number, letter in enumerate("ABCD", 11)
    )
    exported = export_download(tmp_path, download, gradebook)
    assert read_column(exported)[1:] == ["2", "", "3", ""]
    assert "group1_11. Give --groups" in exported.warnings[0]

    roster = "name,canvas_user_id,group_name\nA,11,Group 1\nB,12,Group 1\nC,13,Two\nD,14,Two\n"
    roster_path = write_file(tmp_path / "groups.csv", roster)
    exported = export_download(tmp_path, download, gradebook, groups=roster_path)
    assert read_column(exported)[1:] == ["2", "2", "3", ""]  # C did not submit for the group
    with pytest.raises(grader.GraderError, match="lacks the column canvas_user_id"):
        export_download(tmp_path, download, gradebook, groups=tmp_path / "gradebook.csv")


BRIGHTSPACE_GRADEBOOK = (
    "OrgDefinedId,Username,Last Name,First Name,hw Points Grade,End-of-Line Indicator\n"
    "#5,#student,O'Bé,One,,#\n#6,#b1,B,Student,,#\n#7,#b2,B,Student,,#\n#8,#c,C,Student,,#\n"
)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("One OBé", {}, ["2", "", "", "3"]),
        ("O'Bé, One", {}, ["2", "", "", "3"]),
        ("student One O'Bé", {}, ["2", "", "", "3"]),
        ("b2 Preferred B", {}, ["", "", "2", "3"]),
        ("Student B", {}, ["", "", "", "3"]),
        ("Student Withdrawn", {}, ["", "", "", "3"]),
        ("Student B", {"matches": {"Student B_6": "b2"}}, ["", "", "2", "3"]),
        ("Team", {"matches": {"Team_6": "b1, 7"}}, ["", "2", "2", "3"]),
    ],
)
def test_brightspace_matches_by_user_name_or_unique_full_name(tmp_path, name, options, expected):
    download = {
        f"6-90 - {name} - Mar 1, 2027 900 AM/hw.ipynb": 2,
        "5-90 - Student C - Mar 1, 2027 900 AM/hw.ipynb": 3,
    }
    exported = export_download(tmp_path, download, BRIGHTSPACE_GRADEBOOK, **options)
    assert read_column(exported) == expected
