"""A differential test: random notebooks run in a real Jupyter kernel, and are then graded.

Each answer is right or wrong, and is written with a random habit. A public check that passes in
the kernel must not silently lose points, and an ordinary wrong answer must not become pending.
Set KERNEL_PARITY_COUNT for more notebooks.
"""

import os
import random
import shutil

import nbformat
from nbclient import NotebookClient

import grader
from tests.support.causes import LOAD, TOTAL, WEIGHT, read_verdicts, write_physics_homework
from tests.support.files import write_tree
from tests.support.submissions import NotebookEditor

NOTEBOOK_COUNT = int(os.environ.get("KERNEL_PARITY_COUNT", "6"))
# By question: text in its cell, and its right and wrong answers, in which `{g}` is the constant.
ANSWERS = {
    "weight": (WEIGHT, "def weight(mass):\n    return mass * {g}", "def weight(mass):\n    return mass + {g}"),
    "cargo": (TOTAL, "def total(masses):\n    return sum(map(clip, masses)) * {g}", "def total(masses):\n    return sum(masses) * {g}"),
    "load": (LOAD, "load = 3 * {g}", "load = 5 * {g}"),
}  # fmt: skip
# Ways to obtain the constant: the cells that come first, and an expression. `{n}` is unique, and
# `{laptop}` is a directory of the student's machine. These work in the grader too.
PORTABLE_HABITS = [
    ([], "GRAVITY"),
    (["%%time\ng{n} = GRAVITY"], "g{n}"),
    (["np.save('{tmp}/g{n}.npy', GRAVITY)"], "float(np.load('{tmp}/g{n}.npy'))"),
    (["import os\nopen(os.path.expanduser('~/g{n}'), 'w').write('9.81')"], "float(open(os.path.expanduser('~/g{n}')).read())"),
    (["!echo 9.81 > {tmp}/g{n}", "lines{n} = !cat {tmp}/g{n}"], "float(lines{n}[0])"),
    (["%load_ext autoreload\n%autoreload 2", "%%writefile m{n}.py\ndef get(): return 1", "import m{n}", "import time; time.sleep(0.01)",
      "%%writefile m{n}.py\ndef get(): return 9.81"], "m{n}.get()"),
    (["%run helpers.ipynb"], "helper_gravity"),
    (["%run helpers.py"], "script_gravity"),
    (["from helpers import script_gravity as g{n}"], "g{n}"),
    (["import shared_library"], "shared_library.GRAVITY"),
    (["%env G{n}=9.81", "import os"], "float(os.environ['G{n}'])"),
    (["from concurrent.futures import ThreadPoolExecutor\nwith ThreadPoolExecutor() as pool:\n    g{n} = pool.submit(float, GRAVITY).result()"], "g{n}"),
]  # fmt: skip
# These depend on the student's machine, so a wrong answer may be pending too.
LOCAL_HABITS = [
    ([], "float(open('{laptop}/g.txt').read())"),
    (["import pathlib\nroot{n} = pathlib.Path('{laptop}')", "g{n} = float((root{n} / 'g.txt').read_text())"], "g{n}"),
    (["import shutil\nshutil.copy('{laptop}/g.txt', 'g{n}.txt')"], "float(np.loadtxt('g{n}.txt'))"),
    (["import sys\nsys.path.append('{laptop}')\nimport laptop_library"], "laptop_library.GRAVITY"),
    (["import sys\nsys.path.append('{laptop}')\nfrom laptop_library import *"], "laptop_gravity"),
    (["from toolbox import added_gravity"], "added_gravity"),
    (["values{n} = []\nimport time\nfor _ in range(1):\n    time.sleep(3.5)\n    values{n}.append(GRAVITY)"], "sum(values{n})"),
]  # fmt: skip
NOISE = [
    "%matplotlib inline", "%pip --version", "1 / 0", "print(undefined_name)", "import no_such_package",
    "!ls", "np.save('{laptop}/log.npy', 1)", "%timeit -n1 -r1 sum([1])", "this is a note",
]  # fmt: skip
SUBMITTED_FILES = {
    "helpers.py": "script_gravity = 9.81\n",
    "helpers.ipynb": nbformat.writes(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("helper_gravity = 9.81")])
    ),
    "toolbox.py": "added_gravity = 9.81\ndef clip(x):\n    return max(x, 0)\n",
}


def generate_notebook(built, rng, paths):
    """Return a notebook, and the questions whose wrong answers have no excuse."""
    editor, plainly_wrong = NotebookEditor(built.solution), set()
    for number, (question, (substring, right, wrong)) in enumerate(ANSWERS.items()):
        is_right, is_local = rng.random() < 0.7, rng.random() < 0.35
        cells, expression = rng.choice(LOCAL_HABITS if is_local else PORTABLE_HABITS)
        sources = [*rng.sample(NOISE, 2), *cells]
        expression = expression.format(n=number, **paths)
        answer, check = (right if is_right else wrong).format(g=expression), f'check("{question}")'
        for source in sources:
            editor.add(source.format(n=number, **paths), before=substring)
        editor.write(substring, answer)
        match rng.choice(["none", "none", "corrected", "scratch"]) if is_right else "none":
            case "corrected":
                editor.write(substring, wrong.format(g=1))
                editor.add(f"{answer}\ngrader.{check}", before="Which is heavier")
            case "scratch":
                editor.add(wrong.format(g=1), before="Which is heavier")
        if not (is_right or is_local):
            plainly_wrong.add(question)
    return nbformat.from_dict(editor.notebook), plainly_wrong


def run_in_kernel(notebook, directory):
    """Execute `notebook` in place. Return the questions whose last self-check passed."""
    resources = {"metadata": {"path": str(directory)}}
    NotebookClient(notebook, allow_errors=True, timeout=300, resources=resources).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    texts = [output.get("data", {}).get("text/plain", "") for output in outputs]
    summaries = dict(text.split("\n")[0].split(": ", 1) for text in texts if "public check" in text)
    return {name for name in ANSWERS if summaries[name].startswith("the public check passed")}


def test_grade_never_silently_loses_a_check_that_passes_in_a_kernel(tmp_path, monkeypatch):
    built = grader.build(write_physics_homework(tmp_path / "course"), tmp_path / "course/dist")
    laptop_files = {"g.txt": "9.81", "laptop_library.py": "GRAVITY = laptop_gravity = 9.81"}
    laptop = write_tree(tmp_path / "laptop", laptop_files)
    library = write_tree(tmp_path / "library", {"shared_library.py": "GRAVITY = 9.81"})
    monkeypatch.setenv("PYTHONPATH", f"{library}{os.pathsep}{os.environ.get('PYTHONPATH', '')}")
    monkeypatch.setenv("HOME", str(laptop))
    # Both the kernel and the sandbox can create this path: it is under /tmp or an alias of it.
    scratch = f"/tmp/parity-{os.getpid()}"
    passes, plain_losses = {}, {}
    for seed in range(NOTEBOOK_COUNT):
        paths = {"laptop": laptop, "tmp": scratch}
        notebook, plain_losses[seed] = generate_notebook(built, random.Random(seed), paths)
        notebook.cells.insert(1, nbformat.v4.new_code_cell(f"!mkdir -p {scratch}"))
        # Without saved outputs, only the cause itself can make a question pending.
        unsaved = {"hw.ipynb": nbformat.writes(notebook).encode(), **SUBMITTED_FILES}
        write_tree(tmp_path / f"class/unsaved{seed}", unsaved)
        directory = shutil.copytree(built.student.parent, tmp_path / f"kernel/{seed}")
        try:
            passes[seed] = run_in_kernel(notebook, write_tree(directory, SUBMITTED_FILES))
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        saved = unsaved | {"hw.ipynb": nbformat.writes(notebook).encode()}
        write_tree(tmp_path / f"class/saved{seed}", saved)
    grader.grade(built.bundle, tmp_path / "class", tmp_path / "out", timeout=3)
    verdicts = read_verdicts(tmp_path / "out")
    outcomes = {
        (f"{prefix}{seed}", question): verdicts[f"{prefix}{seed}"].get(question, "earned")
        for seed in range(NOTEBOOK_COUNT)
        for prefix in ("saved", "unsaved")
        for question in ANSWERS
    }

    def select_outcomes(questions_by_seed):
        return {
            (student, question): outcome
            for (student, question), outcome in outcomes.items()
            if question in questions_by_seed[int(student.partition("saved")[2])]
        }

    passed, wrong = select_outcomes(passes), select_outcomes(plain_losses)
    assert [key for key, outcome in passed.items() if outcome == "lost"] == []
    assert {key: outcome for key, outcome in wrong.items() if outcome != "lost"} == {}
    assert wrong and "earned" in passed.values() and set(passed.values()) != {"earned"}
