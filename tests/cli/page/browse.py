"""Opens the pages in the folder that is named, and uses them as a reader would."""

import os
import shutil
import sys
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright

FOLDER = Path(sys.argv[1])
PICTURES = Path(os.environ.get("HOUND_TEST_SCREENSHOTS", FOLDER))
complaints: list[str] = []


def opened(browser: Browser, name: str, width: int = 1100, dark: bool = False) -> Page:
    """Checks that the page asks for nothing else, logs no error and fits its width."""
    address = (FOLDER / f"{name}.html").as_uri()
    page = browser.new_page(
        viewport={"width": width, "height": 860},
        color_scheme="dark" if dark else "light",
        offline=True,
    )
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("dialog", lambda dialog: complaints.append(dialog.message))
    asked: list[str] = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address)
    page.screenshot(path=PICTURES / f"{name}-{width}.png")
    assert asked == [address], asked
    assert page.evaluate("document.documentElement.scrollWidth") <= width, name
    return page


def background(page: Page) -> str:
    return str(page.evaluate("getComputedStyle(document.body).backgroundColor"))


def use_the_causes(page: Page) -> None:
    expect(page.locator("h1")).to_have_text("Fix 1 failure, and rerun 8 jobs")
    expect(page.locator("#cause-1 .hit")).to_be_visible()
    expect(page.locator("#cause-3 .hit")).to_be_hidden()
    page.locator("#cause-3 > summary").focus()
    page.keyboard.press("Enter")
    expect(page.locator("#cause-3 .hit")).to_be_visible()

    page.keyboard.press("/")
    page.keyboard.type("503 == 200")
    expect(page.locator("#cause-1 .hit")).to_be_hidden()
    expect(page.locator("#cause-2 .hit")).to_be_visible()
    page.evaluate("location.hash = 'cause-1-L2'")
    expect(page.locator(":target")).to_contain_text("collected 2 items")
    expect(page.locator(":target")).to_be_in_viewport()

    light = background(page)
    page.get_by_role("button", name="Theme").press("Enter")
    assert background(page) != light


with sync_playwright() as playwright:
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    use_the_causes(opened(chromium, "why"))
    expect(opened(chromium, "proof").locator(".added").last).to_contain_text("25")
    many = opened(chromium, "many")
    expect(many.locator(".tests .item")).to_have_count(5000)
    expect(many.locator("h2").first).to_contain_text("<img src=x")
    many.get_by_role("searchbox").fill("test_4999")
    expect(many.locator(".item:visible")).to_have_count(1)
    history = opened(chromium, "insights")
    expect(history.locator(".strip")).to_have_count(6)
    expect(history.locator(".weeks rect")).not_to_have_count(0)
    for each in ["why", "proof", "many", "insights"]:
        phone = opened(chromium, each, width=375, dark=True)
        assert background(phone) != background(history)
    assert not complaints, complaints
