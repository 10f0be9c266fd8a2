//! Keys and buttons as each platform names them.

use serde_json::json;
use touchline_engine::keys::{Key, Modifier};
use touchline_proto::{Error, Reason, Result};

use super::{Os, link::script};
use crate::webdriver::Ask;

const ANDROID_KEYS: [(&str, u32); 15] = [
    ("ArrowUp", 19),
    ("ArrowDown", 20),
    ("ArrowLeft", 21),
    ("ArrowRight", 22),
    ("Tab", 61),
    (" ", 62),
    ("Enter", 66),
    ("Backspace", 67),
    ("ContextMenu", 82),
    ("PageUp", 92),
    ("PageDown", 93),
    ("Escape", 111),
    ("Delete", 112),
    ("Home", 122),
    ("End", 123),
];
/// iOS takes keys as the characters that they type.
const IOS_KEYS: [(&str, &str); 3] = [("Enter", "\n"), ("Tab", "\t"), ("Backspace", "\u{8}")];
/// With Android's key code, and the name on iOS.
const BUTTONS: [(&str, u32, Option<&str>); 7] = [
    ("home", 3, Some("home")),
    ("volume_up", 24, Some("volumeup")),
    ("volume_down", 25, Some("volumedown")),
    ("back", 4, None),
    ("menu", 82, None),
    ("app_switch", 187, None),
    ("power", 26, None),
];

pub(super) enum Press {
    Command(Ask),
    Typed(&'static str),
}

pub(super) fn key_code(code: u32, metastate: u32) -> Ask {
    script("pressKey", json!({ "keycode": code, "metastate": metastate }))
}

pub(super) fn press(os: Os, key: &Key, held: &[Modifier]) -> Result<Press> {
    let bit = |modifier: &Modifier| match modifier {
        Modifier::Shift => 0x1,
        Modifier::Alt => 0x2,
        Modifier::Control => 0x1000,
        Modifier::Meta => 0x10000,
    };
    let code = match key.text.map(|c| c.to_ascii_lowercase()) {
        Some(letter @ 'a'..='z') => Some(29 + letter as u32 - 'a' as u32),
        Some(digit @ '0'..='9') => Some(7 + digit as u32 - '0' as u32),
        _ => ANDROID_KEYS.iter().find(|(name, _)| *name == key.name).map(|(_, code)| *code),
    };
    let pressed = match os {
        Os::Android => code.map(|code| Press::Command(key_code(code, held.iter().map(bit).sum()))),
        Os::Ios => IOS_KEYS.iter().find(|(name, _)| *name == key.name && held.is_empty()).map(|it| Press::Typed(it.1)),
    };
    let advice = os.either("press its key code", "it has Enter, Tab, Backspace and characters, without modifiers");
    pressed.ok_or_else(|| Error::new(Reason::Unsupported, format!("the phone cannot press {:?}; {advice}", key.name)))
}

pub(super) fn button(os: Os, name: &str) -> Result<Ask> {
    let plain = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    match (os, BUTTONS.iter().find(|known| plain(known.0) == plain(name))) {
        (Os::Android, Some((_, code, _))) => Ok(key_code(*code, 0)),
        (Os::Ios, Some((.., Some(name)))) => Ok(script("pressButton", json!({ "name": name }))),
        (_, Some((name, ..))) => Err(Error::new(Reason::Unsupported, format!("iOS has no {name} button"))),
        _ => Err(Error::invalid(format!("{name:?} is not a button; there are {}", BUTTONS.map(|it| it.0).join(", ")))),
    }
}
