"""Every Python example of the manual and the README runs as printed, and its links work."""

import re

import matplotlib.pyplot as plt
import nbformat
import pytest

from funclearn.resources import DOCS, NOTEBOOKS, ROOT

EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.S | re.M)
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def script(markdown):
    """A page's examples, each on the lines that it has in the page."""
    code = ""
    for example in EXAMPLE.finditer(markdown):
        code += "\n" * (markdown.count("\n", 0, example.start(1)) - code.count("\n")) + example[1]
    return code


def test_a_script_keeps_the_pages_line_numbers():
    page = "# Title\n```python\na = 1\n```\n```sh\nls\n```\n```python\nb = a\n```\n"
    assert script(page).splitlines() == ["", "", "a = 1", "", "", "", "", "", "b = a"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_no_example_is_fenced_so_that_it_escapes(page):
    text = page.read_text(encoding="utf-8")
    assert len(re.findall(r"(?:```|~~~) *i?py", text, re.I)) == len(EXAMPLE.findall(text))


def pages_with_examples():
    for page in PAGES:
        if code := script(page.read_text(encoding="utf-8")):
            yield pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * ("pm.sample" in code))


@pytest.mark.lengthy
@pytest.mark.parametrize("page", list(pages_with_examples()))
def test_the_examples_run_in_order_in_an_empty_folder(page, tmp_path, request, monkeypatch):
    code = script(page.read_text(encoding="utf-8"))
    if '"open-data' in code:
        (tmp_path / "open-data").symlink_to(request.getfixturevalue("open_data"))
    # In this process and without workers, so that the pages share their compiled models.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("Agg")
    with plt.rc_context():
        exec(compile(code, page, "exec"), {"__name__": "__main__"})
    plt.close("all")


def prose(path):
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    return "\n".join(cell.source for cell in nbformat.read(path, 4).cells)


@pytest.mark.parametrize(
    "page", [*PAGES[1:], *sorted(NOTEBOOKS.glob("*.ipynb"))], ids=lambda page: page.stem
)
def test_a_link_to_a_section_is_spelt_as_jupyterlab_spells_it(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", prose(page)):
        headings = re.findall(r"^#+ (.*)", prose(page.parent / file if file else page), re.M)
        assert anchor in [heading.replace("`", "").replace(" ", "-") for heading in headings]
        assert anchor.isascii(), "JupyterLab does not decode an anchor"
