import grader
from tests.support.files import read_grade_rows, write_tree
from tests.support.submissions import NotebookEditor, write_submissions

SOURCE = {
    "assignment.md": "```python\nimport torch\n```\n"
    + "".join(f"```question\nname: {n}\nwrite: fit.{n}\n```\n" for n in ("loss", "step", "train")),
    "solutions/fit.py": """
        import torch


        def loss(model, X, y):
            return ((model(X)[:, 0] - y) ** 2).mean()


        def step(model, optimizer, X, y):
            optimizer.zero_grad()
            loss(model, X, y).backward()
            optimizer.step()


        def train(X, y):
            model = torch.nn.Linear(2, 1)
            optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
            for _ in range(40):
                step(model, optimizer, X, y)
            return model
    """,
    "hidden_checks.py": """
        import torch
        from grader.checks import assert_close, assert_learns, check, run_inside

        X = torch.randn(60, 2, generator=torch.Generator().manual_seed(0))
        y = X @ torch.tensor([1.0, -2])

        @check("loss")
        def test_loss(student, reference):
            assert_close(student.loss(torch.sin, X, y), reference.loss(torch.sin, X, y))

        def run_two_steps(step, X, y):
            torch.manual_seed(1)
            model = torch.nn.Linear(2, 1)
            for _ in range(2):
                step(model, torch.optim.SGD(model.parameters(), lr=0.1), X, y)
            return model.weight

        @check("step")
        def test_step(student, reference):
            assert_close(*(run_inside(run_two_steps, n.step, X, y) for n in (student, reference)))

        @check("train")
        def test_learns(student):
            held_out = X[40:], y[40:]
            assert_learns(student.train, X[:40], y[:40], held_out=held_out, at_most=1e-3, steps=40)
    """,
}


def test_substitution_lets_training_pass_despite_a_wrong_loss_or_step(tmp_path):
    built = grader.build(write_tree(tmp_path / "hw", SOURCE), tmp_path / "dist")

    def open_solution():
        return NotebookEditor(built.solution)

    notebooks = {
        "loss": open_solution().replace("[:, 0]", ""),
        "step": open_solution().replace("optimizer.step()", "pass"),
        "both": open_solution().inside("loss", "return").inside("step", "return"),
        "loss_and_train": open_solution().replace("[:, 0]", "").replace("(40)", "(2)"),
    }
    grader.grade(built.bundle, write_submissions(tmp_path / "class", notebooks), tmp_path / "out")
    scores = {
        student: row["loss"] + row["step"] + row["train"]
        for student, row in read_grade_rows(tmp_path / "out").items()
    }
    assert scores == {"loss": "011", "step": "101", "both": "001", "loss_and_train": "010"}
