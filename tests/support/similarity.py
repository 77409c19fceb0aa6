"""Code for tests of similarity detection."""

import random

UNUSUAL_CODE = """
def moving_average(x, window):
    out = np.zeros(len(x) - window + 1)
    running = sum(x[:window])
    for i in range(len(out)):
        out[i] = running / window
        if i + window < len(x):
            running += x[i + window] - x[i]
    return out
"""
RENAMED_COPY = (
    UNUSUAL_CODE.replace("running", "acc").replace("out", "ys").replace(":\n", ":  # mine\n\n")
)


def make_random_program(seed):
    rng = random.Random(seed)
    calls = ["np.sum(a)", "b.mean()", "len(a)", "a.T", "abs(b)", "a[0]", "2", "max(a, b)", "a[1:]"]

    def make_expression():
        return f" {rng.choice('+-*/@')} ".join(rng.choices(calls, k=4))

    return "".join(f"a = {make_expression()}\n" for _ in range(6))
