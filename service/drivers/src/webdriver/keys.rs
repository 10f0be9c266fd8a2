//! The keys that have no character, and the private characters that stand for them.

const CODES: std::ops::RangeInclusive<char> = '\u{E000}'..='\u{E05D}';
/// From the first code on. The second Enter is the keypad's.
const NAMES: &str = "Null Cancel Help Backspace Tab Clear Enter Enter Shift Control Alt Pause Escape Spacebar PageUp \
    PageDown End Home ArrowLeft ArrowUp ArrowRight ArrowDown Insert Delete";

/// `None` for an ordinary character.
pub fn key_name(code: char) -> Option<String> {
    let place = CODES.contains(&code).then(|| u32::from(code) - u32::from(*CODES.start()))?;
    Some(match (place, NAMES.split(' ').nth(place as usize)) {
        (_, Some(name)) => name.to_owned(),
        (0x31..=0x3C, _) => format!("F{}", place - 0x30),
        (0x3D, _) => "Meta".into(),
        _ => format!("U+{:X}", u32::from(code)),
    })
}

pub(super) fn key_code(name: &str) -> Option<char> {
    CODES.into_iter().find(|code| key_name(*code).is_some_and(|known| known == name))
}
