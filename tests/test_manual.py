"""The manual's links."""

import re

import pytest

from tests.samples import ROOT

PAGES = sorted(
    page for folder in (".", "docs", "examples", "client") for page in (ROOT / folder).glob("*.md")
)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    links = re.findall(r"(?:\]\(|src=\")(?!http)([^)\"]+)", page.read_text())
    assert [link for link in links if not leads_somewhere(page, link)] == []
