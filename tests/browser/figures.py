"""The page's figures against those of the command-line tools."""

import json
from pathlib import Path
from urllib.parse import urlencode

from browsers import Browser
from profiles import large, page, record, sh, waits


def top(records: str, flags: str = "") -> dict[str, list[str]]:
    """pscat-top's rows by name: the figures as people read them, and then the exact ones."""
    command = f"{records} | pscat-top --quiet -n 0 {flags}"
    headings, *lines = sh(command).split("\n\n")[0].splitlines()
    rows = {}
    for line, row in zip(
        lines, json.loads(sh(f"{command} --format json")), strict=True
    ):
        exact = [str(row[key]) for key in ["self", "total"] if key in headings]
        *figures, _samples, name = line.split(maxsplit=2 * len(exact) + 1)
        rows[name] = figures + exact
    return rows


def calls(records: str, name: str) -> dict[str, dict[str, int]]:
    graph = json.loads(sh(f"{records} | pscat-calls --format json --peek '^{name}$'"))
    (function,) = graph["functions"]
    return {
        side: {
            call["name"]: sum(call["total"].values()) for call in function[side.lower()]
        }
        for side in ["Callers", "Callees"]
    }


def show_all(browser: Browser, section: str) -> None:
    while browser.run("s => document.querySelector(s) !== null", f"{section} .more"):
        browser.click(f"{section} .more")


def shown_calls(browser: Browser, name: str) -> dict[str, dict[str, int]]:
    browser.click("#functions button", name)
    show_all(browser, "#calls")
    return {
        side: {row[0]: int(row[-1]) for row in browser.rows(f"[aria-label={side}]")}
        for side in ["Callers", "Callees"]
    }


def total(records: str) -> int:
    return sum(int(line) for line in sh(f"{records} | cut -f 5").split())


def selected(browser: Browser, name: str) -> str:
    """The records that the page's own psfilter command selects."""
    return f"< {name}.rec {browser.text('#command')}"


def check_selection(browser: Browser, name: str = "large") -> None:
    records = selected(browser, name)
    wanted = top(records)
    show_all(browser, "#functions")
    rows = browser.rows("#functions")
    assert {row[0]: row[1:] for row in rows} == wanted, records
    assert [row[0] for row in rows[:25]] == list(wanted)[:25]
    assert shown_calls(browser, "f2") == calls(records, "f2"), records
    footer = sh(f"{records} | pscat-top")
    amount, samples = (browser.text(f"#totals div:nth-child({n}) dd") for n in [1, 2])
    assert (
        f"total: {amount} of " in footer
        and f" {samples.replace(',', '')} samples" in footer
    )
    browser.click("#flame [aria-label='Regular expression']")
    share = 100 * total(f"{records} | psfilter --focus '^f1.$'") / total(records)
    assert browser.search("^f1.$").startswith(f"{share:.1f}% of the "), records


def check_large(browser: Browser) -> None:
    path = large("large", 30_000)
    browser.open(path)
    assert browser.text("#notice") == ""
    for table, key in [("#threads", "comm"), ("#categories", "category")]:
        shown = {name: figures for name, *figures in browser.rows(table)}
        wanted = top("cat large.rec", f"--by {key}")
        assert sorted(shown.values()) == sorted(wanted.values()), shown
    check_selection(browser)

    box = browser.box(".timeline")
    browser.drag(box["y"] + 20, box["x"] + 200, box["x"] + 700)
    assert "--time" in browser.text("#command")
    browser.click("#threads label", "it's")
    browser.click("#threads label", "caf%E9")
    browser.click("#categories label", "kernel")
    browser.click("#flame [aria-label='Regular expression']")
    check_selection(browser)

    nameless = {"thread": "[no name]", "category": "[no category]"}
    browser.open(path, urlencode({"event": "alloc_bytes"} | nameless))
    assert browser.text("#totals dt") == "alloc_bytes"
    check_selection(browser)


def check_waits(browser: Browser) -> None:
    sleep = record("main;nap", 10**9, time="10.0", event="wall_ns", comm="app")
    browser.open(page("sleep", [sleep]), urlencode({"time": "10.2,10.399999999"}))
    assert browser.rows("#functions")[0][-1] == "200000000"
    caption = browser.text(".axis")
    assert "A bar is 25.0ms; the tallest is 25.0ms." in caption, caption

    # The second has too many waits in each tick for the page, so its ticks are joined.
    for name, threads, waits_each in [("waits", 3, 40), ("crowd", 2000, 3)]:
        path = waits(name, threads, waits_each)
        assert path.stat().st_size < 5_000_000
        browser.open(path)
        assert browser.text("#notice") == ""
        box = browser.box(".timeline")
        browser.drag(box["y"] + 20, box["x"] + 200, box["x"] + 700)
        assert "--time" in browser.text("#command")
        check_selection(browser, name)


def check_pruned(browser: Browser) -> None:
    path = large("pruned", 20_000, rare_name_bytes=200)
    assert path.stat().st_size < 5_000_000
    browser.open(path)
    records = selected(browser, "pruned")
    assert "% of the weight is in stacks that now end in [pruned]" in browser.text(
        "#notice"
    )
    wanted = top(records)
    assert browser.rows("#functions") == [
        [name, *wanted[name]] for name in list(wanted)[:25]
    ]
    truth = calls(records, "f2")
    for side, rows in shown_calls(browser, "f2").items():
        rows.pop("[pruned]", None)
        assert rows and all(
            weight <= truth[side][name] for name, weight in rows.items()
        )
    # Every stack has a rare function, so a sample either matches or was cut short.
    found, cut = browser.search("rare_"), browser.search("[pruned]")
    shares = [float(it.removeprefix("at least ").split("%")[0]) for it in [found, cut]]
    assert found.startswith("at least") and 0 < shares[0] < 100 <= sum(shares) + 0.1, (
        shares
    )
    assert browser.search("absent") == "No match in the frames that were kept"

    browser.open(path, urlencode({"thread": "worker 1", "time": "105,120"}))
    records = selected(browser, "pruned")
    assert browser.rows("#threads")[0][-1] == str(total(records))
    wanted = top(records)
    for name, own_text, *_, own, whole in browser.rows("#functions"):
        if name != "[pruned]":
            assert own_text.startswith("≥")
            assert int(own) <= int(wanted[name][4]) and int(whole) <= int(
                wanted[name][5]
            )


def colour_at(browser: Browser, graph: str, x: float, row: int) -> list[int]:
    colour: list[int] = browser.run(
        """([graph, x, row]) => {
            const canvas = document.querySelector(graph + " canvas");
            const [left, top] = [x * canvas.width, (20 * row + 2) * devicePixelRatio];
            return [...canvas.getContext("2d").getImageData(left, top, 1, 1).data];
        }""",
        [graph, x, row],
    )
    return colour


def check_comparison(browser: Browser) -> None:
    def run(comm: str, requests: int, stacks: dict[str, int]) -> list[str]:
        columns = {"event": "cycles", "comm": comm, "tags": f"requests={requests}"}
        return [record(stack, value, **columns) for stack, value in stacks.items()]

    old = {"main;a": 10, "main;a;helper": 50, "main;b.isra.0": 20}
    Path("old.rec").write_text("".join(run("worker 1", 4, old)))
    new = run("worker 2", 8, {"main;a": 40, "main;b.isra.1": 10})
    for flags in ["--shares", "--per-tag requests", ""]:
        browser.open(page("new", new, f"--base old.rec {flags}"))
        table = {name: cells for name, *cells in browser.rows("#changes")}
        marked = sh(f"pscat-diff --base old.rec {flags} new.rec")
        printed = marked.replace(" * ", " ").splitlines()[1:4]
        assert table == {line.split()[-1]: line.split()[:-1] for line in printed}
        for path, name in [(["ArrowDown"] * 2, "a"), (["ArrowRight"], "b")]:
            browser.run("() => document.querySelector('#differential .graph').focus()")
            browser.press(*path)
            before, now, change, growth, _noise = table[name]
            assert browser.text("#differential .frame-name") == name
            figures = browser.text("#differential .figures")
            assert figures.startswith(f"self {before} to {now} ({change}, {growth})"), (
                figures
            )
    assert (
        browser.search("helper", "#differential") == "50 to 0 (-50, gone) in the whole"
    )
    browser.search("", "#differential")
    browser.press("Tab")
    for x, row, has_grown in [(0.5, 2, True), (0.95, 2, False), (0.3, 3, False)]:
        red, _, blue, _ = colour_at(browser, "#differential", x, row)
        assert red - blue > 30 if has_grown else blue - red > 30, (x, row)


def check_negative_sums(browser: Browser) -> None:
    stacks = {"main;kept": 4096, "main;freed": -1024}
    records = [record(stack, value, event="bytes") for stack, value in stacks.items()]
    browser.open(page("negative", records))
    assert {name: rest for name, *rest in browser.rows("#functions")} == top(
        "cat negative.rec"
    )
    assert "-1.00KiB in all, are not drawn" in browser.text("#flame .note")
    assert "no times" in browser.text("#untimed")
