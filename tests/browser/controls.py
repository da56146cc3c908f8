"""What a reader can do with the page, and how it looks."""

from browsers import Browser, Chromium, chromium
from figures import colour_at
from profiles import HOSTILE, JAVA, LONG, small


def frame(browser: Browser) -> str:
    return browser.text("#flame .frame-name")


def check_search(browser: Browser) -> None:
    browser.open(small())
    for query, result in {
        "pars": "50.0% of the whole (5.00us)",
        "[unknown]": "15.0% of the whole (1.50us)",
        "worker 1": "70.0% of the whole (7.00us)",
        JAVA: "20.0% of the whole (2.00us)",
        HOSTILE: "15.0% of the whole (1.50us)",
        LONG[:50] + "…" + LONG[-50:]: "15.0% of the whole (1.50us)",
        "rare": "under 0.1% of the whole (1ns)",
        "^pars": "No match",
        "Parse": "No match",
    }.items():
        assert browser.search(query) == result, query
    browser.click("#flame [aria-label='Regular expression']")
    assert browser.search("(") == "Not a valid regular expression"
    assert browser.search("^pars").startswith("50.0%")

    # The second match is far too narrow to be seen without a zoom.
    browser.press("Enter")
    assert "total 5.00us" in browser.text("#flame .figures")
    browser.press("Enter")
    assert frame(browser) == "parse" and "total 1ns" in browser.text("#flame .figures")
    wanted = "Match 2, the last · 50.0% of the whole (5.00us); 100.0% of the zoom"
    assert browser.text("#flame output") == wanted


def check_zoom_and_address(browser: Browser) -> None:
    path = small()
    browser.open(path)
    box = browser.box("#flame canvas")
    x = box["x"] + box["width"] * 6 // 10
    browser.drag(box["y"] + 70, x, x)
    assert frame(browser) == JAVA == browser.text("#calls .frame-name")
    assert browser.search("[unknown]").endswith("; none of the zoom")

    link = browser.run("() => location.hash.slice(1)")
    browser.run("() => history.back()")
    browser.wait("document.querySelector('#flame input').value === ''")
    browser.run("() => history.back()")
    browser.wait("document.querySelector('#flame .frame-name').textContent === 'all'")
    browser.open(path, link)
    assert frame(browser) == JAVA and "of the zoom" in browser.text("#flame output")
    browser.open(path, "zoom=zz.-1&time=9,x&thread=absent&event=absent&function=absent")
    assert frame(browser) == "all" and browser.text("#totals dd") == "10.0us"


def check_keys(browser: Browser) -> None:
    browser.open(small())
    browser.press("Tab", "PageUp")
    assert browser.text("#command").endswith("--time 1.202,3.001999999")
    assert browser.text("#totals dd") == "7.00us"
    for _ in range(12):
        browser.press("Tab")
        style = browser.run(
            "() => getComputedStyle(document.activeElement).outlineStyle"
        )
        assert style == "solid"
        if browser.run("() => document.activeElement.matches('.graph')"):
            break
    browser.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert frame(browser) == JAVA and "zoom=" in browser.run("() => location.hash")
    browser.press("ArrowUp")
    assert frame(browser) == "main"
    browser.press("Escape")
    assert frame(browser) == "all" and "zoom=" not in browser.run("() => location.hash")

    browser.click("#flame button", "Leaves first")
    browser.run("() => document.querySelector('.graph').focus()")
    browser.press("ArrowDown")
    assert frame(browser) == "parse" and "2.00us (28.6%)" in browser.text(
        "#flame .figures"
    )

    # A table is made anew when its box is ticked.
    browser.run("() => document.querySelector('#threads input').focus()")
    browser.press(" ")
    assert browser.run("() => document.activeElement.checked")


def check_markup_stays_text(browser: Browser) -> None:
    browser.open(small())
    for table in ["#functions", "#threads", "#categories"]:
        browser.click(f"{table} :is(button, label)", HOSTILE)
    assert browser.text("#calls .frame-name") == HOSTILE == browser.text(".legend li")
    assert browser.run("() => document.querySelectorAll('img, script').length") == 2


def contrast(a: list[int], b: list[int]) -> float:
    def luminance(colour: list[int]) -> float:
        red, green, blue = (
            ((part / 255 + 0.055) / 1.055) ** 2.4 for part in colour[:3]
        )
        return float(0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05)

    return max(luminance(a), luminance(b)) / min(luminance(a), luminance(b))


def check_look(browser: Chromium) -> None:
    page = browser.page
    for is_dark, width in [(False, 1280), (True, 390)]:
        page.emulate_media(color_scheme="dark" if is_dark else "light")
        page.set_viewport_size({"width": width, "height": 600})
        browser.open(small())
        red, green, blue, _ = colour_at(browser, "#flame", 0.2, 3)
        assert green > max(red, blue), "running is green"

        browser.search(LONG)
        browser.press("Enter")
        text = browser.run("() => getComputedStyle(document.body).color.match(/\\d+/g)")
        dimmed = colour_at(browser, "#flame", 0.2, 3)
        assert contrast([int(part) for part in text], dimmed) > 7
        assert (sum(dimmed[:3]) < 300) == is_dark

        assert frame(browser) == LONG
        browser.box("#flame canvas")
        bottom = (
            "() => document.querySelector('.detail').getBoundingClientRect().bottom"
        )
        assert browser.run(bottom) <= 600
        browser.click("#functions button", LONG)
        clipped = """() => [...document.querySelectorAll("html, .name, .frame-name")]
            .filter((it) => it.scrollWidth > it.clientWidth).length"""
        assert browser.run(clipped) == 0


def check_roles(browser: Chromium) -> None:
    browser.open(small(), "thread=io")
    session = browser.page.context.new_cdp_session(browser.page)
    nodes = session.send("Accessibility.getFullAXTree")["nodes"]
    named = {
        (node["role"]["value"], node.get("name", {}).get("value", ""))
        for node in nodes
        if not node["ignored"]
    }
    assert named >= {
        ("application", "Flame graph"),
        ("searchbox", "Search"),
        ("status", "Search result"),
        ("status", "Frame"),
        ("slider", "Start of the selected time"),
        ("button", "Stop selecting thread io"),
        ("button", "Next match"),
        ("checkbox", "worker 1"),
        ("table", "Top functions"),
        ("table", "Callers"),
    }, named
    controls = {
        "button",
        "checkbox",
        "slider",
        "searchbox",
        "combobox",
        "table",
        "image",
    }
    assert not [role for role, name in named if role in controls and not name]


def check_without_scripts() -> None:
    with chromium(java_script_enabled=False) as browser:
        browser.visit(small().resolve().as_uri())
        for name in [JAVA, HOSTILE, "worker 1", "sleeping"]:
            assert browser.page.get_by_role("cell", name=name).first.is_visible()
        assert not browser.page.locator("#flame").is_visible()
