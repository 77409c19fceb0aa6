"""`python -m benchmarks.gpu`: grade the same class on the CPU and on CUDA."""

import tempfile
from pathlib import Path

import grader

from .homework import write_solution_copies
from .runners import read_totals, time_grader

CLASS_SIZE = 16

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        built = grader.build(Path(__file__).parents[1] / "assignments/12-backprop", directory)
        submissions = directory / "class"
        write_solution_copies(built.solution, submissions, CLASS_SIZE)
        for device in ("cuda", "cpu"):
            seconds = time_grader(built.bundle, submissions, directory / device, "--device", device)
            print(f"{device}: {CLASS_SIZE} submissions in {seconds:.1f} s")
        assert read_totals(directory / "cuda") == read_totals(directory / "cpu")
