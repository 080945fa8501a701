"""Sphinx's settings. The site is the repository's Markdown, as it reads on any git host."""

import inspect
import re
import shutil
import sys
from pathlib import Path

from docutils.utils import new_document
from myst_parser.parsers.sphinx_ import MystParser
from sphinx.util.docutils import SphinxDirective

sys.path.insert(0, str(Path(__file__).parent))
import public_api
import rush_env

project = html_title = "Solitaire Rush"
release = rush_env.__version__
author = copyright = "the solitaire-rush authors"

extensions = ["myst_parser", "sphinx.ext.autodoc"]
root_doc = "README"
include_patterns = ["*.md", "docs/**.md", "examples/**.md"]
exclude_patterns = ["**/.*"]
myst_heading_anchors = 6
myst_enable_extensions = ["html_image"]
suppress_warnings = ["misc.highlighting_failure"]  # such a block is shown plain
highlight_language = "none"

autodoc_member_order = "bysource"
autodoc_typehints = "none"
autoclass_content = "class"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_copy_source = False


class Markdown(SphinxDirective):
    """Docstrings are Markdown, and autodoc would read them as reStructuredText."""

    has_content = True

    def run(self):
        document = new_document(self.get_location(), self.state.document.settings)
        MystParser().parse("\n".join(self.content), document)
        return document.children


def _as_markdown(app, what, name, thing, options, lines):
    text = re.sub(r"^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", "\n".join(lines), flags=re.MULTILINE)
    if text.strip():
        lines[:] = [".. markdown::", "", *(f"   {line}" for line in text.splitlines()), ""]


def _contents(app, readme):
    """Every page: those that the README links to, in its order, and then the rest."""
    pages = sorted(app.env.found_docs - {root_doc})
    pages.sort(key=lambda page: readme.rfind(f"({page}.md)") % (len(readme) + 1))
    return "\n```{toctree}\n:hidden:\n\n" + "\n".join(pages) + "\n```\n"


def _reference():
    exported = {name: thing for name, thing in public_api.exported().items() if callable(thing)}
    sections = {
        package: {name: thing for name, thing in exported.items() if name.startswith(package)}
        for package in ("rush_env", "rush_agents")
    }
    lines = []
    for title, things in (sections | {"What they return": public_api.returned()}).items():
        lines += ["", f"## {title}", "", "```{eval-rst}"]
        for name, thing in things.items():
            if not inspect.isclass(thing):
                lines += [f".. autofunction:: {name}", ""]
                continue
            lines.append(f".. autoclass:: {name}")
            if members := public_api.members(thing):
                lines += [f"   :members: {', '.join(members)}", "   :undoc-members:"]
            lines.append("")
        lines.append("```")
    return "\n".join(lines)


def _without_folder_links(text, folder):
    """A git host lists a folder. A site cannot, so such a link goes to its README, or goes."""

    def rewritten(link):
        if (folder / link[2] / "README.md").is_file():
            return f"[{link[1]}]({Path(link[2], 'README.md').as_posix()})"
        return link[1] if (folder / link[2]).is_dir() else link[0]

    return re.sub(r"\[([^][]+)\]\(([\w./-]+)\)", rewritten, text)


def _complete(app, page, source):
    source[0] = _without_folder_links(source[0], (app.srcdir / page).parent)
    if page == root_doc:
        source[0] += _contents(app, source[0])
    elif page == "docs/api":
        source[0] += _reference()


def _front_page(app, error):
    if not error:
        shutil.copyfile(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.add_directive("markdown", Markdown)
    app.connect("autodoc-process-docstring", _as_markdown)
    app.connect("source-read", _complete)
    app.connect("build-finished", _front_page)
