"""The Appium Python client, on the demo app of the simulated phone: `pytest examples/webdriver/appium`."""

import os

import pytest
from appium import webdriver
from appium.options.android import UiAutomator2Options
from appium.webdriver.common.appiumby import AppiumBy
from selenium.webdriver.support.ui import WebDriverWait

APP = "dev.touchline.demo"


@pytest.fixture
def driver():
    options = UiAutomator2Options()
    options.app_package = APP
    with webdriver.Remote(os.environ["SELENIUM_REMOTE_URL"], options=options) as driver:
        driver.implicitly_wait(10)
        driver.find_element(AppiumBy.XPATH, "//*[@text='Sign in']").click()
        yield driver


def test_a_user_signs_in(driver):
    driver.find_element(AppiumBy.ID, f"{APP}:id/email").send_keys("ada@example.com")
    driver.find_element(AppiumBy.ID, f"{APP}:id/password").send_keys("correct horse")
    driver.find_element(AppiumBy.ID, f"{APP}:id/submit").click()
    WebDriverWait(driver, 30).until(lambda _: "Welcome, ada@example.com" in driver.page_source)


def test_signing_in_needs_a_password(driver):
    driver.find_element(AppiumBy.ID, f"{APP}:id/email").send_keys("ada@example.com")
    assert not driver.find_element(AppiumBy.ID, f"{APP}:id/submit").is_enabled()
