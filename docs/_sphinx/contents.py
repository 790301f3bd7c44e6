"""Makes the site's menu from the front page's lists of links, so that the page also reads well on GitHub."""

import re

from sphinx.application import Sphinx

SECTION = re.compile(r"^## (.+?)\n(.*?)(?=^## |\Z)", re.M | re.S)
ENTRY = re.compile(r"^- \[(.+?)\]\(([\w/-]+)\.md\)", re.M)


def add_menu(app: Sphinx, page: str, source: list[str]) -> None:
    """Make a group of each section whose list items start with a link to a page."""
    if page != app.config.root_doc:
        return
    for caption, text in SECTION.findall(source[0]):
        if entries := "".join(f"{title} <{target}>\n" for title, target in ENTRY.findall(text)):
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}```\n"


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", add_menu)
    return {"parallel_read_safe": True}
