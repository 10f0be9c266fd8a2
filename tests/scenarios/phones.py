from helpers import raises

from touchline import NoCapacityError, NotFoundError, UnsupportedError, by, connect, expect


def a_phone_takes_gestures(farm, token):
    with connect(farm, token=token) as client, client.mobile("Android", app_id="dev.touchline.demo") as phone:
        phone.open_deep_link("demo://gestures")
        pad = phone.get_by_test_id("pad")
        status = phone.get_by_test_id("status")
        pad.tap()
        expect(status).to_have_text("tap")
        pad.long_press(duration=600)
        expect(status).to_have_text("long press")
        pad.swipe("left", distance=200, duration=300)
        expect(status).to_have_text("swipe left")
        pad.pinch(2)
        expect(status).to_have_text("zoom in")
        phone.tap(200, 300, count=2)
        expect(status).to_have_text("double tap")
        phone.long_press(200, 300)
        expect(status).to_have_text("long press")
        phone.swipe("down", start=(200, 200), distance=100)
        expect(status).to_have_text("swipe down")
        phone.pinch(0.5, center=(270, 300))
        expect(status).to_have_text("zoom out")
        phone.drag((100, 300), (300, 300), duration=200)
        expect(status).to_have_text("swipe right")
        phone.get_by_text("Card B").drag_to(phone.get_by_text("Basket"), duration=200)
        expect(status).to_have_text("Card B is in the basket")
        phone.open_deep_link("demo://list", app_id="dev.touchline.demo")
        phone.get_by_text("Item 30").scroll_until_visible("down", within=phone.get_by_test_id("items"))
        assert "Item 30" in phone.snapshot(viewport_only=True).text
        assert "group" in phone.snapshot(containers=True).text


def a_phones_apps_and_sensors_are_set_and_read(farm, token, apk):
    with connect(farm, token=token) as client, client.mobile("android", app=apk, platform_version="13") as phone:
        assert [phone.device_info().model, phone.app_state(), phone.current_context()] == [
            "Pixel 6a",
            "foreground",
            "NATIVE_APP",
        ]
        assert [phone.contexts(), phone.switch_context("native")] == [["NATIVE_APP"], "NATIVE_APP"]
        phone.background_app()
        assert phone.app_state() == "background"
        phone.terminate_app()
        phone.remove_app()
        assert phone.app_state("dev.touchline.demo") == "not_installed"
        phone.install_app(apk)
        phone.activate_app()
        phone.set_orientation("landscape")
        phone.lock()
        assert [phone.device_info().orientation, phone.device_info().locked] == ["landscape", True]
        phone.unlock()
        phone.set_location(52.5, -13.25, altitude=30)
        assert [phone.location().longitude, phone.location().altitude] == [-13.25, 30]
        phone.set_clipboard("שלום 'world'")
        assert phone.clipboard() == "שלום 'world'"
        phone.open_notifications()
        expect(phone.get_by_text("Your order has shipped")).to_be_visible()
        phone.press_button(4)
        phone.press_button("home")
        assert phone.hide_keyboard().note == "it was hidden already"
        with raises(UnsupportedError, "only an iOS simulator"):
            phone.shake()


def selectors_are_built_and_listed(farm, token):
    awkward = 'Say "hi" it\'s\\`'
    with connect(farm, token=token) as client:
        with client.mobile("android", app_id="dev.touchline.demo") as phone:
            phone.open_deep_link("demo://tricky")
            assert (
                phone.locator(by.android(text_contains='"hi" it', class_name="android.widget.Button")).text() == awkward
            )
            assert phone.locator(by.xpath("android.widget.Button", {"text": awkward})).count() == 1
            assert phone.locator(by.accessibility_id("Navigate up")).selectors()[0].selector == "~Navigate up"
            assert "Slide" in [each.element.name for each in phone.selectors(viewport_only=True)]
            phone.get_by_text("Continue").tap()
            assert phone.locator(by.resource_id("status")).text() == "Tapped Continue"
        with client.mobile("ios", app_id="dev.touchline.demo") as phone:
            phone.open_deep_link("demo://tricky")
            assert phone.locator(by.ios(type="Button", label=awkward, enabled=True)).count() == 1
            assert phone.locator(by.ios_class_chain("Button", label=awkward)).count() == 1
            phone.locator(by.ios_class_chain("Button", name="Twin", index=1)).tap()
            assert phone.locator(by.ios(label_contains="second")).text() == "Tapped the second Twin"
    with raises(ValueError, "use xpath"):
        by.android(text=awkward)
    with raises(ValueError, "plain name"):
        by.xpath("a] | //b")


def a_device_is_leased_detached_from_and_attached_to(farm, token):
    with connect(farm, token=token) as client:
        phone = client.mobile("ios", capabilities={"newCommandTimeout": 120})
        assert [each.session_id for each in client.devices() if each.state == "leased"] == [phone.info.id]
        with raises(NoCapacityError, "number 1 in the queue"):
            client.mobile("ios", queue_timeout=50)
        with raises(NotFoundError, "iPhone 14"):
            client.mobile("ios", tags=["tablet"])
        assert client.queue() == []
        phone.close(detach=True)
        again = client.mobile("ios", attach_session_id=phone.info.appium_session_id)
        assert again.info.device_id == phone.info.device_id
        again.close(detach=False)
        with raises(NotFoundError, "no session"):
            client.mobile("ios", attach_session_id=phone.info.appium_session_id)
