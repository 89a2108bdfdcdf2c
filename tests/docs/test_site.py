"""The built manual, opened from disk."""

import inspect
import shutil

import pytest
from playwright.sync_api import sync_playwright

from agentdescent import evolve
from support.data import ROOT

SITE, CHROMIUM = ROOT / "site", shutil.which("chromium")

pytestmark = [
    pytest.mark.site,
    pytest.mark.skipif(not SITE.is_dir(), reason="`nox -s docs` has not built the site"),
]


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
def test_a_search_finds_a_page_and_needs_no_network():
    with sync_playwright() as playwright:
        page, asked = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto((SITE / "index.html").as_uri())
        page.get_by_role("textbox", name="Search").press_sequentially("conformance")
        page.locator(".md-search-result__link[href*='writing-a-plugin']").first.click()
        page.wait_for_url("**/writing-a-plugin.html*")
        assert "class NoHarm:" in page.inner_text("article")
    assert not [url for url in asked if not url.startswith(("file:", "data:"))]


def test_the_reference_lists_each_keyword_of_evolve():
    page = (SITE / "reference.html").read_text(encoding="utf-8")
    entry = page.partition('id="agentdescent.evolve"')[2].partition("doc-contents")[0]
    assert not [name for name in inspect.signature(evolve).parameters if name not in entry]
