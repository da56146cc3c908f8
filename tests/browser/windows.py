"""What stays in sight, and in place, in the windows of a laptop and a phone."""

from pathlib import Path

from browsers import Browser
from comparisons import history
from profiles import DATA, JAVA, LONG, page, record, sh, small


def check_laptop(browser: Browser) -> None:
    browser.resize(1366, 657)
    deep = ";".join(f"f{n}" for n in range(60))
    records = [record(f"{deep};needle", 1000, time="1", comm="a", category="x")]
    records += [record(f"g{n};h", 100, time="2", comm="b") for n in range(40)]
    browser.open(page("laptop", records))
    browser.search("needle")
    browser.press("Enter")
    assert browser.text("#flame .frame-name") == "needle"
    for part in ["input", "output", ".graph", ".detail"]:
        assert browser.sees(f"#flame {part}"), part
    top = browser.run("() => document.querySelector('.graph').scrollTop")
    assert top < 62.5 * 20 < top + browser.place(".graph")["height"], "its row"

    browser.point("[popovertarget=threads]")
    box = "#threads [data-key=a]"
    before = browser.place(box)
    for is_ticked in [True, False]:
        browser.point(box)
        assert ("thread=a" in browser.view()) == is_ticked
        assert browser.place(box) == before and browser.sees(".graph")
    browser.press("Escape")
    check_callers(browser)


def check_callers(browser: Browser) -> None:
    """Callers opens on the main caller, though the lists are higher than the window."""
    names = [f"{JAVA}{n}" * 3 for n in range(10)]
    browser.open(page("calls", [record(f"{it};hub;{it}", 10) for it in names]))
    browser.search("hub")
    browser.press("Enter")
    browser.click("#flame button", "Callers")
    assert browser.text("#calls .frame-name") == "hub"
    assert browser.sees("[aria-label=Callers] tbody tr")


def check_phone(browser: Browser) -> None:
    nightly = DATA / "nightly"
    sh(f"pscat-report --base {nightly}/same --new {nightly}/slower > sides.html")
    paths = [history(5), Path("sides.html"), small()]
    for width in [412, 320]:
        browser.resize(width, 640)
        for path in paths:
            browser.open(path)
            if browser.has("#trend"):
                browser.click("#trend .sparks button")
            browser.click("[popovertarget=threads]")
            faults = browser.run(
                """() => [...document.querySelectorAll("html, td, th, .panel")].filter((it) => {
                    const isSqueezed = it.matches("td.name") && it.offsetParent && it.offsetWidth < 120;
                    return isSqueezed || it.scrollWidth > it.clientWidth + 1;
                }).map((it) => it.outerHTML.slice(0, 200))"""
            )
            assert faults == [], (path, width, faults)

    browser.press("Escape")
    for name in [LONG, JAVA]:
        browser.search(name)
        browser.press("Enter")
        assert browser.sees("#flame .figures")
    assert browser.sees("#flame .frame-name") and browser.sees("#choices")
    check_callers(browser)
    browser.resize(1280, 900)
