"""Links between the Markdown files, and the source's mentions of them, lead somewhere."""

import re
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, check=True, capture_output=True, text=True).stdout


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    """The file and anchor of each relative link or image."""
    for inline in (child for token in tokens(page) for child in token.children or ()):
        url = urlsplit(inline.attrs.get("href") or inline.attrs.get("src") or "")
        if not url.scheme and (url.path or url.fragment):
            yield (page.parent / unquote(url.path)).resolve() if url.path else page, unquote(url.fragment)


def anchors(page):
    """As GitHub makes them from headings."""
    seen = Counter()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def test_every_relative_link_and_anchor_resolves():
    names = git("ls-files", "--cached", "--others", "--exclude-standard", "*.md").splitlines()
    found = [(name, *link) for name in names for link in links((ROOT / name).resolve())]

    broken = [
        f"{name}: {target}#{anchor}"
        for name, target, anchor in found
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]

    assert found
    assert broken == []


def test_every_page_that_the_source_names_exists():
    named = set(git("grep", "-Ioh", r"docs/[a-z/-]*\.md", "--", ":!*.md").split())

    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_index_lists_every_page():
    index = (ROOT / "docs/README.md").resolve()

    assert set(index.parent.rglob("*.md")) - {target for target, _ in links(index)} - {index} == set()
