"""Simulated phones under a real Appium server with its real drivers. Everything listens on loopback.

Only the device end is imitated: adb, the UiAutomator2 server and WebDriverAgent. A test that passes here has shown its
routes, parameters and error handling to be right. It has shown nothing about timing on a real phone.
"""

from .appium_process import missing
from .lab import Lab
from .phone import Phone

__all__ = ["Lab", "Phone", "missing"]
