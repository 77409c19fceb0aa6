"""Rendering of written answers."""

import pytest

from grader.reports.markdown import render_markdown


@pytest.mark.parametrize(
    ("text", "expected_fragment"),
    [
        ("**so** $x_i < y$", "<msub><mi>x</mi><mi>i</mi></msub><mo>&lt;</mo>"),
        (r"$$\begin{aligned}a &= b\\ c &= d\end{aligned}$$", "<mtable"),
        ("\\begin{align}\na &= b\n\\end{align}", "<mtable"),
        ("| a |\n|---|\n| 1 |", "<td>1</td>"),
        (r"$\arg\min_w$", ">arg<"),
        ("$x^$", "<code>x^</code>"),
        (r"$\def\a{\a\a}\a$", "<code>"),
        ("<script>go()</script>", "&lt;script&gt;go()"),
        (r"$\text{<script>go()</script>}$", "&lt;script&gt;go()"),
        (r"$\href{javascript:go()}{x}$", "<mi>x</mi>"),
        ("[here](javascript:go())", "[here](javascript:go())"),
        ("![my plot](plot.png)", "Image not included: my plot plot.png"),
        ("![](data:image/png;base64,AAAA)", '<img alt="" src="data:image/png;base64,AAAA">'),
    ],
)
def test_render_markdown_converts_formulas_and_escapes_active_content(text, expected_fragment):
    rendered = render_markdown(text)
    assert expected_fragment in rendered
    assert "<script" not in rendered and "href" not in rendered
