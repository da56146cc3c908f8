"""Prints `[frames, weight]` for each stack of a profile in JSON, worked out the plain way.

A frame is `name@file:line`, and any function without a name is `(anonymous)`. Which
sample is at which line is known only in a trace, so other leaves are where they start.
"""

import gzip
import itertools
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import unquote

Stack = tuple[str, ...]
Weights = Iterator[tuple[Stack, int]]

NANOSECONDS = {"seconds": 10**9, "milliseconds": 10**6, "microseconds": 10**3}


def frame(name: str, file: str | None, line: int | None) -> str:
    return f"{name}@{file}:{line}" if file and line else f"{name}@"


def called(node: dict[str, Any]) -> Stack:
    function = node.get("callFrame", node)
    if function["functionName"] == "(root)":
        return ()
    url = function.get("url", "")
    if url.startswith("file://"):
        url = unquote(url.removeprefix("file://"))
    line = function.get("lineNumber", -1) + ("callFrame" in node)
    return (frame(function["functionName"] or "(anonymous)", url, line),)


def walk(node: dict[str, Any], callers: Stack) -> Iterator[tuple[Any, Stack]]:
    stack = callers + called(node)
    yield node, stack
    for child in node["children"]:
        yield from walk(child, stack)


def stretches(profile: dict[str, Any]) -> Iterator[tuple[Stack, int, int]]:
    if "head" in profile:
        stacks = {node["id"]: stack for node, stack in walk(profile["head"], ())}
        times = profile["timestamps"][: len(profile["samples"])]
        end = profile["timestamps"][-1]
    else:
        stacks = {None: ()}
        parents = {node["id"]: node.get("parent") for node in profile["nodes"]}
        for node in profile["nodes"]:
            parents.update(dict.fromkeys(node.get("children", []), node["id"]))
            callers = stacks.get(parents[node["id"]], ("[truncated]@",))
            stacks[node["id"]] = callers + called(node)
        elapsed = itertools.accumulate(profile["timeDeltas"])
        times = [profile["startTime"] + time for time in elapsed]
        end = profile.get("endTime")
    lines = profile.get("lines") or [0] * len(times)
    samples = sorted(
        zip(times, profile["samples"], lines, strict=True), key=lambda it: it[0]
    )
    ends = [sample[0] for sample in samples[1:]] + [max([end or 0, *times])]
    for (time, node_id, line), until in zip(samples, ends):
        stack = stacks.get(node_id, ("[truncated]@", "[unknown]@"))
        if line and stack and not stack[-1].endswith("@"):
            stack = (*stack[:-1], f"{stack[-1].rpartition(':')[0]}:{line}")
        yield stack, 1000 * time, 1000 * until


def span_frame(event: dict[str, Any]) -> str:
    in_name = re.fullmatch(r"(.*?) \((.*):(\d+)\)", event["name"])
    if in_name and event.get("cat") == "fee":
        return frame(in_name[1], in_name[2], int(in_name[3]))
    args = event.get("args", {})
    return frame(event["name"], args.get("url"), args.get("line"))


def spans(events: list[dict[str, Any]], callers_last: bool) -> Weights:
    """Between any two events of a thread, the stack is all spans that are open."""
    threads, begun = defaultdict(list), defaultdict(list)
    for place, event in enumerate(events):
        thread = event["pid"], event.get("tid")
        if event["ph"] == "B":
            begun[thread].append((place, event))
        elif event["ph"] == "E":
            opened, first = begun[thread].pop()
            threads[thread].append((first["ts"], event["ts"], opened, first))
        elif event["ph"] == "X" and "avg ms" not in event.get("args", {}):
            end = event["ts"] + event["dur"]
            order = -place if callers_last else place
            threads[thread].append((event["ts"], end, order, event))
    for found in threads.values():
        found.sort(key=lambda span: (span[0], -span[1], span[2]))
        times = sorted({time for span in found for time in span[:2]})
        for start, end in itertools.pairwise(times):
            stack = [
                span_frame(span[3]) for span in found if span[0] <= start < span[1]
            ]
            if stack:
                yield tuple(stack), round(1000 * (end - start))


def trace(events: list[dict[str, Any]], callers_last: bool) -> Weights:
    profiles: dict[Any, Any] = defaultdict(lambda: defaultdict(list))
    for event in sorted(events, key=lambda event: event.get("ts", 0)):
        if event["name"] in ("Profile", "ProfileChunk"):
            profile = profiles[event["pid"], event["id"]]
            data = event.get("args", {}).get("data", {})
            if event["name"] == "Profile":
                profile["thread"] = event["pid"], event["tid"]
            data.setdefault("lines", [0] * len(data.get("timeDeltas", [])))
            for key, value in (data | data.get("cpuProfile", {})).items():
                if key in ("nodes", "samples", "timeDeltas", "lines"):
                    profile[key] += value
                else:
                    profile[key] = value
    # Where two profiles of a thread overlap, the one that began first counts.
    covered: dict[Any, int] = defaultdict(int)
    played = [(list(stretches(it)), str(it["thread"])) for it in profiles.values()]
    for samples, thread in sorted(
        played, key=lambda it: [first[1] for first in it[0][:1]]
    ):
        for stack, since, until in samples:
            yield stack, max(0, until - max(since, covered[thread]))
            covered[thread] = max(until, covered[thread])
    if not profiles:
        yield from spans(events, callers_last)


def speedscope(file: dict[str, Any]) -> Weights:
    frames = [
        frame(it["name"], it.get("file"), it.get("line"))
        for it in file["shared"]["frames"]
    ]
    for profile in file["profiles"]:
        scale = NANOSECONDS.get(profile["unit"], 1)
        if profile["type"] == "sampled":
            for stack, weight in zip(profile["samples"], profile["weights"]):
                yield tuple(frames[index] for index in stack), round(weight * scale)
            continue
        stack, now = (), 0
        for event in sorted(profile["events"], key=lambda event: event["at"]):
            if stack:
                yield stack, round((event["at"] - now) * scale)
            now = event["at"]
            opens = event["type"] == "O"
            stack = (*stack, frames[event["frame"]]) if opens else stack[:-1]


def weights(file: Any) -> Weights:
    if isinstance(file, list):
        return trace(file, callers_last=False)
    if "traceEvents" in file:
        of_clang_or_viztracer = "beginningOfTime" in file or "file_info" in file
        return trace(file["traceEvents"], callers_last=of_clang_or_viztracer)
    if "profiles" in file:
        return speedscope(file)
    if "selfSize" in file.get("head", {}):
        return ((stack, node["selfSize"]) for node, stack in walk(file["head"], ()))
    return ((stack, until - since) for stack, since, until in stretches(file))


def main() -> None:
    sys.setrecursionlimit(10_000)
    text = Path(sys.argv[1]).read_bytes()
    if text.startswith(b"\x1f\x8b"):
        text = gzip.decompress(text)
    sums: Counter[Stack] = Counter()
    for stack, weight in weights(json.loads(text, parse_float=Decimal)):
        sums[stack] += weight
    for stack, weight in sums.items():
        if weight:
            print(json.dumps([stack, weight]))


main()
