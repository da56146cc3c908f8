"""Opens a file of pscat-export in a real viewer, offline, and prints what that sees.

    viewers.py speedscope FILE
    viewers.py firefox FILE [FLAG]...

The output is a JSON list with an object for each thread. tests/suite/viewers.rs checks it.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import jsonschema
from playwright.sync_api import sync_playwright

Json = dict[str, Any]

PATIENCE_SECONDS = 300


def program(name: str) -> Path:
    return Path(shutil.which(name) or sys.exit(f"{name} is not installed")).resolve()


def check_schema(path: Path, schema: Path) -> None:
    document = json.loads(path.read_text())
    for profile in document["profiles"]:
        # Most stacks are repeats, and the validator is slow.
        distinct = dict.fromkeys(map(tuple, profile["samples"]))
        profile["samples"] = [list(stack) for stack in distinct]
    jsonschema.validate(document, json.loads(schema.read_text()))


def resave_in_speedscope(path: Path, page_path: Path) -> Json:
    """speedscope saves what it has understood, as calls that open and close."""
    faults: list[str] = []
    requests: list[str] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"],
        )
        page = browser.new_page(offline=True)
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(page_path.as_uri())
        page.locator("input[type=file]").set_input_files(path)
        export = page.get_by_text("Export")
        export.or_(page.get_by_text("Something went wrong")).wait_for()
        assert export.is_visible(), "speedscope refused the file"
        with page.expect_download() as download:
            export.click()
        saved: Json = json.loads(download.value.path().read_text())
    assert faults == [], faults
    assert not [url for url in requests if url.startswith("http")], requests
    return saved


def add_up_calls(profile: Json, frames: list[Json]) -> list[Json]:
    own: Counter[int] = Counter()
    total: Counter[int] = Counter()
    stack: list[int] = []
    now = 0
    for event in profile["events"]:
        if elapsed := event["at"] - now:
            own[stack[-1]] += elapsed
            total.update(dict.fromkeys(stack, elapsed))
        now = event["at"]
        if event["type"] == "O":
            stack.append(event["frame"])
        else:
            stack.pop()
    return [{**frames[id], "self": own[id], "total": total[id]} for id in total]


def speedscope(path: Path) -> list[Json]:
    release = program("speedscope").parents[1] / "dist/release"
    check_schema(path, release / "file-format-schema.json")
    saved = resave_in_speedscope(path, release / "index.html")
    return [
        {
            "name": profile["name"],
            "unit": profile["unit"],
            "functions": add_up_calls(profile, saved["shared"]["frames"]),
        }
        for profile in saved["profiles"]
    ]


@contextmanager
def symbol_server() -> Iterator[str]:
    """Stands in for the public one. A profile that has its names must not need it."""
    requests: list[str] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
    assert requests == [], requests


def profiler_cli(*words: str) -> subprocess.CompletedProcess[str]:
    command = [str(program("profiler-cli")), *words, "--session", "test"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def ask(*words: str) -> Json:
    result = profiler_cli(*words, "--json")
    assert result.returncode == 0, result.stdout + result.stderr
    answer: Json = json.loads(result.stdout)
    return answer


def load(path: Path, server: str) -> None:
    result = profiler_cli("load", str(path), "--symbol-server", server)
    # The command gives its daemon half a second, which is too little on a busy machine.
    assert result.returncode == 0 or "still starting" in result.stderr, result.stderr
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (result := profiler_cli("status")).returncode != 0:
        has_failed = "load failed" in result.stderr
        assert not has_failed and time.monotonic() < deadline, result.stderr
        time.sleep(0.2)


def describe_thread(thread: Json, flags: list[str]) -> Json:
    flags = ["--thread", thread["threadHandle"], "--include-idle", *flags]
    table = ask("thread", "functions", "--limit", "0", *flags)
    breakdown = ask("thread", "samples", *flags)["categoryBreakdown"]
    functions = [
        {
            "name": function["name"],
            # The library is left out where it is named like the function.
            "file": function.get("library", "[unknown]"),
            "self": function["selfSamples"],
            "total": function["totalSamples"],
        }
        for function in table["functions"]
    ]
    return {
        "name": f"{thread['name']} {thread['pid']}/{thread['tid']}",
        "unit": table["weightType"],
        "start": table["context"]["rootRange"]["start"],
        "categories": {row["name"]: row["samples"] for row in breakdown["categories"]},
        "functions": functions,
    }


def firefox(path: Path, flags: list[str]) -> list[Json]:
    with symbol_server() as server, tempfile.TemporaryDirectory() as sessions:
        os.environ["PROFILER_CLI_SESSION_DIR"] = sessions
        try:
            load(path, server)
            threads = ask("thread", "list", "--limit", "0")["threads"]
            return [describe_thread(thread, flags) for thread in threads]
        finally:
            profiler_cli("stop")


def main(viewer: str, file: str, *flags: str) -> None:
    path = Path(file).resolve()
    threads = firefox(path, list(flags)) if viewer == "firefox" else speedscope(path)
    json.dump(threads, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
