"""The report's page in a real browser."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from tests.support.reports import planned, verified, written
from tests.support.verifying import HOSTILE

# The lowest contrast of any visible text with what lies behind it, as WCAG 2 defines it.
LOWEST_CONTRAST = """
const channels = colour => colour.match(/[0-9.]+/g).map(Number);
const linear = c => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
const behind = e => (c => c[3] === 0 ? behind(e.parentElement) : c)(channels(getComputedStyle(e).backgroundColor));
const texts = [...document.body.querySelectorAll(':not(i)')].filter(e => [...e.childNodes].some(n => n.nodeType === 3));
return Math.min(...texts.map(e => {
  const [a, b] = [light(channels(getComputedStyle(e).color)), light(behind(e))];
  return Math.max(a, b) / Math.min(a, b);
}));
"""
UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true)"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Install chromium and chromium-driver.")
    page = tmp_path_factory.mktemp("page") / "verify.html"
    clusters = {
        "fine": [planned()],
        "hostile": [verified(f"{HOSTILE} {'x' * 300}")],
        "large": [verified(nodes=5000)],
        "cut": [{"unreachable": True, "msg": "No route to host"}],
        "late": [],
    }
    page.write_text(written(**clusters)["html"])
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    # As root, Chromium runs only without its own sandbox. It opens one file, and resolves no name.
    for flag in (
        "headless",
        "no-sandbox",
        "disable-dev-shm-usage",
        "no-proxy-server",
        "host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        running.get(page.as_uri())
        yield running


def show(browser, width=1280, scheme="light"):
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    )
    browser.refresh()


def test_it_needs_nothing_else_and_runs_nothing(browser):
    show(browser)
    assert browser.title == "5 clusters: 2 failed, 1 unreachable, 1 not run, 1 OK | slipway verify"
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.find_elements(By.CSS_SELECTOR, "script, img, link") == []
    assert browser.get_log("browser") == []
    assert HOSTILE in browser.find_element(By.CLASS_NAME, "cause").text


def test_every_node_is_drawn_and_the_map_is_also_told_in_words(browser):
    show(browser)
    drawn = browser.find_element(By.CSS_SELECTOR, ".map.dense")
    assert browser.execute_script("return [...arguments[0].children].filter(e => e.offsetWidth).length", drawn) == 5000
    assert (drawn.aria_role, drawn.accessible_name) == (
        "image",
        "gpu: 2,498 idle, 2,499 busy, 1 drained, 1 down, 1 missing",
    )
    assert drawn.size["height"] < 800


@pytest.mark.parametrize("width", [320, 840, 1280])
def test_nothing_scrolls_sideways(browser, width):
    show(browser, width)
    browser.execute_script(UNFOLD)
    assert browser.execute_script("const e = document.documentElement; return e.scrollWidth - e.clientWidth") == 0


def test_text_is_legible_in_light_and_in_dark(browser):
    backgrounds = set()
    for scheme in ("light", "dark"):
        show(browser, scheme=scheme)
        backgrounds.add(browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color"))
        assert browser.execute_script(LOWEST_CONTRAST) >= 4.5
    assert len(backgrounds) == 2


def test_the_keyboard_reaches_the_worst_cluster_first_and_opens_its_checks(browser):
    show(browser)
    webdriver.ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER).perform()
    assert browser.find_element(By.CSS_SELECTOR, ":target").text.startswith("hostile")
    checks = browser.find_element(By.XPATH, "//details[starts-with(summary, 'Checks')]")
    assert "Volume claims are bound" not in checks.text
    checks.find_element(By.TAG_NAME, "summary").send_keys(Keys.ENTER)
    assert "Volume claims are bound" in checks.text
