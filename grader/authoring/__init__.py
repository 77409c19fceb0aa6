"""Build a handout, a solution notebook and a bundle from an assignment's source.

`pipeline` runs the subpackages in this order, and `build` writes the result.

readers       Convert assignment.md, an Otter master or nbgrader notebooks to a master notebook.
master        Validate the master, split it into solution and handout, and assemble the questions.
compiler      Collect the checks, store their cases, and embed the public ones in the setup cell.
verification  Search for leaks, and grade the solution and the unanswered handout.
"""
