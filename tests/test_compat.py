"""What holds for every `--compat` mode. Each has its own file for its tools."""

import re
import subprocess
from pathlib import Path

import debug_kit
import pytest
from agents import gateway
from rig import PROGRAM, ROOT

TOOLS = {
    "webdriverio": """start_browser start_app_session close_session navigate get_visible_elements get_accessibility
        scroll_down scroll_up find_element click_element click_via_text set_value get_element_text is_displayed
        take_screenshot get_cookies set_cookie delete_cookies tap_element swipe long_press drag_and_drop get_app_state
        activate_app terminate_app background_app get_contexts get_current_context switch_context get_device_info
        rotate_device get_orientation lock_device unlock_device is_device_locked shake_device send_keys press_key_code
        hide_keyboard is_keyboard_shown open_notifications get_geolocation set_geolocation""",
    "chrome": """chrome_connect chrome_launch chrome_disconnect chrome_status chrome_navigate chrome_reload chrome_back
        chrome_forward chrome_snapshot chrome_get_text chrome_get_value chrome_get_attribute chrome_click chrome_type
        chrome_fill chrome_select chrome_hover chrome_evaluate""",
    "native-devtools": """take_screenshot list_windows list_apps focus_window get_displays find_text click type_text
        press_key scroll drag move_mouse app_connect app_disconnect app_get_info app_get_tree app_query app_get_element
        app_click app_type app_press_key app_focus app_screenshot app_list_windows app_focus_window""",
    "safari": """verify_safari navigate navigate_history click hover fill fill_form scroll handle_dialog evaluate_script
        take_screenshot dom_snapshot wait_for resize_window new_page list_pages select_page close_page
        list_console_messages list_network_requests get_network_request performance_start_trace performance_stop_trace
        performance_analyze_insight""",
}


@pytest.mark.parametrize("mode", TOOLS)
def test_a_mode_has_exactly_its_tools_and_each_is_tested(mode, data):
    with gateway("--compat", mode) as agent, debug_kit.running(False) as app:
        if mode == "native-devtools":
            agent("app_connect", url=app.url)
        arguments = {tool: schema["properties"] for tool, schema in agent.schemas().items()}
        assert list(arguments) == TOOLS[mode].split()
        assert "no tool" in agent("open_session", fails=True)
        tests = Path(__file__).with_name(f"test_compat_{mode.replace('-', '_')}.py").read_text()
        for tool, names in arguments.items():
            assert re.search(rf'\(\s*"{tool}"', tests), tool
            assert not {"session", "timeout_ms"} & set(names)
            assert re.match(rf"INVALID_ARGUMENT: {tool}: .*`colour`", agent(tool, colour="red", fails=True))


def test_the_docs_name_the_arguments_that_are_ours(data):
    page = (ROOT / "docs/moving.md").read_text()
    with gateway("--compat", "safari") as agent:
        for tool, schema in list(agent.schemas().items())[1:]:
            [row] = [line for line in page.split("## claude-verifier-safari")[1].splitlines() if f"`{tool}`" in line][
                :1
            ]
            assert [name for name in schema["properties"] if f"`{name}`" not in row] == [], tool


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--compat", "selenium"], "webdriverio, chrome, native-devtools, safari"),
        (["--compat", "chrome", "--tools", "all"], "cannot be used with"),
        (["--compat", "chrome", "--browser", "firefox"], "is for --compat safari"),
    ],
)
def test_bad_flags_are_named(flags, cause):
    done = subprocess.run([PROGRAM.with_name("touchline-mcp"), *flags], input="", capture_output=True, text=True)
    assert done.returncode and cause in done.stderr
