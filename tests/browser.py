"""Drives a page of pscat-report in Chromium. tests/pscat-report.rs makes the page."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

HOSTILE = "<script>alert(1)</script>"


def frame(section, name):
    title = section.page.locator(f"xpath=./*[starts-with(., '{name} (')]")
    return section.locator("g g").filter(has=title).locator("rect").first


def check(page, width):
    flame = page.locator(".flame").first
    whole = frame(flame, "all").bounding_box()
    canvas = flame.locator(".canvas").bounding_box()
    assert abs(whole["y"] - canvas["y"]) < 2, "the root is not at the top"
    assert abs(frame(flame, "parse").bounding_box()["width"] - whole["width"] / 2) < 2

    frame(flame, "parse").click()
    assert abs(frame(flame, "parse").bounding_box()["width"] - whole["width"]) < 2
    assert not frame(flame, "checksum").is_visible()
    assert "50.0%" in flame.locator(".detail").inner_text()
    flame.get_by_role("button").click()
    assert frame(flame, "checksum").is_visible()

    # The recursive frames count once.
    flame.get_by_role("searchbox").fill("^pars")
    assert flame.locator("output").inner_text() == "50.0% matched"
    assert flame.locator(".match").count() == 2
    flame.get_by_role("searchbox").fill("(")  # Not a regular expression yet.
    assert flame.locator("output").inner_text() == "0.0% matched"
    flame.get_by_role("searchbox").fill("<script>")
    assert flame.locator("output").inner_text() == "20.0% matched"

    frame(flame, "<script>alert").click()
    assert page.get_by_role("cell", name=HOSTILE).first.is_visible()
    assert page.locator("script").count() == 1

    differential = page.locator(".flame").nth(1)
    frame(differential, "checksum").hover()
    assert "self +" in differential.locator(".detail").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def main(path):
    url = Path(path).resolve().as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        backgrounds, faults, requests = set(), [], []
        for scheme, width in [("light", 1280), ("dark", 380)]:
            viewport = {"width": width, "height": 900}
            page = browser.new_page(color_scheme=scheme, viewport=viewport)
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("dialog", lambda dialog: faults.append(dialog.message))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(url)
            check(page, width)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).background"))
        assert faults == [], faults
        assert requests == [url, url], requests
        assert len(backgrounds) == 2
    print("ok")


main(sys.argv[1])
