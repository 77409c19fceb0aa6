"""Correct answers to `hits` that use threads, processes or files, which a sandbox must allow."""

import textwrap

from tests.support.homework import HITS

# By name: the setup code, and an expression that gives 1 for each match of `y` and `p`.
SYSTEM_USAGE_CASES = {
    "thread_pool": (
        """
        from concurrent.futures import ThreadPoolExecutor
        def match(pair):
            return pair[0] == pair[1]
        pool = ThreadPoolExecutor(2)
        pool.submit(int).result()
        """,
        "pool.map(match, zip(y, p))",
    ),
    "process_pool": (
        """
        import multiprocessing as mp
        def match(pair):
            return pair[0] == pair[1]
        def run(pairs):
            with mp.Pool(2) as pool:
                return pool.map(match, pairs)
        """,
        "run(list(zip(y, p)))",
    ),
    "persistent_process_pool": (
        """
        from concurrent.futures import ProcessPoolExecutor
        def match(pair):
            return pair[0] == pair[1]
        pool = ProcessPoolExecutor()
        pool.submit(int).result()
        """,
        "pool.map(match, zip(y, p))",
    ),
    "shared_value": (
        """
        import multiprocessing as mp
        from multiprocessing.shared_memory import SharedMemory
        one, block = mp.Value('i', 0), SharedMemory(create=True, size=8)
        worker = mp.get_context('spawn').Process(target=lambda: setattr(one, 'value', 1))
        worker.start()
        worker.join()
        """,
        "one.value * (a == b) for a, b in zip(y, p)",
    ),
    "checkpoint": (
        """
        import os, shutil
        os.makedirs('runs/1')
        os.chdir('runs')
        np.save('1/w.npy', 1)
        shutil.copy2('1/w.npy', 'w.npy')
        """,
        "np.load('w.npy') * np.equal(y, p)",
    ),
    "rename_across_directories": (
        """
        import os, pathlib
        os.makedirs('staging/run')
        os.makedirs('final')
        np.save('staging/w.npy', 1)
        np.save('staging/run/w.npy', 0)
        os.replace('staging/w.npy', 'staging/run/w.npy')
        pathlib.Path('staging/run').rename('final/run')
        """,
        "np.load('final/run/w.npy') * np.equal(y, p) * (not os.listdir('staging'))",
    ),
}


def write_system_usage_answer(name, editor):
    """Replace the answer to `hits` in `editor` with the case `name`, and return `editor`."""
    setup, expression = SYSTEM_USAGE_CASES[name]
    answer = f"def hits(y, p):\n    return int(sum({expression}))"
    return editor.write(HITS, textwrap.dedent(setup).lstrip() + answer)
