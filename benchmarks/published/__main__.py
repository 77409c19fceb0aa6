"""`python -m benchmarks.published [NN...]`: each published figure beside ours, as table rows."""

import importlib
import sys
from pathlib import Path

import torch

if __name__ == "__main__":
    torch.set_num_threads(1)  # so that the figures repeat
    modules = {path.stem[1:3]: path.stem for path in sorted(Path(__file__).parent.glob("a*.py"))}
    if unknown := set(sys.argv[1:]) - set(modules):
        sys.exit(f"No figures for {', '.join(sorted(unknown))}. Choose from {', '.join(modules)}.")
    for number in sys.argv[1:] or modules:
        for figure in importlib.import_module(f".{modules[number]}", __package__).figures():
            print(f"| {number} | {' | '.join(figure)} |", flush=True)
