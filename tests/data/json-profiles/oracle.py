"""Prints `[frames, weight]` for each stack of a profile in JSON, worked out the plain way.

A frame is `name@file:line`, and any function without a name is `(anonymous)`.
"""

import gzip
import itertools
import json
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


def cpu(profile: dict[str, Any]) -> Weights:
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
    samples = sorted(zip(times, profile["samples"], strict=True), key=lambda it: it[0])
    ends = [time for time, _ in samples[1:]] + [max([end or 0, *times])]
    for (time, node_id), until in zip(samples, ends):
        yield stacks.get(node_id, ("[truncated]@", "[unknown]@")), 1000 * (until - time)


def trace(events: list[dict[str, Any]]) -> Weights:
    profiles: dict[Any, Any] = defaultdict(lambda: defaultdict(list))
    for event in sorted(events, key=lambda event: event.get("ts", 0)):
        if event["name"] in ("Profile", "ProfileChunk"):
            profile = profiles[event["pid"], event["id"]]
            data = event.get("args", {}).get("data", {})
            for key, value in (data | data.get("cpuProfile", {})).items():
                if key in ("nodes", "samples", "timeDeltas"):
                    profile[key] += value
                else:
                    profile[key] = value
    for profile in profiles.values():
        yield from cpu(profile)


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
        return trace(file)
    if "traceEvents" in file:
        return trace(file["traceEvents"])
    if "profiles" in file:
        return speedscope(file)
    if "selfSize" in file.get("head", {}):
        return ((stack, node["selfSize"]) for node, stack in walk(file["head"], ()))
    return cpu(file)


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
