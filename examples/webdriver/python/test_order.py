"""Python Selenium: `pytest examples/webdriver/python/test_order.py`. The plugin needs no setting."""

import os

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import presence_of_element_located
from selenium.webdriver.support.ui import WebDriverWait


@pytest.fixture
def driver():
    with webdriver.Remote(os.environ["SELENIUM_REMOTE_URL"], options=webdriver.ChromeOptions()) as driver:
        driver.get(os.environ["APP_URL"])
        yield driver


def test_a_seed_goes_into_the_basket(driver):
    driver.find_element(By.ID, "seed").send_keys("basil")
    driver.find_element(By.CSS_SELECTOR, "#order button").click()
    row = WebDriverWait(driver, 10).until(presence_of_element_located((By.CSS_SELECTOR, "#basket li")))
    assert "1 × basil" in row.text


def test_an_order_needs_the_terms(driver):
    assert not driver.find_element(By.ID, "send").is_enabled()
    driver.find_element(By.ID, "terms").click()
    assert driver.find_element(By.ID, "send").is_enabled()
