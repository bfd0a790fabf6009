"""A real Chromium on the shared server. Any error that a page logs fails its test."""

import re
from dataclasses import dataclass, field

import numpy as np
import pytest
from playwright.sync_api import Page, expect, sync_playwright

from tests.support import chromium
from tests.support.service import Service, ok

PATIENCE = 30_000


@dataclass
class Console:
    page: Page
    server: Service
    complaints: list[str] = field(default_factory=list)
    refusals: set[int] = field(default_factory=set)
    """The statuses that the test provokes. The browser logs each of them as an error."""

    def open(self, address="", role=None):
        """Signs in, as the admin or with a new key of that role."""
        key = self.server.key
        if role:
            key = ok(self.server.client.post("/v1/keys", json={"name": role, "role": role}))["key"]
        self.page.goto(f"{self.server.url}/#/{address.removeprefix('/v1/')}")
        self.field("API key").fill(key)
        self.page.keyboard.press("Enter")
        expect(self.button("Sign out")).to_be_visible()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, name):
        return (
            self.page.get_by_label(name, exact=True)
            .or_(self.page.get_by_role("combobox", name=name, exact=True))
            .and_(self.page.locator("input, select, textarea"))
        )

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).last.click()

    def shows(self, text, within="main"):
        expect(self.page.locator(within)).to_contain_text(text)

    def draws(self, about):
        """Waits for a chart with something in it."""
        expect(self.page.get_by_role("img", name=about).locator(".trace, .contour, i").first).to_be_attached()

    def confirm(self, reason):
        self.field("Reason").fill(reason)
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_role("dialog")).to_have_count(0)

    def watch(self):
        self.page.on("pageerror", lambda error: self.complaints.append(error.stack))
        self.page.on("console", self._logged)
        self.page.on("request", self._requested)

    def _logged(self, message):
        """The browser logs each violation of the Content-Security-Policy as an error too."""
        refusal = re.match(r"Failed to load resource: .* status of (\d+)", message.text)
        if message.type == "error" and not (refusal and int(refusal[1]) in self.refusals):
            self.complaints.append(message.text)

    def _requested(self, request):
        if not request.url.startswith((self.server.url, "data:")) or self.server.key in request.url:
            self.complaints.append(f"requested {request.url}")


@pytest.fixture(scope="session")
def api(server):
    return server.client


# Not for the session: Playwright keeps an event loop running, which would break other tests' own.
@pytest.fixture(scope="module")
def browser():
    if not chromium.PATH:
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        context = chromium.launch(playwright).new_context()
        context.set_default_timeout(PATIENCE)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        yield context


@pytest.fixture
def console(browser, server):
    with browser.new_page() as page:
        console = Console(page, server)
        console.watch()
        yield console
        assert console.complaints == []


@pytest.fixture(scope="session")
def plants():
    """Two inputs, and a target of each kind."""
    height, width, noise = np.random.default_rng(0).normal(size=(3, 400))
    return {
        "height": height,
        "width": width,
        "weight": 10 + 3 * height - width + noise,
        "size": np.array(["small", "middle", "large"])[np.digitize(height + noise / 2, [-0.5, 0.5])].tolist(),
        "tall": height + noise > 0,
        "broad": width - noise > 0,
    }
