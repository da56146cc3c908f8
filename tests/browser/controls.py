"""What a reader can do with the page, and how it looks."""

from browsers import Browser, Chromium, chromium
from figures import colour_at
from profiles import HOSTILE, JAVA, LONG, page, record, small


def frame(browser: Browser) -> str:
    return browser.text("#flame .frame-name")


def check_search(browser: Browser) -> None:
    browser.open(small())
    for query, result in {
        "pars": "50.0% of the whole (5.00us) · 2 matches of 1 name",
        "[unknown]": "15.0% of the whole (1.50us)",
        "worker 1": "70.0% of the whole (7.00us)",
        JAVA: "20.0% of the whole (2.00us)",
        HOSTILE: "15.0% of the whole (1.50us)",
        LONG[:50] + "…" + LONG[-50:]: "15.0% of the whole (1.50us)",
        "rare": "under 0.1% of the whole (1ns)",
        "^pars": "No match",
        "Parse": "No match",
    }.items():
        assert browser.search(query).removesuffix(" · 1 match") == result, query
    browser.click("#flame [aria-label='Regular expression']")
    assert browser.search("(") == "Not a valid regular expression"
    assert browser.search("^pars").startswith("50.0%")

    # The second match is far too narrow to be seen without a zoom.
    browser.press("Enter")
    assert "total 5.00us" in browser.text("#flame .figures")
    browser.press("Enter")
    assert frame(browser) == "parse" and "total 1ns" in browser.text("#flame .figures")
    wanted = (
        "Match 2 of 2: under 0.1% (1ns) · "
        "all together: 50.0% of the whole (5.00us); 100.0% of the zoom"
    )
    assert browser.text("#flame output") == wanted
    browser.open(small(), browser.view())
    assert browser.text("#flame output") == wanted and frame(browser) == "parse"


def check_zoom_and_address(browser: Browser) -> None:
    path = small()
    browser.open(path)
    box = browser.box("#flame canvas")
    x = box["x"] + box["width"] * 6 // 10
    browser.drag(box["y"] + 70, x, x)
    assert frame(browser) == JAVA == browser.text("#calls .frame-name")
    assert browser.search("[unknown]").endswith("; none of the zoom · 1 match")
    assert "not only those in the graph's zoom" in browser.text("#functions .notice")

    link = browser.view()
    browser.run("() => history.back()")
    browser.wait("document.querySelector('#flame input').value === ''")
    browser.run("() => history.back()")
    browser.wait("document.querySelector('#flame .frame-name').textContent === 'all'")
    browser.open(path, link)
    assert frame(browser) == JAVA and "of the zoom" in browser.text("#flame output")
    assert browser.text("#flame .notice") == "" == browser.text("#link")

    # In a page of another run, a link leads to the same frame or says that it cannot.
    other = [record(stack, 1, comm="worker 1") for stack in ["a;b", "main;c"]]
    browser.open(
        page("other", [*other, record(f"main;{JAVA}", 1, comm="worker 1")]), link
    )
    assert frame(browser) == JAVA
    browser.open(page("other", other), link)
    assert frame(browser) == "main" and "not in this page" in browser.text(
        "#flame .notice"
    )
    assert f"not in this page: the function {JAVA}" in browser.text("#link")
    browser.open(path, "zoom=zz.-1&time=9,x&thread=absent&event=absent&function=absent")
    assert frame(browser) == "all" and browser.text("#totals dd") == "10.0us"
    assert "the event absent, the time 9,x, the thread absent" in browser.text("#link")


def check_keys(browser: Browser) -> None:
    browser.open(small())
    browser.press("Tab", "Tab", "Tab", "PageUp")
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
    browser.click("[popovertarget=threads]")
    browser.run("() => document.querySelector('#threads input').focus()")
    browser.press(" ")
    assert browser.run("() => document.activeElement.checked")


def check_markup_stays_text(browser: Browser) -> None:
    browser.open(small())
    for table in ["#functions", "#threads", "#categories"]:
        browser.click(f"{table} :is(button, label)", HOSTILE)
    assert browser.text("#calls .frame-name") == HOSTILE
    assert browser.text(".legend li") == f"{HOSTILE} 100.0%"
    assert browser.run("() => document.querySelectorAll('img, script').length") == 2


def check_double_click(browser: Browser) -> None:
    stacks = {"main;a;deep;deeper": 10, "main;b;c;d;e": 10}
    browser.open(page("double", [record(*it) for it in stacks.items()]))
    box = browser.box("#flame canvas")
    browser.double_click(box["x"] + box["width"] * 3 // 4, box["y"] + 90)
    assert frame(browser) == "d"


def check_narrow_frames(browser: Browser) -> None:
    """A block of them is no match, though it leads to one."""
    records = [
        record(f"main;f{n};{'needle' if n % 2 else 'hay'}", 1) for n in range(2000)
    ]
    browser.open(page("narrow", records), "search=needle")
    match = [238, 130, 238, 255]
    assert colour_at(browser, "#flame", 0.3, 2) != match
    assert colour_at(browser, "#flame", 0.3, 2, below_top=17) == match
    box = browser.box("#flame canvas")
    for x in [100, 201, 302, 403]:
        browser.drag(box["y"] + 50, box["x"] + x, box["x"] + x)
        assert "100.0% of the zoom" in browser.text("#flame output")
        browser.click("#flame button", "Reset zoom")


def check_long_table(browser: Browser) -> None:
    records = [record(f"main;f{n}", 20_000 - n) for n in range(13_000)]
    browser.open(page("long", records))
    assert browser.text("#functions .more").startswith("12,976 more rows")
    browser.click("#functions [data-key='Show all']")
    browser.box("#functions tbody:last-child")
    browser.wait("!document.querySelector('#functions tbody:last-child .pending')")
    names = [row[0] for row in browser.rows("#functions")]
    assert names[-2:] == ["f12999", "main"] and len(names) < 1000, "only what is near"
    before = browser.box("#functions tbody:last-child tr")
    browser.point("#functions tbody:last-child button")
    assert browser.text("#functions [aria-current=true] td") == browser.text(
        "#calls .frame-name"
    )
    assert browser.place("#functions tbody:last-child tr") == before

    browser.run("() => document.querySelector('#functions input').focus()")
    browser.press(*"f1299")
    names = [row[0] for row in browser.rows("#functions")]
    assert names == ["f1299", *(f"f1299{n}" for n in range(10))]
    assert "filter=f1299" in browser.view()


def contrast(a: list[int], b: list[int]) -> float:
    def luminance(colour: list[int]) -> float:
        red, green, blue = (
            ((part / 255 + 0.055) / 1.055) ** 2.4 for part in colour[:3]
        )
        return float(0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05)

    return max(luminance(a), luminance(b)) / min(luminance(a), luminance(b))


def check_look(browser: Chromium) -> None:
    for is_dark, width in [(False, 1280), (True, 390)]:
        browser.page.emulate_media(color_scheme="dark" if is_dark else "light")
        browser.resize(width, 600)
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
        paper = [26, 31, 38] if is_dark else [255, 255, 255]
        ring = colour_at(browser, "#flame", 0.8, 4, below_top=0)
        assert contrast(ring, paper) > 7, "the cursor"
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
    browser.click("[popovertarget=threads]")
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
