import threading

from grader.execution import gpus


def test_acquire_slot_fills_gpus_evenly_and_then_waits(tmp_path):
    contexts = [gpus.acquire_slot(("a", "b"), tmp_path) for _ in range(2 * gpus.SLOTS_PER_GPU + 1)]
    slots = [context.__enter__() for context in contexts[:-1]]
    assert [slot.device_id for slot in slots] == ["a", "b"] * gpus.SLOTS_PER_GPU
    assert sum(slot.memory_fraction for slot in slots) < 2

    def acquire_extra_slot():
        with contexts[-1] as slot:
            slots.append(slot)

    thread = threading.Thread(target=acquire_extra_slot)
    thread.start()
    contexts[3].__exit__(None, None, None)
    thread.join()
    assert slots[-1].device_id == "b"
