"""Chromium and Firefox behind one small interface. Neither can reach a network."""

import json
import shutil
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from playwright.sync_api import ConsoleMessage, Page, sync_playwright

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.auto": False,
    "toolkit.telemetry.enabled": False,
}
WEBDRIVER_KEYS = {
    "Tab": "\ue004",
    "Enter": "\ue007",
    "Escape": "\ue00c",
    "PageUp": "\ue00e",
    "ArrowUp": "\ue013",
    "ArrowRight": "\ue014",
    "ArrowDown": "\ue015",
}


class Browser(ABC):
    @abstractmethod
    def visit(self, url: str) -> None: ...

    @abstractmethod
    def run(self, function: str, argument: Any = None) -> Any:
        """Calls a JavaScript function in the page."""

    @abstractmethod
    def press(self, *keys: str) -> None: ...

    @abstractmethod
    def drag(self, y: int, start: int, end: int) -> None:
        """Drags the mouse along a line of the window; a click if it ends at its start."""

    @abstractmethod
    def double_click(self, x: int, y: int) -> None: ...

    @abstractmethod
    def resize(self, width: int, height: int) -> None:
        """Sizes the part of the window that shows the page."""

    def point(self, selector: str) -> None:
        """Clicks the middle of an element with the mouse, where it is now."""
        box = self.place(selector)
        x = box["x"] + box["width"] // 2
        self.drag(box["y"] + box["height"] // 2, x, x)

    def settle(self) -> None:
        """Waits until the page has been painted."""
        self.run(
            "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def wait(self, condition: str) -> None:
        deadline = time.monotonic() + 120
        while not self.run(f"() => Boolean({condition})"):
            assert time.monotonic() < deadline, f"still not {condition}"
            time.sleep(0.05)

    def open(self, page: Path, view: str = "") -> None:
        self.visit("about:blank")
        self.visit(f"{page.resolve().as_uri()}#{view}")
        self.wait("document.querySelector('.drawn, #notice:not([hidden])')")
        assert self.run("() => document.body.matches('.drawn')"), self.text("#notice")

    def choose_event(self, name: str) -> None:
        self.run(
            """name => {
                const menu = document.querySelector("#choices select");
                menu.value = name;
                menu.dispatchEvent(new Event("change"));
            }""",
            name,
        )

    def view(self) -> str:
        return str(self.run("() => location.hash.slice(1)"))

    def has(self, selector: str) -> bool:
        return bool(self.run("s => document.querySelector(s) !== null", selector))

    def text(self, selector: str) -> str:
        return str(self.run("s => document.querySelector(s).textContent", selector))

    def click(self, selector: str, text: str = "") -> None:
        """Focuses and activates the first such element that has `text`."""
        self.run(
            """([selector, text]) => {
                const all = [...document.querySelectorAll(selector)];
                const found = all.find((it) => !text || it.textContent === text);
                found.focus();
                found.click();
            }""",
            [selector, text],
        )

    def search(self, query: str, graph: str = "#flame") -> str:
        self.run(
            """([graph, query]) => {
                const input = document.querySelector(graph + " input");
                input.focus();
                input.value = query;
                input.dispatchEvent(new Event("input"));
            }""",
            [graph, query],
        )
        # Firefox brings the caret into view with the next frame, which would undo a scroll.
        self.settle()
        return self.text(f"{graph} output")

    def rows(self, table: str) -> list[list[str]]:
        """The text of each cell, and then the exact weights."""
        rows: list[list[str]] = self.run(
            """table => [...document.querySelectorAll(table + " tr:has(td)")].map((row) => [
                ...[...row.cells].map((cell) => cell.textContent),
                ...[...row.querySelectorAll("td[title]")].map((cell) => cell.title),
            ])""",
            table,
        )
        return rows

    def box(self, selector: str) -> dict[str, int]:
        """Scrolls an element into view, and says where it is."""
        self.run(
            "s => document.querySelector(s).scrollIntoView({block: 'center'})", selector
        )
        self.settle()
        return self.place(selector)

    def place(self, selector: str) -> dict[str, int]:
        box = self.run(
            "s => document.querySelector(s).getBoundingClientRect().toJSON()", selector
        )
        return {side: round(place) for side, place in box.items()}

    def sees(self, selector: str) -> bool:
        """Whether the top and the bottom of an element are in the window, with nothing over them."""
        return bool(
            self.run(
                """selector => {
                    const element = document.querySelector(selector);
                    const {left, top, bottom} = element.getBoundingClientRect();
                    const at = (y) => document.elementFromPoint(left + 3, y);
                    return [top + 2, bottom - 2].every((y) => element.contains(at(y)));
                }""",
                selector,
            )
        )


class Chromium(Browser):
    def __init__(self, page: Page) -> None:
        self.page = page
        self.faults: list[str] = []
        page.set_default_timeout(120_000)
        page.on("console", lambda message: self.check_message(message))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        page.on("request", lambda request: self.check_request(request.url))

    def check_message(self, message: ConsoleMessage) -> None:
        if message.type == "error":
            self.faults.append(message.text)

    def check_request(self, url: str) -> None:
        if not (
            url.startswith("file:") and url.split("#")[0].endswith((".html", ".svg"))
        ):
            self.faults.append(f"asked for {url}")

    def visit(self, url: str) -> None:
        self.page.goto(url)

    def run(self, function: str, argument: Any = None) -> Any:
        return self.page.evaluate(function, argument)

    def press(self, *keys: str) -> None:
        for key in keys:
            self.page.keyboard.press(key)

    def drag(self, y: int, start: int, end: int) -> None:
        self.page.mouse.move(start, y)
        self.page.mouse.down()
        self.page.mouse.move(end, y)
        self.page.mouse.up()

    def double_click(self, x: int, y: int) -> None:
        self.page.mouse.dblclick(x, y)

    def resize(self, width: int, height: int) -> None:
        self.page.set_viewport_size({"width": width, "height": height})


class Firefox(Browser):
    """Speaks WebDriver to a geckodriver on this machine."""

    def __init__(self, port: int) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=300)
        self.session = "/session"
        options = {
            "binary": shutil.which("firefox-esr") or shutil.which("firefox"),
            "args": ["-headless", "--width=1280", "--height=1000"],
            "prefs": FIREFOX_PREFERENCES,
        }
        wanted = {"capabilities": {"alwaysMatch": {"moz:firefoxOptions": options}}}
        self.session += "/" + self.send("POST", "", wanted)["sessionId"]

    def send(self, method: str, path: str, body: Any) -> Any:
        self.connection.request(method, self.session + path, json.dumps(body))
        response = self.connection.getresponse()
        value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def visit(self, url: str) -> None:
        self.send("POST", "/url", {"url": url})

    def run(self, function: str, argument: Any = None) -> Any:
        script = f"return ({function})(arguments[0])"
        return self.send(
            "POST", "/execute/sync", {"script": script, "args": [argument]}
        )

    def act(self, device: str, actions: list[dict[str, Any]]) -> None:
        source = {"type": device, "id": device, "actions": actions}
        self.send("POST", "/actions", {"actions": [source]})

    def press(self, *keys: str) -> None:
        for key in keys:
            value = WEBDRIVER_KEYS.get(key, key)
            self.act(
                "key", [{"type": it, "value": value} for it in ["keyDown", "keyUp"]]
            )

    def drag(self, y: int, start: int, end: int) -> None:
        self.act(
            "pointer",
            [
                {"type": "pointerMove", "x": start, "y": y},
                {"type": "pointerDown", "button": 0},
                {"type": "pointerMove", "x": end, "y": y},
                {"type": "pointerUp", "button": 0},
            ],
        )

    def double_click(self, x: int, y: int) -> None:
        click = [{"type": it, "button": 0} for it in ["pointerDown", "pointerUp"]]
        self.act("pointer", [{"type": "pointerMove", "x": x, "y": y}, *click, *click])

    def resize(self, width: int, height: int) -> None:
        """Firefox has no window narrower than about 500 pixels."""
        frame = self.run("() => [outerWidth - innerWidth, outerHeight - innerHeight]")
        size = {"width": width + frame[0], "height": height + frame[1]}
        self.send("POST", "/window/rect", size)


@contextmanager
def chromium(**options: Any) -> Iterator[Chromium]:
    program = shutil.which("chromium")
    assert program, "chromium is not installed"
    with sync_playwright() as playwright:
        process = playwright.chromium.launch(
            executable_path=program, args=CHROMIUM_FLAGS
        )
        viewport: Any = {"width": 1280, "height": 900}
        browser = Chromium(process.new_page(viewport=viewport, **options))
        yield browser
        assert browser.faults == [], browser.faults


@contextmanager
def firefox() -> Iterator[Firefox]:
    command = ["geckodriver", "--port", "0", "--websocket-port", "0"]
    log = Path("geckodriver.log")
    with (
        log.open("w") as out,
        subprocess.Popen(command, stdout=out, stderr=out) as driver,
    ):
        try:
            while "\n" not in (said := log.read_text()):
                assert driver.poll() is None, "geckodriver has ended"
                time.sleep(0.05)
            browser = Firefox(int(said.splitlines()[0].rsplit(":", 1)[1]))
            try:
                yield browser
            finally:
                browser.send("DELETE", "", {})
        finally:
            driver.terminate()
