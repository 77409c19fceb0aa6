"""The forms of the gradebooks of Canvas and Brightspace."""

import pytest

from tests.support.lms import export_grades


@pytest.mark.parametrize(
    ("template", "system"),
    [
        ("LastName,FirstName,ID,SIS Login ID,Section,hw (1)\n,,,,,Manual Posting\n    Points Possible,,,,,6.00\nA,Student,11,a1,S,{}\n", "Canvas"),
        ("Student,ID,SIS Login ID,hw (1)\nPoints Possible,,,6.0\nA,11.0,a1,{}\n", "Canvas"),
        ("Étudiant,Identifiant,Connexion SIS,Section,hw (1)\nPoints possibles,,,,6.00\nA,11,a1,S,{}\n", "Canvas"),
        ("Nachname,Vorname,ID,SIS-Anmelde-ID,hw (1)\nMögliche Punkte,,,,6.00\nA,Student,11,a1,{}\n", "Canvas"),
        ("Username,Last Name,hw Points Grade <Numeric MaxPoints:6 Category:A>,hw Scheme Symbol,End-of-Line Indicator\n#a1,A,{},,#\n", "Brightspace"),
        ("OrgDefinedId\thw Points Grade <Numeric MaxPoints:6>\tEnd-of-Line Indicator\nA1\t{}\t#\n", "Brightspace"),
    ],
)  # fmt: skip
def test_the_students_and_the_maximum_are_found(tmp_path, template, system):
    exported = export_grades(tmp_path, template.format(""), {"a1": None}, scale=True)
    assert (exported.system, exported.gradebook.read_text()) == (system, template.format(5))


def test_brightspace_warns_of_a_grade_that_it_may_cap(tmp_path):
    gradebook = "Username,hw Points Grade <Numeric MaxPoints:2>\n#a1,\n"
    exported = export_grades(tmp_path, gradebook, {"a1": None}, scale=False)
    assert "capped unless the item has Can Exceed" in exported.warnings[0]
