"""Runs a Selenium test as many times as each line says, and answers with its mean times in milliseconds."""

import json
import os
import statistics
import subprocess
import sys
import time
import uuid
import warnings
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By

WAY, SITE = sys.argv[1:]
FIELDS = ["first", "last", "street", "town", "code", "country", "phone", "note"]
BOXES = ["gift", "fast", "safe", "sign"]
READS = 100
TOKEN = uuid.uuid4().hex


def start_server() -> tuple[subprocess.Popen[str], str]:
    if WAY == "direct":
        server = subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True)
        started = next(line for line in server.stdout or [] if "started successfully" in line)
        return server, f"http://127.0.0.1:{started.split()[-1].rstrip('.')}"
    command = [str(Path(sys.executable).with_name("touchline")), "serve", "--listen", "127.0.0.1:0"]
    env = {**os.environ, "TOUCHLINE_TOKEN": TOKEN}
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=env)
    return server, next(iter(server.stdout or [])).strip().replace("://", f"://bench:{TOKEN}@") + "/wd/hub"


def order(driver: webdriver.Remote) -> None:
    driver.get(f"{SITE}/form.html")
    for name in FIELDS:
        driver.find_element(By.NAME, name).send_keys(name.upper())
    for name in BOXES:
        driver.find_element(By.NAME, name).click()
    for label in [*["Add parcel"] * 4, "Send"]:
        driver.find_element(By.XPATH, f"//button[.='{label}']").click()
    shown = [driver.find_element(By.ID, name).text for name in ("parcels", "sent")]
    if shown != ["4 parcels", ",".join([*map(str.upper, FIELDS), *["on"] * len(BOXES)])]:
        raise SystemExit(f"the page shows {shown}")


def measure(url: str) -> tuple[float, float, float]:
    options = webdriver.ChromeOptions()
    options.arguments.extend(["--headless", "--no-sandbox"])
    if WAY == "direct":
        options.binary_location = os.environ["TOUCHLINE_CHROMIUM"]
    else:
        options.set_capability("touchline:options", {"trace": WAY})
    began = time.perf_counter()
    with webdriver.Remote(url, options=options) as driver:
        opened = time.perf_counter()
        order(driver)
        ordered = time.perf_counter()
        heading = driver.find_element(By.TAG_NAME, "h1")
        if {heading.text for _ in range(READS)} != {"Delivery"}:
            raise SystemExit("the heading was misread")
        reading = time.perf_counter() - ordered
    return time.perf_counter() - began - reading, ordered - opened, reading / READS


warnings.filterwarnings("ignore", "Embedding username and password")
server, url = start_server()
for line in sys.stdin:
    times = zip(*(measure(url) for _ in range(json.loads(line))), strict=True)
    print(json.dumps([statistics.mean(each) * 1000 for each in times]), flush=True)
server.terminate()
