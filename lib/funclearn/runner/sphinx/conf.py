"""Sphinx's settings for the site, and its hooks: the API reference, links, and search."""

import inspect
import json
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from docutils import nodes
from mdit_py_plugins.anchors.index import slugify
from sphinx import addnodes
from sphinx.application import Sphinx

import funclearn
from funclearn.resources import tune_own_process

tune_own_process()

project = html_title = "funclearn"
author = "the funclearn developers"
language = "en"
extensions = ["myst_nb", "sphinx_copybutton", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
templates_path = ["templates"]

myst_enable_extensions = ["amsmath", "dollarmath"]
myst_dmath_allow_digits = False  # $1.40 is money
myst_dmath_allow_space = False
myst_dmath_double_inline = True
myst_heading_anchors = 3
myst_heading_slug_func = "mdit_py_plugins.anchors.index.slugify"
highlight_language = "none"
nb_execution_mode = "off"
mathjax_path = "tex-svg-full.js"
mathjax4_config = {"options": {"enableMenu": False}}

default_role = "literal"
add_module_names = False
autodoc_default_options = {"member-order": "bysource"}
autodoc_typehints = "none"  # the docstrings give the types
autodoc_preserve_defaults = True
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_rtype = False
toc_object_entries = False  # the sidebar of every page would copy them all

html_theme = "sphinx_book_theme"
html_theme_options = {
    "footer_content_items": [],
    "navbar_persistent": [],
    "use_download_button": False,
    "use_fullscreen_button": False,
}
html_context = {"default_mode": "auto"}
html_static_path = ["static"]
html_css_files = ["site.css", "charts.css"]
html_js_files = ["site.js", "charts.js"]
html_copy_source = False
html_scaled_image_link = False
html_use_index = html_domain_indices = False

# A page's first use of each of these leads to its entry in the glossary.
TERMS = {
    "aic": "AIC",
    "bayes-factor": "(?<!eplication )Bayes factors?",
    "credible-interval": "HDIs?",
    "divergence": "[Dd]ivergences?",
    "effective-draws": "[Ee]ffective draws",
    "monte-carlo-error": "Monte Carlo errors?",
    "posterior": "[Pp]osteriors?",
    "pseudo-r2": "[Pp]seudo-R²",
    "r-hat": "R-hat",
}
PROSE = (nodes.paragraph, nodes.strong, nodes.emphasis, nodes.reference, nodes.inline)
SECTIONS: list[dict[str, str]] = []


def adapt_links(app: Sphinx, page: str, source: list[str]) -> None:
    """Our links are written for JupyterLab, which spells a heading's anchor as the heading."""
    to_section = r"(\]\((?:[\w./-]+\.(?:md|ipynb))?#)([^)\s]+)"
    source[0] = re.sub(to_section, lambda link: link[1] + slugify(link[2]), source[0])
    source[0] = source[0].replace('href=\\"/static/', 'href=\\"../experiment/')  # see `make lab`


def list_public_names(app: Sphinx, page: str, source: list[str]) -> None:
    """Complete a page that ends with the comment `.. public names`."""
    if page == "api" and source[0].endswith(".. public names\n"):
        source[0] += "\n" + "\n\n".join(_reference())


def _reference() -> Iterator[str]:
    """A section for each `__all__`. A name that is in several is described in one of them."""
    library, modules = Path(funclearn.__file__).parent, []
    for file in library.rglob("*.py"):
        name = ".".join(file.relative_to(library.parent).with_suffix("").parts)
        name = name.removesuffix(".__init__")
        if "._" not in name and re.search("^__all__", file.read_text(encoding="utf-8"), re.M):
            modules.append(name)
    public = {name: _members(name) for name in sorted(modules)}
    for module, members in public.items():
        yield f"{module}\n{'-' * len(module)}\n\n.. automodule:: {module}"
        homes = {name: _home(name, thing, public) or module for name, thing in members.items()}
        if links := [f":py:obj:`~{home}.{name}`" for name, home in homes.items() if home != module]:
            yield f"It offers these from other sections: {', '.join(links)}."
        for name, thing in members.items():
            if not _is_code(thing):
                value = f"\n   :value: {thing!r}" if isinstance(thing, str | float | int) else ""
                yield f".. py:data:: {name}{value}"
            elif homes[name] == module and inspect.isclass(thing):
                yield f".. autoclass:: {name}\n   :inherited-members: object,tuple,BaseException"
            elif homes[name] == module:
                yield f".. autofunction:: {name}"


def _is_code(thing: object) -> bool:
    return inspect.isclass(thing) or inspect.isroutine(thing)


def _home(name: str, thing: Any, public: dict[str, dict[str, Any]]) -> str:
    """Of the modules that offer a function or class, the nearest to where it is defined."""
    places = [place for place in public if _is_code(thing) and public[place].get(name) is thing]
    return max(places, key=lambda p: (thing.__module__.startswith(p), len(p)), default="")


def _members(name: str) -> dict[str, Any]:
    """A module that a package offers has a section of its own."""
    module = import_module(name)
    members = {key: getattr(module, key, module) for key in sorted(module.__all__, key=str.lower)}
    return {key: thing for key, thing in members.items() if not inspect.ismodule(thing)}


def link_files(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """`tables/claims.csv` becomes a link if the site has that file."""
    for code in list(doctree.findall(nodes.literal)):
        path = code.astext()
        named = re.fullmatch(r"(?:[\w-]+/)+[\w-]+\.\w+", path.partition("?")[0])
        if named and Path(app.outdir, named[0]).is_file() and "refuri" not in code.parent:
            address = "../" * page.count("/") + path
            code.replace_self(nodes.reference("", "", code.deepcopy(), refuri=address))


def link_terms(app: Sphinx, doctree: nodes.document, page: str) -> None:
    for anchor, term in {} if page == "docs/glossary" else TERMS.items():
        prose = (t for t in doctree.findall(nodes.Text) if isinstance(t.parent, PROSE))
        for text in prose:
            if found := re.search(rf"\b{term}(?!\w)", text):
                if not _is_linked(text):
                    address = f"{app.builder.get_relative_uri(page, 'docs/glossary')}#{anchor}"
                    link = nodes.reference("", found[0], refuri=address, internal=True)
                    before, after = map(nodes.Text, [text[: found.start()], text[found.end() :]])
                    text.parent.replace(text, [before, link, after])
                break


def _is_linked(node: nodes.Node) -> bool:
    return isinstance(node, nodes.reference) or bool(node.parent and _is_linked(node.parent))


def keep_sections(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Search looks in all of a section or API entry, and quotes only its prose."""
    parts = (nodes.section, addnodes.desc)
    for part in doctree.findall(lambda node: isinstance(node, parts)):
        heading = part[0]
        is_entry = isinstance(part, addnodes.desc)
        own = [n for n in (part[-1] if is_entry else part[1:]) if not isinstance(n, parts)]
        paragraphs = (p for child in own for p in child.findall(nodes.paragraph))
        prose = " ".join(_words(p) for p in paragraphs if not isinstance(p.parent, nodes.entry))
        title = heading["fullname"] if is_entry else _words(heading)
        text = re.sub(r"<[^>]*>", " ", " ".join([title, *(child.astext() for child in own)]))
        for anchor in (heading if is_entry else part)["ids"][:1]:
            SECTIONS.append(
                {
                    "page": page,
                    "pageTitle": _words(app.env.titles[page]),
                    "id": anchor,
                    "title": title,
                    "prose": " ".join(prose.split()),
                    "text": " ".join(re.findall(r"(?<!\S)\S{1,60}(?!\S)", text)),
                }
            )


def _words(node: nodes.Node) -> str:
    if isinstance(node, nodes.math | nodes.math_block | nodes.raw):
        return "" if isinstance(node, nodes.raw) else "…"
    return node.astext() if isinstance(node, nodes.Text) else "".join(map(_words, node.children))


def write_sections(app: Sphinx, error: Exception | None) -> None:
    # A script, because a page opened from a file may not fetch.
    Path(app.outdir, "sections.js").write_text(f"const SECTIONS = {json.dumps(SECTIONS)};\n")


def setup(app: Sphinx) -> None:
    app.connect("source-read", list_public_names)
    app.connect("source-read", adapt_links)
    app.connect("doctree-resolved", link_files)
    app.connect("doctree-resolved", link_terms)
    app.connect("doctree-resolved", keep_sections)
    app.connect("build-finished", write_sections)
