"""The page's figures against those of the command-line tools."""

import json
from pathlib import Path
from urllib.parse import urlencode

from browsers import Browser
from profiles import DATA, large, page, record, sh, waits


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
    """Asks for all rows, and scrolls past them, since they are made only then."""
    while browser.has(button := f"{section} [data-key='Show all']"):
        browser.click(button)
    scroll = "s => { const row = document.querySelector(s); row?.scrollIntoView(); return row !== null }"
    while browser.run(scroll, f"{section} .pending"):
        browser.settle()


def shown_calls(browser: Browser, name: str) -> dict[str, dict[str, int]]:
    browser.click("#functions button", name)
    show_all(browser, "#calls")
    return {
        side: {
            row[0]: int(row[-1])
            for row in browser.rows(f"[aria-label={side}]")
            if row[0] != "[no caller]"
        }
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


def colour_at(
    browser: Browser, graph: str, x: float, row: int, below_top: int = 4
) -> list[int]:
    colour: list[int] = browser.run(
        """([graph, x, y]) => {
            const canvas = document.querySelector(graph + " canvas");
            const [left, top] = [x * canvas.width, y * devicePixelRatio];
            return [...canvas.getContext("2d").getImageData(left, top, 1, 1).data];
        }""",
        [graph, x, 20 * row + below_top],
    )
    return colour


def check_negative_sums(browser: Browser) -> None:
    stacks = {"main;kept": 4096, "main;freed": -1024}
    records = [record(stack, value, event="bytes") for stack, value in stacks.items()]
    browser.open(page("negative", records))
    assert {name: rest for name, *rest in browser.rows("#functions")} == top(
        "cat negative.rec"
    )
    assert "-1.00KiB in all, are not drawn" in browser.text("#flame .note")
    assert "no times" in browser.text("#untimed")


def check_one_function(browser: Browser) -> None:
    """Neither a longer name, nor a thread's, nor the same in another file is the function."""
    records = [
        record("load", 760, dsos="/a.so", comm="load"),
        record("main;load", 240, dsos="/app;/a.so", comm="load"),
        record("main;load", 1000, dsos="/app;/b.so", comm="load"),
        record("main;run", 500, dsos="/app;", comm="run"),
        record("main;run_all", 2500, dsos="/app;", comm="run"),
    ]
    browser.open(page("names", records))
    shown = {name: rest for name, *rest in browser.rows("#functions")}
    assert shown == top("cat names.rec") and "load (a.so)" in shown
    browser.click("#functions button", "run")
    browser.click("#calls button", "Search for it")
    assert browser.text("#flame output") == "10.0% of the whole (500ns) · 1 match"
    browser.click("#functions button", "load (a.so)")
    callers = [row[:3] for row in browser.rows("[aria-label=Callers]")]
    assert callers == [["[no caller]", "760ns", "76.0%"], ["main", "240ns", "24.0%"]]
    browser.click("#calls button", "Search for it")
    wanted = "Match 1 of 2: 15.2% (760ns) · all together: 20.0% of the whole (1.00us)"
    assert browser.text("#flame output") == wanted


def check_count_of_matches(browser: Browser) -> None:
    """Either way up, Enter reaches as many matches as were counted."""
    path = large("counted", 60)
    for view in ["search=f2", "search=f2&inverted=1"]:
        browser.open(path, view)
        count = int(browser.text("#flame output").split(" · ")[1].split()[0])
        places = browser.run(
            """count => Array.from({length: count + 1}, () => {
                document.querySelector("[aria-label='Next match']").click();
                return document.querySelector("#flame output").textContent.split(":")[0];
            })""",
            count,
        )
        assert count > 20
        assert places == [f"Match {n % count + 1} of {count}" for n in range(count + 1)]


def check_commands(browser: Browser) -> None:
    """The copied command works on the records that the user has."""
    sh(f"pscat {DATA}/demo/perf.txt.gz > demo.rec")
    with Path("demo.rec").open("a") as records:
        records.write(record("main;merged", 10**6))
        records.write(record("main;other", 1, event="faults"))
    sh("pscat-cat demo.rec | pscat-report --quiet > demo.html")
    browser.open(Path("demo.html"), "category=kernel&time=2435.6,2435.9")
    weights = {row[0]: row[-1] for row in browser.rows("#categories")}
    assert weights["kernel"] == str(total(selected(browser, "demo"))) != "0"

    rules = DATA / "examples/indexer.rules"
    sh(f"pscat-cat --rules {rules} demo.rec | pscat-report --quiet > demo.html")
    browser.open(Path("demo.html"), "category=sorting")
    assert browser.text("#command") == "psfilter --event cpu-clock --category sorting"
    assert "after the pscat-cat" in browser.text(".command small")


def check_where_it_waited(browser: Browser) -> None:
    sh(f"pscat-wait --quiet {DATA}/examples/waits.rec.gz > wall.rec")
    sh("pscat-report wall.rec > wall.html")
    browser.open(Path("wall.html"), "thread=client&category=sleeping")
    wanted = top(f"{selected(browser, 'wall')} | pscat-edit --show /opt/demo/")
    rows = browser.rows("#functions")[:4]
    assert [row[0] for row in rows] == ["take_lock", "nap", "read_reply", "client"]
    for name, running, waiting, share, *_ in rows:
        assert [running, waiting, share] == ["0", *wanted[name][:2]]
    assert browser.text("#calls .frame-name") == "take_lock"


def check_heap(browser: Browser) -> None:
    def heap(event: str, stack: str, value: int, time: str = "-") -> str:
        return record(
            stack, value, event=event, time=time, count="-", tags="unit=bytes"
        )

    def menu() -> list[str]:
        options: list[str] = browser.run(
            "() => [...document.querySelectorAll('option')].map((it) => it.text)"
        )
        return options

    running = [heap("inuse_space", "main;f", 0), heap("alloc_space", "main;f", 2048)]
    browser.open(page("running", running))
    assert menu() == ["bytes in use (inuse_space)", "allocated bytes (alloc_space)"]
    assert browser.text("h1") == "Profile of allocated bytes"
    assert browser.text("#totals dd") == "2.00KiB"
    assert "bytes in use is zero" in browser.text("#caveat")

    steps = {"1": 1024, "2": 1024, "3": 2048, "4": -3072, "5": 0}
    growth = [heap("growth_space", "main;f", step, at) for at, step in steps.items()]
    ended = [
        heap(f"{it}_space", "main;f", 1024) for it in ["inuse", "peak", "temporary"]
    ]
    browser.open(page("ended", ended + growth))
    assert [option.split(" (")[0] for option in menu()] == [
        "leaked bytes",
        "bytes at the peak",
        "temporary bytes",
        "growth in live bytes",
    ]
    browser.click("#untimed button", "Show the timeline of the live heap")
    assert "The live heap; the tallest bar is 4.00KiB" in browser.text(".axis")
    heights = browser.run(
        """() => [0.1, 0.4, 0.6, 0.9].map((x) => {
            const canvas = document.querySelector(".timeline canvas");
            const {data} = canvas.getContext("2d").getImageData(x * canvas.width, 0, 3, canvas.height);
            const filled = (column) => data.filter((alpha, at) => at % 12 === 4 * column + 3 && alpha).length;
            return Math.max(filled(0), filled(1), filled(2)) / canvas.height;
        })"""
    )
    assert heights == [0.25, 0.5, 1, 0.25], heights
    browser.open(Path("ended.html"), "event=growth_space&time=1.5,4.5")
    assert browser.text("#totals dd") == "0"
    browser.choose_event("peak_space")
    assert browser.text("#totals dd") == "1.00KiB"

    sh(f"pscat-import --growth {DATA}/heap/known.zst > known.rec")
    sh(f"pscat-report {DATA}/heap/known.zst > known.html")
    browser.open(Path("known.html"))
    assert browser.text("h1") == "Profile of leaked bytes"
    for event in ["inuse_space", "peak_space", "temporary_objects", "growth_space"]:
        browser.choose_event(event)
        show_all(browser, "#functions")
        shown = {name: rest for name, *rest in browser.rows("#functions")}
        assert shown == top(selected(browser, "known")), event
