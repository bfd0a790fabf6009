"""How soon the console's pages are drawn in Chromium, and how closely the figures follow the slider."""

import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.past_traffic import keep_busy
from tests.support import chromium
from tests.support.service import Service, ok

DRAWN = """() => document.querySelector("main h1") && !document.querySelector("main .skeleton")
  && [...document.querySelectorAll(".plot")].every((plot) => !plot.clientWidth || plot.firstChild)"""

MOVE = """async (value) => {
  const [slider, start] = [document.querySelector("[type=range]"), performance.now()];
  slider.value = value;
  slider.dispatchEvent(new Event("input"));
  const sentence = document.querySelector(".lead");
  await new Promise((shown) => new MutationObserver(shown).observe(sentence, { childList: true }));
  document.body.getBoundingClientRect();
  return performance.now() - start;
}"""


def deploy(api, name, rows, inputs, classes):
    """Gives the model's id. The deployment has had one request."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, inputs)).round(3)
    truth = (x[:, :5] @ rng.normal(size=(5, classes)) + rng.gumbel(size=(rows, classes))).argmax(axis=1)
    table = {f"x{at}": column for at, column in enumerate(x.T)} | {"y": truth}
    model = api.train(table, "y", "logistic" if classes == 2 else "softmax", C=0.01, folds=0)
    api.predict(api.deploy(model, name), x[:100].tolist())
    return model["id"]


def fill(service, deployments):
    """Gives each page's title and address."""
    api = service.client
    wide, many = deploy(api, "wide", 1000, 5000, 2), deploy(api, "classes", 50_000, 10, 50)
    usual = deploy(api, "usual", 50_000, 20, 2)
    names = [f"d{at}" for at in range(deployments - 3)]
    for name in names:
        api.predict(api.deploy({"id": usual}, name), [[0.0] * 20])
    ok(api.get("/v1/deployments/usual/traffic"))
    keep_busy(service, ["wide", "classes", "usual", *names[: deployments // 10 - 3]], days=2)
    return {
        f"{deployments:,} deployments, a tenth of them busy": "deployments",
        "Threshold, 20 inputs": "deployments/usual",
        "Threshold, 50 classes": "deployments/classes",
        "Threshold, 5,000 inputs": "deployments/wide",
        "A day's traffic": "deployments/usual/traffic",
        "A day's drift, 5,000 inputs": "deployments/wide/inputs",
        "Quality, 50 classes": f"models/{many}",
        "Coefficients, 5,000 terms": f"models/{wide}/coefficients",
        "Try it, 20 inputs": "try/deployments/usual",
        "Try it, 5,000 inputs": "try/deployments/wide",
    }


def drawing(page, url):
    start = time.perf_counter()
    page.evaluate("(url) => { document.querySelector('main')?.replaceChildren(); location = url; }", url)
    page.wait_for_function(DRAWN)
    return 1000 * (time.perf_counter() - start)


def measure(browser, service, address):
    """With nothing cached; then coming from another page; and for the figures to follow the slider."""
    with browser.new_context() as context:
        context.add_init_script(f"sessionStorage.setItem('key', {service.key!r})")
        page = context.new_page()
        page.goto(f"{service.url}/healthz")
        first, again = drawing(page, f"{service.url}/#/{address}"), []
        moves = (
            [page.evaluate(MOVE, at / 50) for at in range(1, 21)]
            if page.locator("[type=range]").count()
            else []
        )
        for _ in range(3):
            drawing(page, f"{service.url}/#/models")
            again.append(drawing(page, f"{service.url}/#/{address}"))
    return f"{first:,.0f}", f"{median(again):,.0f}", f"{median(moves):,.0f}" if moves else ""


def main(deployments=1000):
    print("| page | first visit, ms | from another page, ms | a move of the slider, ms |\n|---|--:|--:|--:|")
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder) / "data", log_level="warning") as service,
        sync_playwright() as playwright,
    ):
        pages = fill(service, deployments)
        browser = chromium.launch(playwright)
        for title, address in pages.items():
            print("|", " | ".join([title, *measure(browser, service, address)]), "|", flush=True)


if __name__ == "__main__":
    main()
