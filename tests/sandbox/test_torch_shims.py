import grader
from grader.execution.isolation import Isolation
from tests.support.files import read_grade_rows
from tests.support.runs import grade_with_settings, read_outcomes
from tests.support.submissions import NotebookEditor, write_submissions

USE_DATA_LOADER = """
data = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(y))
loader = torch.utils.data.DataLoader(data, batch_size=len(X), num_workers=2, pin_memory=True)
X, y = (tensor.numpy() for tensor in next(iter(loader)))
"""
RETURN_FROM_CHECKPOINT = """torch.save(model.share_memory().state_dict(), 'm.pt')
    model.load_state_dict(torch.load('m.pt', map_location='cuda'))
    return model"""
RETURN_FROM_CONTENT = RETURN_FROM_CHECKPOINT.replace("m.pt", "/content/m.pt")
COMPILE_IN_OTHER_WAYS = """model.compile()
    import copy, torch._dynamo as dynamo
    dynamo.config.suppress_errors = True
    compiled = copy.deepcopy(torch.compile(mode="max-autotune")(model)).eval()
    assert list(compiled.state_dict())[0] == "_orig_mod.weight" and compiled.in_features == 2
    return torch.compile(lambda: compiled._orig_mod)()"""
DESCRIBE_GPU = """
print(torch.cuda.get_device_name(0), torch.cuda.get_device_properties(0).total_memory / 1e9)
print(torch.cuda.current_device(), torch.cuda.max_memory_allocated() / 1e6, torch.cuda.mem_get_info())
start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
start.record(); end.record(); start.elapsed_time(end)
import torch._dynamo as dynamo
"""


def test_torch_shims_run_gpu_and_parallel_code_on_the_cpu(training_homework, tmp_path):
    def open_solution():
        return NotebookEditor(training_homework.solution)

    notebooks = {
        "correct": open_solution(),
        "hard_coded_cuda": open_solution()
        .replace(".to(device)", ".cuda()")
        .inside("train", "torch.cuda.synchronize()"),
        "named_cuda": open_solution().inside(
            "train", "device = torch.device('cuda:0'); torch.zeros(1, device=device)"
        ),
        "cuda_in_a_module": {
            "hw.ipynb": open_solution().inside("train", "import mine").json(),
            "mine.py": "import torch\ntorch.ones(1).cuda()",
        },
        "data_loader": open_solution().inside("train", USE_DATA_LOADER),
        "checkpoint": open_solution().replace("return model", RETURN_FROM_CHECKPOINT),
        "compiled": open_solution().replace(
            "optimiser = ", "model = torch.compile(model)\n    optimiser = "
        ),
        "compiled_in_other_ways": open_solution().replace("return model", COMPILE_IN_OTHER_WAYS),
        "describes_the_gpu": open_solution().inside("train", DESCRIBE_GPU),
        "checkpoint_in_content": open_solution().replace("return model", RETURN_FROM_CONTENT),
        "threads": open_solution()
        .above("def train", "torch.set_num_threads(4); torch.ones(2000, 2000).sum()")
        .inside("train", "torch.ones(2000, 2000).sum()"),
    }
    submissions, output = write_submissions(tmp_path / "class", notebooks), tmp_path / "out"
    grader.grade(training_homework.bundle, submissions, output, device="cpu")
    for row in read_grade_rows(output).values():
        assert (row["total"], row["pending"]) == ("2", "1"), row
        assert (row["status"], row["notes"]) == ("graded", ""), row
    assert read_outcomes(output)["correct"] == [("passed", "cpu"), ("not run", "cpu")]


def test_wrap_aliases_covers_torch_checkpoints(training_homework, tmp_path):
    editor = NotebookEditor(training_homework.solution).replace("return model", RETURN_FROM_CONTENT)
    isolation = Isolation(use_namespaces=False)
    grade = grade_with_settings(
        training_homework, editor.save(tmp_path / "a.ipynb"), isolation=isolation
    )
    assert grade.total == 2


def test_other_uses_of_a_gpu_are_pending(training_homework, tmp_path):
    editor = NotebookEditor(training_homework.solution).inside("train", "torch.cuda.init()")
    (score,) = grade_with_settings(
        training_homework, editor.save(tmp_path / "a.ipynb")
    ).question_scores
    assert (score.held_points, score.interventions[0].cause) == (2, "missing-gpu")


def test_map_gpu_to_cpu_applies_to_a_local_check(training_homework, tmp_path):
    editor = NotebookEditor(training_homework.solution).replace(".to(device)", ".cuda()")
    editor.add("train([[1.0, 2.0]], [1.0])")
    assert grader.check(editor.save(tmp_path / "hw.ipynb")).errors == {}
