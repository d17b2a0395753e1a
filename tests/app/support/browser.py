"""Headless Chromium, driven by mouse, keyboard and touch through its own driver."""

import os
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DRIVER = shutil.which("chromedriver")
QUIET = ["disable-background-networking", "disable-component-update", "disable-sync"]
QUIET += ["disable-quic", "no-first-run"]


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = CHROMIUM
        for flag in ["headless", "disable-gpu", "disable-dev-shm-usage", *QUIET]:
            options.add_argument(f"--{flag}")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(DRIVER))
        self.run, self.command = self.driver.execute_script, self.driver.execute_cdp_cmd

    def open(self, path, is_phone=False, scheme="light"):
        width, height = (360, 740) if is_phone else (1200, 900)
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": is_phone}
        self.command("Emulation.setDeviceMetricsOverride", screen)
        self.command("Emulation.setTouchEmulationEnabled", {"enabled": is_phone})
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.command("Emulation.setEmulatedMedia", {"features": features})
        self.command("Page.setDownloadBehavior", {"behavior": "allow", "downloadPath": os.getcwd()})
        self.driver.get(Path(path).resolve().as_uri())

    def errors(self):
        has_nan = self.run("return /=\"[^\"]*NaN/.test(document.querySelector('main').innerHTML)")
        return self.driver.get_log("browser") + (["a NaN is drawn"] if has_nan else [])

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.all(selector)[0]

    def texts(self, selector):
        """Of the matches that are displayed."""
        code = (
            "return [...document.querySelectorAll(arguments[0])].filter((n) => n.checkVisibility())"
        )
        return self.run(code + ".map((node) => node.textContent)", selector)

    def button(self, name):
        found = f"//button[@aria-label='{name}' or text()='{name}']"
        return self.driver.find_element(By.XPATH, found)

    def place(self, element, share=0.5):
        """In the window, `share` of the way across the element."""
        box = self.run("return arguments[0].getBoundingClientRect()", element)
        return round(box["x"] + share * box["width"]), round(box["y"] + box["height"] / 2)

    def reveal(self, element, share=0.5):
        self.run("arguments[0].scrollIntoView({ block: 'center', inline: 'nearest' })", element)
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        return self.place(element, share)

    def point(self, *places, kind="mouse", presses=True):
        """Moves through `places`, pressed from the first to the last."""
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        for number, place in enumerate(places):
            actions.pointer_action.move_to_location(*place)
            if presses and number == 0:
                actions.pointer_action.pointer_down()
        if presses:
            actions.pointer_action.pointer_up()
        actions.perform()

    def press(self, element, kind="mouse", share=0.5):
        self.point(self.reveal(element, share), kind=kind)

    def type(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()
