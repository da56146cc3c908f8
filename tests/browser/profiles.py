"""Made-up profiles, and the tools that are run on them. All files go in the current directory."""

import random
import subprocess
from itertools import pairwise
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "data"
HOSTILE = "</script><img src=x onerror=alert(1)>"
JAVA = "boolean java.util.regex.Pattern$Branch.match(java.util.regex.Matcher, int[])"
LONG = "Very<" + "long_argument, " * 80 + ">::name"


def sh(script: str) -> str:
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def record(stack: str, value: int, **columns: str) -> str:
    named = {"time": "-", "event": "cpu-clock", "comm": "-", "category": "-"} | columns
    time, event, comm, category = list(named.values())[:4]
    count, dsos, tags = (
        named.get("count", "1"),
        named.get("dsos", "-"),
        named.get("tags", "-"),
    )
    first = [time, "-", "-", "-", str(value), count, event, comm, category]
    return "\t".join([*first, "-", "-", stack, dsos, "-", "-", tags]) + "\n"


def page(name: str, records: list[str], flags: str = "") -> Path:
    Path(f"{name}.rec").write_text("".join(records))
    sh(f"pscat-report --quiet {flags} {name}.rec > {name}.html")
    return Path(f"{name}.html")


def small() -> Path:
    db = {"comm": "worker 1"}
    return page(
        "small",
        [
            record("main;parse", 3000, time="1.0", category="running", **db),
            record("main;parse;parse", 2000, time="1.5", category="running", **db),
            record(f"main;{JAVA}", 1997, time="2.0", category="sleeping", **db),
            record(f"main;{JAVA};rare;parse", 1, time="2.0", category="sleeping", **db),
            record(f"main;{HOSTILE}", 1500, time="2.5", comm=HOSTILE, category=HOSTILE),
            record(f"main;[unknown];{LONG}", 1502, time="3.0", comm="io"),
        ],
    )


def waits(name: str, threads: int, waits_each: int) -> Path:
    """Threads whose waits follow one another, some short and some for much of the time."""
    rng = random.Random(1)
    records = []
    for thread in range(threads):
        edges = sorted(rng.sample(range(10**11, 13 * 10**10), waits_each + 1))
        for start, end in pairwise(edges):
            records.append(
                record(
                    f"main;f{rng.randrange(4)};f{rng.randrange(10, 300)}",
                    end - start,
                    time=f"{start // 10**9}.{start % 10**9:09}",
                    event="wall_ns",
                    comm=f"t{thread % 5}",
                    category=rng.choice(["sleeping", "runnable"]),
                )
            )
    rng.shuffle(records)
    return page(name, records)


def large(name: str, samples: int, rare_name_bytes: int = 0) -> Path:
    """Recursive stacks of two events. Rare names that do not compress make it too large."""
    rng = random.Random(1)
    records = []
    for number in range(samples):
        stack = [
            f"f{int(rng.paretovariate(0.6)) % 3000}" for _ in range(rng.randrange(25))
        ]
        if rare_name_bytes:
            stack += [
                f"rare_{rng.randbytes(rare_name_bytes).hex()}",
                f"f{rng.randrange(9)}",
            ]
        records.append(
            record(
                ";".join(stack) or "-",
                rng.randrange(1, 2_000_000),
                time=f"{100 + rng.random() * 30:.6f}",
                event="alloc_bytes" if number % 5 == 4 else "cpu-clock",
                comm=rng.choice(["worker 1", "worker 1", "it's", "caf%E9", "-"]),
                category=rng.choice(["kernel", "locks", "-", "-"]),
            )
        )
    return page(name, records)
