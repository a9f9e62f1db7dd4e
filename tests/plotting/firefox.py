"""Drive Debian's Firefox through Marionette, the remote protocol that is built into it.

Playwright needs a Firefox build of its own. ``Firefox`` has the few methods of Playwright's page
that the tests use, so the same tests run in both browsers.
"""

import json
import socket
import subprocess
import time
from base64 import b64decode
from pathlib import Path

#: WebDriver's codes for the keys that the tests press.
KEYS = {"Tab": 0xE004, "Enter": 0xE006, "Home": 0xE011, "ArrowRight": 0xE014, "ArrowDown": 0xE015}
#: The seconds to wait for Firefox to start or to answer, which allows for a busy machine.
PATIENCE = 60
PREFERENCES = {
    "marionette.port": 0,  # any free port, which Firefox then writes into its profile
    "toolkit.legacyUserProfileCustomizations.stylesheets": True,
    "widget.gtk.overlay-scrollbars.enabled": True,  # as on a phone, they take no width
    "ui.useOverlayScrollbars": 1,
    "browser.sessionhistory.max_total_viewers": 0,  # Back loads the page again, the harder case
}
#: Without its toolbars, the window can be as narrow as a phone.
STYLE = ":root { min-width: 0 !important } #navigator-toolbox { display: none !important }"


class Firefox:
    """One headless window, with a new profile in the given folder."""

    def __init__(self, program, profile):
        lines = (f'user_pref("{k}", {json.dumps(v)});\n' for k, v in PREFERENCES.items())
        (profile / "user.js").write_text("".join(lines))
        (profile / "chrome").mkdir()
        (profile / "chrome/userChrome.css").write_text(STYLE)
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        self.port_file, self.keyboard = profile / "MarionetteActivePort", self

    def __enter__(self):
        try:
            deadline = time.monotonic() + PATIENCE
            while not (self.port_file.exists() and self.port_file.read_text()):
                assert self.process.poll() is None, "Firefox exited as it started."
                assert time.monotonic() < deadline, "Firefox did not start in time."
                time.sleep(0.1)
            address = "127.0.0.1", int(self.port_file.read_text())
            with socket.create_connection(address, PATIENCE) as connection:
                self.stream = connection.makefile("rwb")  # this keeps the connection open
            self._receive()  # the greeting
            self._send("NewSession")
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.stream.close()
        self.process.terminate()
        self.process.wait(PATIENCE)

    def _receive(self):
        """Read one message, which is its length in bytes, a colon, and JSON."""
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox closed the connection."
            length += byte
        return json.loads(self.stream.read(int(length)))

    def _send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value") if isinstance(result, dict) else result

    def _find(self, selector):
        (reference,) = self._send("FindElement", using="css selector", value=selector).values()
        return reference

    def set_viewport_size(self, size):
        self._send("SetWindowRect", **size)

    def goto(self, url):
        self._send("Navigate", url=url)

    def go_back(self):
        self._send("Back")

    def evaluate(self, function, argument=None):
        script = f"return ({function})(arguments[0])"
        return self._send("ExecuteScript", script=script, args=[argument])

    def inner_text(self, selector):
        return self.evaluate("(selector) => document.querySelector(selector).innerText", selector)

    def click(self, selector):
        self._send("ElementClick", id=self._find(selector))

    def select_option(self, selector, value):
        self.click(f'{selector} option[value="{value}"]')

    def fill(self, selector, value):
        """Move a slider as Playwright does, by setting its value and sending the event."""
        script = """([selector, value]) => {
            const input = Object.assign(document.querySelector(selector), { value });
            input.dispatchEvent(new Event("input", { bubbles: true }));
        }"""
        self.evaluate(script, [selector, value])

    def press(self, key):
        strokes = [{"type": kind, "value": chr(KEYS[key])} for kind in ("keyDown", "keyUp")]
        self._send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def screenshot(self, path):
        Path(path).write_bytes(b64decode(self._send("TakeScreenshot", full=False)))
