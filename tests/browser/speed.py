"""Times a page of pscat-report in Chromium, for tests/bench.

speed.py PAGE
"""

import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from browsers import Chromium, chromium

RUNS = 5
# Resolves once the frame after the next has begun, and so the next has been painted.
PAINTED = (
    "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
)
ACTIONS = {
    "select a stretch of time": "key('.handle', 'PageUp')",
    "select a thread": "$('#threads input').click()",
    "zoom": "['ArrowDown', 'Enter'].forEach((name) => key('.graph', name))",
    "choose a function": "$('#functions td button').click()",
    "search": "$('#flame input').value = 'a'; $('#flame input').dispatchEvent(new Event('input'))",
    "show all functions": "$('#functions [data-key=\"Show all\"]')?.click()",
    "filter the functions": "$('#functions input').value = 'a'; $('#functions input').dispatchEvent(new Event('input'))",
    "turn the graph over": "$('#flame header > button').click()",
}


def time_action(browser: Chromium, action: str) -> float:
    return float(
        browser.run(f"""async () => {{
            const $ = (selector) => document.querySelector(selector);
            const key = (to, key) => $(to)?.dispatchEvent(new KeyboardEvent("keydown", {{key}}));
            const start = performance.now();
            {action};
            await {PAINTED};
            return performance.now() - start;
        }}""")
    )


def cpu_clock(browser: Chromium) -> Callable[[], float]:
    """The milliseconds that the page's thread has run, which other programs do not lengthen."""
    session = browser.page.context.new_cdp_session(browser.page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def read() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return 1000 * float(
            next(it["value"] for it in metrics if it["name"] == "ThreadTime")
        )

    return read


def main() -> None:
    times: dict[str, list[tuple[float, float]]] = {it: [] for it in ["open", *ACTIONS]}
    with chromium() as browser:
        cpu = cpu_clock(browser)
        for _ in range(RUNS):
            browser.visit("about:blank")
            before = cpu()
            browser.visit(Path(sys.argv[1]).resolve().as_uri())
            wall = browser.run(f"""async () => {{
                while (!document.querySelector(".drawn")) await {PAINTED};
                return performance.now();
            }}""")
            # The clock starts again if the page got a process of its own.
            times["open"].append((wall, cpu() - before if cpu() > before else cpu()))
            for name, action in ACTIONS.items():
                before = cpu()
                times[name].append((time_action(browser, action), cpu() - before))
                browser.run(f"() => {{ location.hash = ''; return {PAINTED} }}")
    print(f"  {'in Chromium':52} {'wall ms':>8} {'cpu ms':>8}")
    for name, runs in times.items():
        wall, used = (statistics.median(column) for column in zip(*runs, strict=True))
        print(f"  {name:52} {wall:8.0f} {used:8.0f}")


main()
