"""Build a project assignment from a repository and its assignment.toml.

`pipeline` runs the other modules in this order.

trees            Read the repository and its starter, and derive the handout with `regions`.
leaks            Search the handout, and the starter's git history, for the solution.
metadata         Read the project's name, version, requirements and import paths.
written_answers  Record the files of written answers.
exploration      Collect and run the suite on the solution, to learn its tests and its imports.
function_checks  Compile the `@check` functions.
questions        Group the tests into questions, and distribute the points.
placement        Decide which tests run isolated.
verification     Grade the solution and the handout.
self_check       Add `pytest_questions`, the plugin that shows students each question's status.
"""
