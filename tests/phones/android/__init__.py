"""The device end of the UiAutomator2 driver."""
