"""Wrong answers that you expect. A student whose output matches one gets its hint."""

from grader.variants import mistake

mistake("moving_average", " / window", "", hint="That is each window's sum. Divide by its length.")
mistake(
    "smoothing_error",
    "truth[window // 2 :]",
    "truth",
    hint="Compare each average with the truth at the middle of its window, not at its start.",
)
