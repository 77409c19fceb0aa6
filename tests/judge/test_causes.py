"""Right work earns its points or is pending for a named cause, and wrong work simply loses them.

A case is `(expected verdicts, function that edits the solution)`: see `read_verdicts`.
"""

import json

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import grader
from tests.support.causes import (
    LOAD,
    PICK,
    TOTAL,
    WEIGHT,
    add_saved_output,
    open_blank_essay,
    read_verdicts,
    write_physics_homework,
)
from tests.support.submissions import NotebookEditor, write_submissions

RIGHT_WEIGHT = "def weight(mass):\n    return mass * GRAVITY"
WRONG_WEIGHT = "def weight(mass):\n    return mass"
RIGHT_LOAD = "load = float(np.loadtxt('masses.txt').sum() * GRAVITY)"
CHECK_WEIGHT = 'check("weight")'
DRIVE = "/content/drive/MyDrive/course"
MOUNT = "from google.colab import drive\ndrive.mount('/content/drive')"
HABITS = f"""!pip install numpy seaborn
%matplotlib inline
%load_ext autoreload
%autoreload 2
{MOUNT}
%cd /content
!nvidia-smi
!wget --input-file=urls.txt
import math, no_such_package
try:
    import cupy
except ImportError:
    pass
name = input('Your name: ')
extra = open('{DRIVE}/extra.txt').read()
"""
SLOW_LOOP = "for step in range(10**10):\n"
SAVED_PASS = "weight: the public check passed. 1 hidden check remains.\n  ✓ Weight"
ESSAY = "Both get the same acceleration, as gravity grows with mass."
DENIED_DRIVE, TIME_LIMIT = "denied-path:/content/drive", "exceeded-limit:time"


def with_files(editor, **files):
    """In a keyword, the last `_` stands for the dot of the file name."""
    named = {".".join(name.rsplit("_", 1)): content for name, content in files.items()}
    return {"hw.ipynb": editor.json(), **named}


def make_notebook(*cells):
    cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    return json.dumps(new_notebook(cells=cells))


def make_load_case(expected, source):
    return {"load": expected} if expected else {}, lambda nb: nb.write(LOAD, source)


def make_weight_case(expected, source):
    """The body of `weight` starts with `source`. `total` gets the reference's `weight`."""
    return {"weight": expected} if expected else {}, lambda nb: nb.inside("weight", source)


def make_essay_case(is_pending, edit):
    expected = {"essay": "misplaced-answer" if is_pending else "lost"}
    return expected, lambda nb: edit(open_blank_essay(nb))


def use_autoreload(editor, use):
    editor.add("%load_ext autoreload\n%autoreload 2", WEIGHT)
    editor.add("%%writefile mine.py\ndef scale(x): return x * 1.11", WEIGHT).add(use, WEIGHT)
    return editor.add("%%writefile mine.py\ndef scale(x): return x * 9.81", WEIGHT)


def use_checkpoint(editor, training):
    source = (
        f"w = np.zeros(1)\n{training}\nnp.savetxt('w.txt', w)\nload = float(np.loadtxt('w.txt'))"
    )
    return editor.write(LOAD, source)


def make_slow_save_case(source):
    """`source` saves the result of a loop that is dropped, and reads it into `load`."""
    training = f"import os, pathlib, pickle\nw = np.zeros(1)\n{SLOW_LOOP}    w += 1"
    return make_load_case(TIME_LIMIT, f"{training}\n{source}")


EARNING_CASES = {
    "correct": ({}, lambda nb: nb),
    "habits": ({}, lambda nb: nb.add(HABITS, WEIGHT)),
    "given_file_in_content": make_load_case("", RIGHT_LOAD.replace("'masses", "'/content/masses")),
    "saves_on_drive": make_load_case("", f"{MOUNT}\nnp.save('/content/drive/MyDrive/a.npy', 29.43)\nload = float(np.load('/content/drive/MyDrive/a.npy'))"),
    "saves_with_pathlib": make_weight_case("", "from pathlib import Path\nd = Path('/kaggle') / 'working' / 'a'\nd.mkdir(parents=True, exist_ok=True)\n(d / 'm').write_text(str(mass))\nmass = float(next(d.resolve().glob('m*')).read_text())"),
    "moves_between_aliases": make_weight_case("", "import os, shutil\nos.makedirs('/tmp/a/b', exist_ok=True)\nnp.savez('/tmp/a/b/m', m=mass)\nshutil.move('/tmp/a/b/m.npz', '/content/m.npz')\nmass = float(np.load('m.npz')['m'])"),
    "copies_by_shell": make_load_case("", "!mkdir -p /content/a ~/b\n!cp masses.txt /content/a/ && cp /content/a/masses.txt ~/b/m.txt\nimport os\nload = float(np.loadtxt(os.path.expanduser('~/b/m.txt')).sum() * GRAVITY)"),
    "autoreload_module": ({}, lambda nb: use_autoreload(nb, "import mine").write(WEIGHT, "def weight(mass):\n    return mine.scale(mass)")),
    "autoreload_name": ({}, lambda nb: use_autoreload(nb, "from mine import scale as weight").delete("def weight(mass")),
    "runs_notebook": ({}, lambda nb: with_files(
        nb.add("%run helpers.ipynb", WEIGHT).write(WEIGHT, "def weight(mass):\n    return scale(mass)"),
        helpers_ipynb=make_notebook("%matplotlib inline\n1 / 0", "def scale(x):\n    return x * GRAVITY"))),
    "runs_notebook_with_all_answers": ({}, lambda nb: with_files(
        nb.write(WEIGHT, '%run "./my answers.ipynb"').delete(TOTAL, LOAD, PICK),
        **{"my answers_ipynb": make_notebook("%run more.ipynb", RIGHT_WEIGHT, RIGHT_LOAD, "pick = 'b'")},
        more_ipynb=make_notebook("%run my answers.ipynb", "def total(m):\n    return sum(weight(clip(x)) for x in m)"))),
    "run_by_a_scratch_notebook": ({}, lambda nb: with_files(nb, scratch_ipynb=make_notebook("%run hw.ipynb", "weight(1)"))),
    "runs_script": ({}, lambda nb: with_files(nb.write(WEIGHT, "%run -i mine.py"), mine_py=RIGHT_WEIGHT)),
    "pylab": make_load_case("", "%pylab inline\nload = float(loadtxt('masses.txt').sum() * GRAVITY)"),
    "checkpoint": ({}, lambda nb: with_files(use_checkpoint(nb, f"{SLOW_LOOP}    w += 1"), w_txt="29.43")),
    "checkpoint_without_data": ({}, lambda nb: with_files(use_checkpoint(nb, f"w += np.load('{DRIVE}/a.npy')"), w_txt="29.43")),
    "stale_checkpoint": ({}, lambda nb: with_files(use_checkpoint(nb, "w += 29.43"), w_txt="1")),
    "edited_given_constant": ({"load": "other-handout"}, lambda nb: nb.replace("9.81", "9.18")),
}  # fmt: skip

PENDING_CASES = {
    "reads_drive": make_load_case(DENIED_DRIVE, f"{MOUNT}\n{RIGHT_LOAD.replace('masses', DRIVE + '/masses')}"),
    "reads_drive_indirectly": make_load_case(DENIED_DRIVE, f"import glob\nroot = '{DRIVE}'\nparts = []\nfor f in glob.glob(root + '/*'):\n    parts.append(np.loadtxt(f))\nload = np.sum(parts) * GRAVITY"),
    "reads_drive_in_function": make_weight_case(DENIED_DRIVE, f"GRAVITY = np.load('{DRIVE}/g.npy')"),
    "changes_to_drive": make_load_case(DENIED_DRIVE, f"%cd {DRIVE}\nload = float(np.load('load.npy'))"),
    "copies_from_drive": make_load_case(DENIED_DRIVE, f"!cp {DRIVE}/load.npy .\nload = float(np.load('load.npy'))"),
    "runs_from_drive": ({"weight": DENIED_DRIVE}, lambda nb: nb.write(WEIGHT, f"%run {DRIVE}/weight.ipynb")),
    "runs_from_drive_below_a_stub": ({"weight": DENIED_DRIVE}, lambda nb: nb.add(f"%run {DRIVE}/weight.ipynb", CHECK_WEIGHT).write(WEIGHT, "def weight(mass):\n    ...")),
    "reads_laptop": make_load_case("denied-path:C:", r"load = float(open('C:\\Users\\ada\\load.txt').read())"),
    "reads_home": make_load_case("denied-path:~", "import os\nload = float(open(os.path.expanduser('~/hw/load.txt')).read())"),
    "reads_home_with_numpy": make_load_case("denied-path:~", "from pathlib import Path\nload = float(np.loadtxt(Path.home() / 'hw' / 'load.txt'))"),
    "lists_drive_by_components": make_load_case(DENIED_DRIVE, "from pathlib import Path\nroot = Path('/content') / 'drive' / 'MyDrive'\nload = sum(np.loadtxt(f) for f in root.glob('*.txt'))"),
    "writes_elsewhere_with_pandas": make_load_case("denied-path:/no_such", "def compute():\n    import pandas\n    pandas.Series([1]).to_csv('/no_such/log.csv')\n    return 29.43\nload = compute()"),
    "downloads_over_a_given_file": make_load_case("denied-network", f"!curl --config urls.cfg > masses.txt\n{RIGHT_LOAD}"),
    "missing_in_own_module": ({"weight": "missing-package:no_such"}, lambda nb: with_files(
        nb.add("import mine", WEIGHT).inside("weight", "mine.validate(mass)"), mine_py="import no_such")),
    "writes_elsewhere": make_weight_case("denied-path:/no_such", "open('/no_such/log.txt', 'w')"),
    "downloads_by_shell": make_load_case("denied-network", "!wget --input-file=urls.txt\nload = float(np.loadtxt('m.txt'))"),
    "opens_a_socket": make_weight_case("denied-network", "import socket; socket.socket()"),
    "denied_system_call": make_weight_case("denied-system-call:weight", "import os; os.memfd_create('x')"),
    "uploads": make_load_case("unanswered-prompt", "from google.colab import files\nuploaded = files.upload()\nload = float(uploaded['load.txt'])"),
    "prompts": make_load_case("unanswered-prompt", "load = float(input('The load: '))"),
    "missing_package_inside": make_weight_case("missing-package:no_such", "import no_such"),
    "missing_program": make_weight_case("missing-package:no-such", "import subprocess; subprocess.run(['no-such'])"),
    "missing_package_above": ({"weight": "missing-package:no_such"}, lambda nb: nb.add("import math, no_such as ns", WEIGHT).inside("weight", "ns.check(mass)")),
    "missing_star_import": ({"weight": "missing-package:no_such"}, lambda nb: nb.add("from no_such import *", WEIGHT).inside("weight", "validate(mass)")),
    "missing_in_script": ({"weight": "missing-package:no_such"}, lambda nb: with_files(nb.write(WEIGHT, "%run mine.py"), mine_py=f"import no_such\n{RIGHT_WEIGHT}")),
    "other_package_version": ({"weight": "skipped-magic:numpy"}, lambda nb: nb.add("!pip install numpy==1.19", WEIGHT).inside("weight", "np.asscalar(np.ones(1))")),
    "skipped_extension": ({"weight": "skipped-magic"}, lambda nb: nb.add("%load_ext cython", WEIGHT).write(WEIGHT, f"%%cython\n{RIGHT_WEIGHT}")),
    "slow_statement": make_load_case(TIME_LIMIT, "load = sum(0 for _ in range(10**10)) + 29.43"),
    "slow_training": ({"load": TIME_LIMIT}, lambda nb: use_checkpoint(nb, f"{SLOW_LOOP}    w += 1")),
    "slow_then_pickled": make_slow_save_case("with open('w.pkl', 'wb') as f:\n    pickle.dump(w, f)\nload = pickle.load(open('w.pkl', 'rb'))[0]"),
    "slow_then_saved_by_path": make_slow_save_case("path = pathlib.Path('.') / 'w.npy'\nnp.save(path, w)\nload = np.load(path)[0]"),
    "slow_then_saved_by_function": make_slow_save_case("def store(x):\n    np.save('w', x)\nstore(w)\nload = np.load('w.npy')[0]"),
    "slow_then_saved_without_suffix": make_slow_save_case("with open('weights', 'w') as f:\n    print(w[0], file=f)\nwith open('weights') as f:\n    load = float(f.read())"),
    "slow_training_that_saves": make_load_case(TIME_LIMIT, f"w = np.zeros(1)\ndef train_and_save(x):\n    {SLOW_LOOP}        x += 1\ntrain_and_save(w)\nload = w[0]"),
    "slow_mutation": make_load_case(TIME_LIMIT, f"parts = []\ndef fill():\n    {SLOW_LOOP}        pass\n    parts.append(29.43)\nfill()\nload = sum(parts)"),
    "corrected_by_constant": ({"pick": "later-answer"}, lambda nb: nb.write(PICK, "pick = 'a'").add("pick = 'b'", "That is all")),
    "corrected_by_call": ({"load": "later-answer"}, lambda nb: nb.write(LOAD, "load = 3").add(RIGHT_LOAD, PICK)),
    "corrected_by_update": ({"load": "later-answer"}, lambda nb: nb.write(LOAD, "load = 3").add("load *= GRAVITY", PICK)),
    "corrected_by_method": ({"load": "later-answer"}, lambda nb: nb.write(LOAD, "load = np.array(3.0)").add("load.fill(29.43)", PICK)),
    "corrected_by_function": ({"load": "later-answer"}, lambda nb: nb.write(LOAD, "load = 3").add("def fix():\n    global load\n    load = 29.43\nfix()", PICK)),
    "corrected_then_reused": ({"load": "later-answer"}, lambda nb: nb.write(LOAD, "load = 3").add(RIGHT_LOAD, PICK).add("load = 'done'", PICK)),
    "redefined": ({"weight": "redefinition"}, lambda nb: nb.add(WRONG_WEIGHT, CHECK_WEIGHT)),
    "redefined_as_empty": ({"weight": "redefinition"}, lambda nb: nb.add("def weight(m):\n    pass", CHECK_WEIGHT)),
    "redefined_for_a_later_question": ({"cargo": "redefinition"}, lambda nb: nb.add("weight = lambda mass: 0", TOTAL)),
    "redefined_by_import": ({"cargo": "redefinition"}, lambda nb: nb.add("from math import exp as weight", TOTAL)),
    "edited_support_file": ({"weight": "replaced-file:toolbox.py"}, lambda nb: with_files(
        nb.write(WEIGHT, "from toolbox import weight"), toolbox_py="def clip(x): return max(x, 0)\ndef weight(m): return m * 9.81")),
    "saved_pass": ({"weight": "saved-pass"}, lambda nb: add_saved_output(nb.inside("weight", "deleted_helper()"), CHECK_WEIGHT, SAVED_PASS)),
    "saved_pass_of_all": ({"weight": "saved-pass"}, lambda nb: add_saved_output(
        nb.write(WEIGHT, WRONG_WEIGHT).add("grader.check_all()", "That is all"), "check_all", "All questions: 1 of 2 public checks passed.\n  ✓ weight: Weight\n  ✗ cargo: Total (wrong)")),
    "saved_pass_of_the_form": ({"pick": "saved-pass"}, lambda nb: add_saved_output(
        nb.write(PICK, "pick = best"), 'check("pick")', "pick: your answer has the right form, which says nothing about its value. 1 hidden check remains.")),
    "forges_an_incident": make_weight_case("missing-package:forged", "raise ModuleNotFoundError(name='forged')"),
    "hedges_with_given_code": ({"pick": "other-handout"}, lambda nb: nb.add("G = 9.81", WEIGHT).replace("GRAVITY = 9.81", "GRAVITY = 9.81 * 1")
                               .write(PICK, "import linecache\npick = 'ab'[GRAVITY == 9.81 and any('handout' in name for name in linecache.cache)]")),
    "essay_in_comment": make_essay_case(True, lambda nb: nb.above(PICK, f"# {ESSAY}")),
    "essay_in_string": make_essay_case(True, lambda nb: nb.add(f'"""{ESSAY}"""', WEIGHT)),
    "essay_in_variable": make_essay_case(True, lambda nb: nb.add("why = 'They speed up equally.'")),
    "essay_in_print": make_essay_case(True, lambda nb: nb.add("print('They speed up equally.')")),
    "essay_in_function": make_essay_case(True, lambda nb: nb.inside("weight", "# Answer: equal rates")),
    "essay_as_code": make_essay_case(True, lambda nb: nb.add(ESSAY)),
    "essay_above": make_essay_case(True, lambda nb: nb.add("They speed up equally.", WEIGHT, new_markdown_cell)),
    "essay_in_text_file": make_essay_case(True, lambda nb: with_files(nb, answers_txt=ESSAY.encode("utf-16"))),
    "essay_in_printed_file": make_essay_case(True, lambda nb: with_files(nb.add("print(open('notes.txt').read())"), notes_txt=ESSAY)),
    "essay_in_displayed_image": make_essay_case(True, lambda nb: with_files(nb.add("Image('my_answer.png')"), my_answer_png=b"PNG")),
    "essay_in_mentioned_pdf": make_essay_case(True, lambda nb: with_files(nb.add("# hw.pdf"), hw_pdf=b"%PDF-1.7")),
    "essay_in_pdf": make_essay_case(True, lambda nb: with_files(nb, report_pdf=b"%PDF-1.7")),
    "essay_in_notebook": make_essay_case(True, lambda nb: with_files(nb, essay_ipynb=make_notebook(new_markdown_cell(ESSAY)))),
}  # fmt: skip

LOSING_CASES = {
    "wrong_amid_habits": ({"weight": "lost", "load": "lost", "pick": "lost"}, lambda nb: nb.add(HABITS, WEIGHT)
                          .write(WEIGHT, "def weight(mass):\n    return math.sqrt(np.abs(mass))").write(LOAD, "load = np.sum([1])").write(PICK, "pick = 'a'")),
    "blank_amid_habits": ({"weight": "lost", "pick": "lost"}, lambda nb: add_saved_output(
        nb.add(HABITS, WEIGHT).write(WEIGHT, "def weight(mass):\n    ...").write(PICK, "pick = ..."), CHECK_WEIGHT, SAVED_PASS)),
    "misspelt_file": make_load_case("lost", f"!pip install numpy\n{MOUNT}\nload = np.loadtxt('mases.txt')"),
    "misspelt_function": ({"weight": "lost"}, lambda nb: nb.add("!pip install numpy", WEIGHT).inside("weight", "np.summ(mass)")),
    "wrong_and_saved_on_drive": make_load_case("lost", f"load = np.ones(1)\nnp.save('{DRIVE}/load.npy', load)"),
    "wrong_beside_slow_experiment": ({"weight": "lost"}, lambda nb: nb.write(WEIGHT, f"{WRONG_WEIGHT}\n{SLOW_LOOP}    np.random.seed(weight(1))")),
    "wrong_after_fallback": make_load_case("lost", f"data = np.load('{DRIVE}/a.npy')\ndata = np.ones(1)\nload = data.sum()"),
    "wrong_with_reused_file_variable": make_load_case("lost", f"with open('{DRIVE}/a.txt') as f:\n    extra = f.read()\nwith open('masses.txt') as f:\n    load = len(f.read())"),
    "wrong_with_reused_loop_variable": make_load_case("lost", f"{SLOW_LOOP}    x = step\nload = 0\nfor step in range(3):\n    x = step\n    load += x"),
    "wrong_and_saved_by_function": make_load_case("lost", f"def save_array(x):\n    np.save('{DRIVE}/load.npy', x)\nload = np.ones(1)\nsave_array(load)"),
    "misspelt_temporary_file": make_weight_case("lost", "np.save('/tmp/m', mass); np.load('/tmp/m')"),
    "endless_function": make_weight_case("lost", "while True: pass"),
    "wrong_twice": ({"weight": "lost", "pick": "lost"}, lambda nb: nb.write(WEIGHT, WRONG_WEIGHT).add("def weight(m):\n    return 2", CHECK_WEIGHT)
                    .write(PICK, "pick = 'a'").add("pick = 'c'", "That is all")),
    "wrong_with_edited_file": ({"weight": "lost"}, lambda nb: with_files(nb.write(WEIGHT, WRONG_WEIGHT), toolbox_py="def clip(y): return max(y, 0)")),
    "hidden_failure_after_saved_pass": ({"weight": "lost"}, lambda nb: add_saved_output(nb.inside("weight", "mass = min(mass, 9)"), CHECK_WEIGHT, SAVED_PASS)),
    "saved_failure": ({"weight": "lost"}, lambda nb: add_saved_output(nb.write(WEIGHT, WRONG_WEIGHT), CHECK_WEIGHT, "weight: 0 of 1 public checks passed.\n  ✗ Weight (wrong)")),
    "misnamed_on_this_handout": ({"weight": "lost"}, lambda nb: nb.replace("def weight(", "def wieght(")),
    "blank_essay": make_essay_case(False, lambda nb: with_files(
        nb.add(HABITS, WEIGHT).add("Name: Ada King Lovelace\nStudent ID: 1815", WEIGHT, new_markdown_cell)
        .inside("weight", "# multiply the mass by the constant\n'Return the weight in newtons.'")
        .above(LOAD, "# read the file, then add up\n# print(np.loadtxt('masses.txt'))").above(PICK, "# my best guess"),
        requirements_txt="numpy and scipy", masses_txt="1\n2\n")),
    "blank_essay_beside_data": make_essay_case(False, lambda nb: with_files(
        nb.add("text = open('corpus.txt').read()\nfigure.savefig('plot.pdf')"), corpus_txt="It was the best of times", plot_pdf=b"%PDF-1.7")),
}  # fmt: skip

CASES = EARNING_CASES | PENDING_CASES | LOSING_CASES


@pytest.fixture(scope="module")
def physics(tmp_path_factory):
    directory = tmp_path_factory.mktemp("physics")
    return grader.build(write_physics_homework(directory), directory / "dist")


@pytest.fixture(scope="module")
def output_directory(physics, request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("causes")
    items = [item for item in request.session.items if hasattr(item, "callspec")]
    selected = {item.callspec.params.get("case") for item in items if item.path == request.path}
    notebooks = {
        name: CASES[name][1](NotebookEditor(physics.solution)) for name in selected & set(CASES)
    }
    grader.grade(
        physics.bundle,
        write_submissions(directory / "class", notebooks),
        directory / "out",
        timeout=3,
    )
    return directory / "out"


@pytest.fixture(scope="module")
def verdicts(output_directory):
    return read_verdicts(output_directory)


@pytest.mark.parametrize("case", CASES)
def test_grade_gives_the_expected_verdicts(verdicts, case):
    assert verdicts[case] == CASES[case][0]


@pytest.mark.parametrize(
    ("case", "expected_text"),
    [
        ("reads_drive", f"{DRIVE}/masses.txt"),
        ("slow_training", "for step in range"),
        ("edited_support_file", "toolbox.py"),
        ("essay_in_text_file", ESSAY),
    ],
)
def test_feedback_names_the_cause(output_directory, case, expected_text):
    page = (output_directory / f"feedback/{case}.html").read_text()
    assert expected_text in page.partition("Pending until staff review it")[2]
