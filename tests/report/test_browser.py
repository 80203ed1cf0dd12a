"""The pages in a real browser."""

import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize(("built", "width"), [("demo_report", 1280), ("marked_report", 360), ("site", 360)])
def test_pages_are_whole_offline_and_fit_the_screen(built, width, browser, request):
    page, faults = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda sent: faults.append(sent.url) if not sent.url.startswith(("file:", "data:")) else None)
    pages = sorted(request.getfixturevalue(built).glob("*.html"))
    assert len(pages) >= 7
    for file in pages:
        page.goto(file.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, file.name
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt.length > 20)"), (
            file.name
        )
        for link in map(urlsplit, set(page.evaluate("[...document.links].map(link => link.href)"))):
            if link.scheme == "file":
                target = Path(unquote(link.path))
                assert target.exists(), (file.name, link.path)
                assert not link.fragment or f'id="{unquote(link.fragment)}"' in target.read_text(), (
                    file.name,
                    link.fragment,
                )
                assert file.name != "write-up.html" or target == file
    assert faults == []


def test_the_first_screen_has_the_answer_and_the_changes(browser, demo_report):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto((demo_report / "index.html").as_uri())
    for part in (".answer", "figure", ".actions > li:nth-child(3)"):
        box = page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] <= 800, part
