"""A browser tab on the console, driven in a user's terms."""

import re
import time


class Tab:
    def __init__(self, page, see):
        self.page, self.see, self.errors = page, see, []
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("dialog", lambda dialog: (self.errors.append("a dialog"), dialog.dismiss()))

    @property
    def episode_id(self):
        return re.search(r"#/\w+/([^?]+)", self.page.url)[1]

    def open(self, url, address=""):
        self.page.goto(f"{url}/console{address and '/'}{address}")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def shows(self, text, within="main"):
        self.see(self.page.locator(within).first).to_contain_text(text)

    def has_turns(self, count):
        self.see(self.page.locator(".timeline .turn:not(.world)")).to_have_count(count)

    def enter_play(self, button):
        before = self.page.url
        self.press(button)
        self.see(self.page.locator(".composer")).to_be_visible()
        assert self.page.url != before
        return self.episode_id

    def start(self, url, query=""):
        self.open(url, f"#/play?{query}")
        return self.enter_play("Start episode")

    def call(self, tool, **typed):
        self.field("Tool").select_option(tool)
        for name, value in typed.items():
            self.field(name).fill(value)
        self.press("Call")
        self.see(self.page.locator(".composer")).not_to_have_attribute("aria-busy", "true")

    def was_refused(self, status):
        """A browser logs each response that is an error, even one that the page handles."""
        assert self.errors and all(f"status of {status}" in each for each in self.errors)
        self.errors.clear()

    def was_cut(self, status=None):
        """Some requests got no answer, and any others that failed were refused with `status`."""
        assert any("net::ERR_" in each for each in self.errors)
        assert all("net::ERR_" in each or f"status of {status}" in each for each in self.errors)
        self.errors.clear()


def wait_until(page, condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        page.wait_for_timeout(100)
