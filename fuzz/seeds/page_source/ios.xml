<AppiumAUT>
<XCUIElementTypeApplication name="Demo" label="Demo" visible="true" x="0" y="0" width="390" height="844">
<XCUIElementTypeTable enabled="true" x="0" y="50" width="390" height="500">
<XCUIElementTypeCell x="0" y="50" width="390" height="44" accessible="true">
<XCUIElementTypeStaticText value="Wi-Fi" label="Wi-Fi" x="9" y="52" width="90" height="20"/>
<XCUIElementTypeSwitch value="1" x="300" y="52" width="50" height="30"/>
</XCUIElementTypeCell>
<XCUIElementTypeSecureTextField value="•••" placeholderValue="Password" x="0" y="100" width="390" height="44"/>
</XCUIElementTypeTable>
<XCUIElementTypeAlert name="Sure?" x="50" y="300" width="290" height="200">
<XCUIElementTypeButton name="OK" visible="false" x="60" y="450" width="90" height="40"/>
</XCUIElementTypeAlert>
<XCUIElementTypeKeyboard x="0" y="600" width="390" height="244"/>
</XCUIElementTypeApplication>
</AppiumAUT>
