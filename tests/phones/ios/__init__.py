"""The device end of the XCUITest driver."""
