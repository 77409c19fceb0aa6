import pytest

from tests.support.masters import make_question


@pytest.mark.parametrize(
    ("solution", "stub"),
    [
        ("x = 60417 # solution", "x = ..."),
        ("x = 60417 #SOLUTION", "x = ..."),
        ("x = 60417 # solution: scale it", "x = ..."),
        ("x = 60417 # solution # noqa", "x = ..."),
        ("x = 60417 # scale it SOLUTION", "x = ..."),
        ("x: int = 60417  # Solution.", "x = ..."),
        ("x, y = 60417, 1  # SOLUTION: use both", "x, y = ..."),
        ("x[0] = y[60417] == 2  # SOLUTION", "x[0] = ..."),
        ("x = max(60417,\n        1)  # SOLUTION", "x = ..."),
        ("x = max(1,  # SOLUTION\n        60417)", "x = ..."),
        ("x = 1 + \\\n    60417  # SOLUTION", "x = ..."),
        ("%matplotlib inline\nx = [\n  60417,\n  1,  # SOLUTION\n]", "%matplotlib inline\nx = ..."),
        ("y = 1\nx = [60417,\n  1]  # SOLUTION NO PROMPT", "y = 1"),
        ("def f():\n    if True:  # SOLUTION\n        return 60417", "def f():\n    ..."),
        (
            "def f():\n    # begin solution\n    return 60417\n    # end solution",
            "def f():\n    ...",
        ),
        (
            "def f():\n    ### BEGIN SOLUTION\n    return 60417\n    ### END SOLUTION",
            "def f():\n    ...",
        ),
        ("def f():\n# BEGIN SOLUTION\n    return 60417\n# END SOLUTION", "def f():\n    ..."),
        ("# Solution\nx = 60417  # SOLUTION", "# Solution\nx = ..."),
        ("def f():\n    # SOLUTION\n    return 60417\ny = f()", "def f():\n    ...\ny = f()"),
        (
            "n = 2  # resolution\nx = 60417  # SOLUTION\n# find solution",
            "n = 2  # resolution\nx = ...\n# find solution",
        ),
    ],
)
def test_marked_code_is_replaced_by_a_stub(build_statically, solution, stub):
    handout, _, _ = build_statically(make_question("q", solution, "assert True"))
    assert handout == f'Now for q.\n{stub}\ngrader.check("q")'
