"""The comparison of runs, against pscat-diff and pscat-trend."""

import json
import random
from pathlib import Path

from browsers import Browser
from figures import colour_at, show_all
from profiles import DATA, page, record, sh


def printed(command: str) -> dict[str, list[str]]:
    """The rows that a tool prints, by name and without their stars."""
    lines = sh(f"{command} -n 0").replace(" * ", " ").splitlines()
    start = next(at for at, line in enumerate(lines) if line.endswith("symbol")) + 1
    rows = [line.split() for line in lines[start : lines.index("", start)]]
    return {row[-1]: row[:-1] for row in rows}


def shown(browser: Browser, section: str = "#changes") -> dict[str, list[str]]:
    show_all(browser, section)
    return {name: cells for name, *cells in browser.rows(section)}


def coloured(browser: Browser, section: str) -> set[str]:
    show_all(browser, section)
    return {row[0] for row in browser.rows(section) if row[0] != "total"} & set(
        browser.run(
            "s => [...document.querySelectorAll(s)].map((cell) => cell.textContent)",
            f"{section} :is(.grew, .shrank) .name",
        )
    )


def redness(browser: Browser, x: float, row: int) -> int:
    """0 for a plain frame, and below that for a blue one."""
    red, _, blue, _ = colour_at(browser, "#differential", x, row)
    return red - blue + 12


def check_figures(browser: Browser) -> None:
    def run(comm: str, requests: int, stacks: dict[str, int]) -> list[str]:
        columns = {"event": "cycles", "comm": comm, "tags": f"requests={requests}"}
        return [record(it, stacks[it], count="-", **columns) for it in stacks]

    old = {"main;a": 10, "main;a;helper": 50, "main;b.isra.0": 20}
    Path("old.rec").write_text("".join(run("worker 1", 4, old)))
    new = run("worker 2", 8, {"main;a": 40, "main;b.isra.1": 10})
    for flags in ["--shares", "--per-tag requests", ""]:
        browser.open(page("new", new, f"--base old.rec {flags}"))
        table = shown(browser)
        assert table == printed(f"pscat-diff --base old.rec {flags} new.rec")
        for path, name in [(["ArrowDown"] * 2, "a"), (["ArrowRight"], "b")]:
            browser.run("() => document.querySelector('#differential .graph').focus()")
            browser.press(*path)
            before, now, change, growth, _noise = table[name]
            assert browser.text("#differential .frame-name") == name
            figures = browser.text("#differential .figures")
            assert figures.startswith(f"self {before} to {now} ({change}, {growth})")
    assert "new.rec against old.rec" in browser.text("#changes")
    found = browser.search("helper", "#differential")
    assert found == "50 to 0 (-50, gone) in the whole · 1 match"
    browser.search("", "#differential")
    assert redness(browser, 0.5, 2) > 50
    assert redness(browser, 0.95, 2) < -50 and redness(browser, 0.3, 3) < -50


def check_order(browser: Browser) -> None:
    def run(each: int, slow: int) -> list[str]:
        costs = {f"main;fast{n}": each for n in range(12)} | {"main;slow": slow}
        return [record(it, 1000 * cost, count=str(cost)) for it, cost in costs.items()]

    Path("old.rec").write_text("".join(run(3000, 500)))
    browser.open(page("new", run(1000, 1000), "--base old.rec"))
    rows = browser.rows("#changes")
    assert rows[0][0] == "slow" and len(rows) == 10
    assert browser.text("#changes .more").startswith("3 more rows")
    assert shown(browser) == printed("pscat-diff --base old.rec new.rec")
    browser.click("#changes button", "slow")
    assert browser.text("#differential .frame-name") == "slow"
    assert browser.sees("#differential .graph")
    browser.box(figure := "#changes tbody tr:nth-child(2) td:nth-child(4)")
    browser.point(figure)
    assert browser.text("#differential .frame-name") == "fast0"


def check_selection(browser: Browser) -> None:
    def run(factor: int, categories: bool = True) -> list[str]:
        rng = random.Random(1)
        records = []
        for number in range(400):
            name, comm = f"f{rng.randrange(6)}", rng.choice(["db", "io", "ui"])
            category = rng.choice(["gc", "locks"]) if categories else "-"
            columns = {"comm": comm, "category": category, "time": str(number)}
            columns |= {"count": "-", "tags": "unit=bytes"}
            more = factor if (name, comm) == ("f1", "db") else 1
            records.append(record(f"main;{name}", 64, event="inuse_space", **columns))
            records.append(
                record(f"main;{name}", 640 * more, event="alloc_space", **columns)
            )
        return records

    Path("old.rec").write_text("".join(run(1)))
    path = page("new", [*run(9), record("f", 1, event="faults")], "--base old.rec")
    browser.open(path)
    assert "No function's own cost changed" in browser.text("#changes")
    browser.choose_event("alloc_space")
    assert browser.text("h1") == "Profile of allocated bytes"
    assert shown(browser) == printed(
        "pscat-diff --event alloc_space --base old.rec new.rec"
    )
    assert coloured(browser, "#changes") == {"f1"}

    for view in ["thread=db", "thread=db&thread=io&category=gc"]:
        browser.open(path, f"event=alloc_space&{view}")
        select = browser.text("#command")
        wanted = printed(f"pscat-diff --base <({select} old.rec) <({select} new.rec)")
        assert shown(browser) == {name: cells[:4] for name, cells in wanted.items()}
        assert (
            coloured(browser, "#changes") == {"f1"} and redness(browser, 0.05, 2) > 50
        )
    browser.open(path, "event=alloc_space&thread=io&time=10,20")
    assert "No function's own cost changed" in browser.text("#changes")
    assert "cannot follow the selected time" in browser.text("#changes .notice")
    assert redness(browser, 0.05, 2) == 0
    browser.choose_event("faults")
    assert 'old.rec: no samples of "faults"' in browser.text("#changes .notice")
    assert browser.rows("#changes") == [] and browser.has("#differential[hidden]")

    Path("old.rec").write_text("".join(run(1, categories=False)))
    browser.open(page("new", run(9), "--base old.rec"), "category=gc")
    assert "The baselines have no categories" in browser.text("#changes .notice")


def history(slower: int) -> Path:
    """Real nights, of which the last few are slower in `checksum`."""
    sh(f"rm -rf nights; cp -r {DATA}/nightly/same nights")
    for night in range(1, slower + 1):
        sh(f"cp {DATA}/nightly/slower/{night}.rec.gz nights/2{night}.rec.gz")
    sh(f"pscat-report --base nights nights/2{slower}.rec.gz > history.html")
    return Path("history.html")


def check_history(browser: Browser) -> None:
    def names(command: str, mark: str = "symbol") -> set[str]:
        rows = json.loads(sh(f"{command} -n 0 --format json || test $? = 3") or "[]")
        return {row["symbol"] for row in rows if row[mark]}

    for slower in [5, 1]:
        browser.open(history(slower))
        diff = f"pscat-diff --base nights nights/2{slower}.rec.gz"
        marked = names(diff, "significant")
        trends = names("pscat-trend nights", "trend")
        assert coloured(browser, "#changes") == marked
        assert coloured(browser, "#trend") == trends
        assert (marked if slower == 1 else trends) == {"checksum"}

    # From the left: handle, parse and checksum, of which parse rose with the machine.
    assert [redness(browser, x, 3) > 0 for x in [0.2, 0.5, 0.75]] == [
        False,
        False,
        True,
    ]
    assert "total: 634ms to 706ms (+11.5%)" in browser.text("#changes")
    rows = shown(browser, "#trend")
    assert rows["total"] == ["678ms", "", "706ms", ""]
    assert rows["checksum"][-1] == "up in the new run"
    browser.click("#trend .sparks button")
    runs = browser.run(
        "() => [...document.querySelectorAll('.runs li')].map((it) => it.textContent)"
    )
    assert len(runs) == 13 and runs[::12] == ["01.rec.gz678ms", "21.rec.gz706ms"]
