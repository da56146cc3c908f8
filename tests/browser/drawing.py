"""The zoom and the search of the SVG."""

from pathlib import Path

from browsers import Browser
from figures import total
from profiles import DATA, HOSTILE, JAVA, LONG, record, sh, small


def draw(browser: Browser, records: str) -> None:
    sh(f"pscat-report --svg {records} > drawing.svg")
    browser.visit("about:blank")
    browser.visit(Path("drawing.svg").resolve().as_uri())
    browser.wait("document.querySelector('input')")


def zoom(browser: Browser, name: str) -> None:
    browser.run(
        """name => {
            document.querySelector("#target")?.removeAttribute("id");
            const titles = [...document.querySelectorAll("#frames title")];
            titles.find((it) => it.textContent.startsWith(name + " (")).nextSibling.id = "target";
        }""",
        name,
    )
    browser.point("#target")


def check_search(browser: Browser) -> None:
    def share(name: str, thread: str = "") -> str:
        records = f"psfilter {thread} demo.rec"
        matched = total(
            f"{records} | awk -F '\\t' 'index(tolower($8 \";\" $12), \"{name}\")'"
        )
        return f"{100 * matched / total(records):.1f}%"

    sh(f"pscat {DATA}/demo/perf.txt.gz > demo.rec")
    draw(browser, "demo.rec")
    zoom(browser, "indexer")
    whole = f"{share('checksum')} of the whole (138ms)"
    in_zoom = f"{share('checksum', '--comm indexer')} of the zoom"
    assert browser.search("checksum", "#bar") == f"{whole}; {in_zoom}"
    browser.click("#bar button", "Reset zoom")
    assert browser.text("output") == whole
    zoom(browser, "worker 1")
    assert browser.text("output") == f"{whole}; none of the zoom"
    browser.click("#bar button", "Reset zoom")
    for name in ["[unknown]", "ns", "worker 1", "sort_entries"]:
        assert browser.search(name, "#bar").startswith(share(name)), name
    assert browser.search("all (", "#bar") == "No match"


def check_names(browser: Browser) -> None:
    small()
    draw(browser, "small.rec")
    for name, share in [(JAVA, "20.0%"), (HOSTILE, "15.0%"), (LONG, "15.0%")]:
        assert browser.search(name, "#bar").startswith(f"{share} of the whole"), name
    browser.click("#bar button", ".*")
    assert browser.search("(", "#bar") == "Not a valid regular expression"

    # Each box has room for about 20 letters.
    labels = {
        JAVA: "…match",
        "void java.util.regex.Matcher.<init>(java.util.regex.Pattern)": "…Matcher.<init>",
        "github.com/acme/service/internal/api.(*Server).Handle": "…(*Server).Handle",
        "github.com/acme/service/internal/api.routes.func1": "…api.routes.func1",
        "acme::db::Table<std::vector<int> >::insert": "…Table::insert",
        "<acme::Lines<R> as core::iter::Iterator>::next": "…Iterator>::next",
        "a_plain_name_that_is_far_too_long": "a_plain_name_that_is…",
        "short": "short",
    }
    Path("labels.rec").write_text("".join(record(name, 10) for name in labels))
    draw(browser, "labels.rec")
    shown = browser.run(
        "() => [...document.querySelectorAll('#frames text')].map((it) => it.textContent)"
    )
    wanted = ["all", *(labels[name] for name in sorted(labels))]
    assert [it[:18] for it in shown] == [it[:18] for it in wanted], shown


def check_deep(browser: Browser) -> None:
    records = [record(";".join(f"f{n}" for n in range(150)), 10**7)]
    records += [record(f"f0;rare{n}", 10) for n in range(5000)]
    records += [record("f0;rare", 50_000)]
    Path("deep.rec").write_text("".join(records))
    draw(browser, "deep.rec")
    assert browser.sees("input") and browser.sees("#frames rect")
    assert browser.search("rare", "#bar") == "at least 0.5% of the whole (50.0us)"
    assert browser.search("f0", "#bar") == "100.0% of the whole (10.1ms)"
    assert browser.search("rare7", "#bar") == "No match in the frames that were drawn"
    browser.run("() => scrollTo(0, 1500)")
    browser.settle()
    assert browser.run("() => scrollY") == 1500
    assert browser.sees("input") and browser.sees("output")
