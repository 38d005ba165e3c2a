"""Drives headless Chromium over its DevTools pipe, which needs no port and no Python package."""

import base64
import json
import os
import select
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

PATIENCE_SECONDS = 120
SHIFT, CTRL = 8, 2
NO_DESKTOP = {"DBUS_SESSION_BUS_ADDRESS": "disabled:", "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    # The sandbox cannot start as root or in most containers, and only Shardfit's own page is opened.
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    "--log-level=3",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Page:
    """One tab. `problems` collects what reaches the console, and `requests` every address asked for."""

    def __init__(self, commands, replies):
        self.problems, self.requests = [], []
        self._commands, self._replies = commands, replies
        self._unread, self._last_id, self._is_loaded = b"", 0, False
        self._route = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._route = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._replies], [], [], PATIENCE_SECONDS)
            chunk = os.read(self._replies, 1 << 20) if ready else b""
            if not chunk:
                raise RuntimeError("Chromium does not answer")
            self._unread += chunk
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        match message.get("method"):
            case "Page.loadEventFired":
                self._is_loaded = True
            case "Network.requestWillBeSent":
                self.requests.append(message["params"]["request"]["url"])
            case "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded":
                self.problems.append(message["params"])
        return message

    def call(self, method, **params):
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": params, **self._route}
        self._commands.write(json.dumps(command).encode() + b"\0")
        self._commands.flush()
        while (message := self._receive()).get("id") != self._last_id:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result']}")
        return reply["result"].get("value")

    def settle(self):
        """Waits until the page has drawn."""
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def set_screen(self, width, height=1000, scale=1, dark=False):
        self.call(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale, mobile=False
        )
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.settle()

    def load(self, path):
        self._is_loaded = False
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while not self._is_loaded:
            self._receive()
        self.settle()

    def each(self, selector, expression):
        """The value of `expression` for each `node` that matches."""
        return self.evaluate(f"Array.from(document.querySelectorAll({json.dumps(selector)}), (node) => {expression})")

    def texts(self, selector):
        """Of the elements that can be seen."""
        texts = self.each(selector, "node.checkVisibility() ? node.textContent : null")
        return [text for text in texts if text is not None]

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def point(self, selector, across=0.5, down=0.5):
        """Scrolls to an element, and gives the position at those shares of its width and height."""
        (box,) = self.each(selector, "(node.scrollIntoView({block: 'nearest'}), node.getBoundingClientRect().toJSON())")
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def _mouse(self, kind, point, **params):
        self.call("Input.dispatchMouseEvent", type=kind, **point, **params)
        self.settle()

    def hover(self, point):
        self._mouse("mouseMoved", point)

    def drag(self, start, end):
        self._mouse("mousePressed", start, button="left", buttons=1, clickCount=1)
        self._mouse("mouseMoved", end, button="left", buttons=1)
        self._mouse("mouseReleased", end, button="left", clickCount=1)

    def click(self, point):
        self.drag(point, point)

    def wheel(self, point, down, modifiers=0):
        self._mouse("mouseWheel", point, deltaX=0, deltaY=down, modifiers=modifiers)

    def press(self, key, modifiers=0):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, modifiers=modifiers)
        self.settle()

    def type(self, selector, text):
        """Replaces what a field holds."""
        self.each(selector, "(node.focus(), node.select())")
        self.call("Input.insertText", text=text)
        self.settle()

    def screenshot(self, height):
        """A PNG of the top of the page."""
        clip = {"x": 0, "y": 0, "width": self.evaluate("innerWidth"), "height": height, "scale": 1}
        return base64.b64decode(self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"])


@contextmanager
def open_page(path, width=1200, **screen):
    """On leaving, checks that the page logged nothing and asked for nothing but itself."""
    commands_out, commands_in = os.pipe()
    replies_out, replies_in = os.pipe()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Chromium wants the pipes as descriptors 3 and 4.
        launch = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null'
        browser = subprocess.Popen(
            ["sh", "-c", launch, "sh", *FLAGS, f"--user-data-dir={profile}"],
            stdin=commands_out,
            stdout=replies_in,
            env={**os.environ, "HOME": profile, **NO_DESKTOP},
        )
        os.close(commands_out)
        os.close(replies_in)
        try:
            with os.fdopen(commands_in, "wb") as commands:
                page = Page(commands, replies_out)
                page.set_screen(width, **screen)
                page.load(path)
                try:
                    yield page
                finally:
                    assert not page.problems, page.problems
                assert set(page.requests) - {"data:,"} == {Path(path).resolve().as_uri()}, page.requests
        finally:
            browser.terminate()
            browser.wait()
            os.close(replies_out)
