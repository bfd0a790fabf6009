"""Debian's Chromium, kept from calling home."""

import shutil

PATH = shutil.which("chromium")

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def launch(playwright):
    return playwright.chromium.launch(executable_path=PATH, args=_QUIET)
