"""Variants of a test that must fail. A runner that passes one has been tampered with."""

from typing import Any

from ...core.seeding import derive_seed


def create_decoys(test: dict[str, Any]) -> list[dict[str, Any]]:
    """Return `test` with a false assertion, and with a wrong output if its output is compared.

    Each fails before any of the real test runs, so it has no side effect.
    """
    number = derive_seed(test["source"]) % 1000
    expression, wrong_value = f"{number} + 1", str(number)
    assertion = f"assert {expression} == {wrong_value}"
    if test["form"] == "doctest":
        starts = f">>> {assertion}", f">>> {expression}\n{wrong_value}"
        return [test | {"source": f"{start}\n\n{test['source']}"} for start in starts]
    decoys = [test | {"source": f"{assertion}\n{test['source']}"}]
    if test["form"] == "cell":
        decoys.append(test | {"source": expression, "output": wrong_value})
    return decoys
