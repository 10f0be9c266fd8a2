//! Which key makes a symbol. One that the layout lacks is put on a spare key for as long as it is needed.

use std::collections::HashMap;

use touchline_engine::keys::Key;
use touchline_proto::{Error, Reason, Result};
use x11rb::{
    connection::Connection,
    protocol::{
        xkb::{self, ConnectionExt as _},
        xproto::{ConnectionExt as _, Keycode, ModMask},
    },
};
use xkeysym::{Keysym, key};

use super::server::{Reply, Server};

const NAMED: [(&str, u32); 21] = [
    ("Alt", key::Alt_L),
    ("ArrowDown", key::Down),
    ("ArrowLeft", key::Left),
    ("ArrowRight", key::Right),
    ("ArrowUp", key::Up),
    ("Backspace", key::BackSpace),
    ("CapsLock", key::Caps_Lock),
    ("ContextMenu", key::Menu),
    ("Control", key::Control_L),
    ("Delete", key::Delete),
    ("End", key::End),
    ("Enter", key::Return),
    ("Escape", key::Escape),
    ("Home", key::Home),
    ("Insert", key::Insert),
    ("Meta", key::Super_L),
    ("PageDown", key::Page_Down),
    ("PageUp", key::Page_Up),
    ("Pause", key::Pause),
    ("Shift", key::Shift_L),
    ("Tab", key::Tab),
];
const UNICODE: u32 = 0x0100_0000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Symbol(u32);

impl Symbol {
    pub const SHIFT: Self = Self(key::Shift_L);
    pub const CAPS_LOCK: Self = Self(key::Caps_Lock);

    pub fn of_char(c: char) -> Self {
        Self(match c {
            '\n' | '\r' => key::Return,
            '\t' => key::Tab,
            ' '..='\u{ff}' => c.into(),
            _ => UNICODE + u32::from(c),
        })
    }

    pub fn of_key(key: &Key) -> Result<Self> {
        let named = NAMED.iter().find(|(name, _)| *name == key.name).map(|(_, symbol)| *symbol);
        let function = key.name.strip_prefix('F').and_then(|number| Some(key::F1 + number.parse::<u32>().ok()? - 1));
        let absent = || Error::new(Reason::Unsupported, format!("X11 has no key {}", key.name));
        named.or(function).map(Self).or(key.text.map(Self::of_char)).ok_or_else(absent)
    }

    /// Layouts have older numbers for many characters. Keys that are not characters, and the keypad's, stay apart.
    fn of_layout(number: u32) -> Self {
        let character = Keysym::new(number).key_char().filter(|_| !(0xff00..=0xffff).contains(&number));
        character.map_or(Self(number), Self::of_char)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub code: Keycode,
    pub is_shifted: bool,
}

/// The keyboard in its first layout, with Caps Lock off. Dropping it puts everything back.
pub(super) struct Keymap<'s> {
    server: &'s Server,
    first: Keycode,
    width: usize,
    original: Vec<u32>,
    own: HashMap<Symbol, Place>,
    spare: Vec<Keycode>,
    lent: HashMap<Symbol, Place>,
    /// How many of the spare keys have been changed.
    changed: usize,
    locks: Option<(bool, xkb::Group)>,
}

impl<'s> Keymap<'s> {
    /// With `keeps_locks`, Caps Lock and the layout stay as they are.
    pub fn take(server: &'s Server, keeps_locks: bool) -> Reply<Self> {
        let (x, first) = (&server.x, server.x.setup().min_keycode);
        let mapping = x.get_keyboard_mapping(first, x.setup().max_keycode - first + 1)?.reply()?;
        let width = usize::from(mapping.keysyms_per_keycode).max(1);
        let keys = || (first..=Keycode::MAX).zip(mapping.keysyms.chunks(width));
        let mut own = HashMap::new();
        for (level, is_shifted) in [(0, false), (1, true)] {
            for (code, number) in keys().filter_map(|(code, symbols)| Some((code, *symbols.get(level)?))) {
                own.entry(Symbol::of_layout(number)).or_insert(Place { code, is_shifted });
            }
        }
        // Toolkits take the first code for no key.
        let spare =
            keys().skip(1).filter(|(_, symbols)| symbols.iter().all(|it| *it == 0)).map(|(code, _)| code).collect();
        x.xkb_use_extension(1, 0)?.reply()?;
        let state = x.xkb_get_state(xkb::ID::USE_CORE_KBD.into())?.reply()?;
        let plain = (false, xkb::Group::M1);
        let locks = Some((state.locked_mods.contains(ModMask::LOCK), state.locked_group))
            .filter(|locks| !keeps_locks && *locks != plain);
        let keymap = Self {
            server,
            first,
            width,
            original: mapping.keysyms,
            own,
            spare,
            lent: HashMap::new(),
            changed: 0,
            locks,
        };
        locks.map(|_| keymap.lock(plain)).transpose()?;
        Ok(keymap)
    }

    fn lock(&self, (caps, group): (bool, xkb::Group)) -> Reply<()> {
        let (none, keyboard) = (ModMask::default(), xkb::ID::USE_CORE_KBD.into());
        let locked = if caps { ModMask::LOCK } else { none };
        Ok(self.server.x.xkb_latch_lock_state(keyboard, ModMask::LOCK, locked, true, group, none, false, 0)?.check()?)
    }

    pub fn place(&self, symbol: Symbol) -> Option<Place> {
        self.own.get(&symbol).or(self.lent.get(&symbol)).copied()
    }

    pub fn has_lent(&self) -> bool {
        !self.lent.is_empty()
    }

    /// Gives the spare keys to as many of the next symbols as fit. That is one request, since each makes every app
    /// read the whole map again.
    pub fn lend(&mut self, next: impl Iterator<Item = Symbol>) -> Reply<()> {
        self.lent.clear();
        let (mut symbols, mut free) = (self.original.clone(), self.spare.iter());
        for symbol in next.filter(|symbol| !self.own.contains_key(symbol)) {
            if !self.lent.contains_key(&symbol) {
                let Some(&code) = free.next() else { break };
                // On both levels, or the server would make a letter's other case of it.
                symbols[self.offset(code)..][..self.width.min(2)].fill(symbol.0);
                self.lent.insert(symbol, Place { code, is_shifted: false });
            }
        }
        self.changed = self.changed.max(self.lent.len());
        self.write(&symbols)
    }

    fn offset(&self, code: Keycode) -> usize {
        usize::from(code - self.first) * self.width
    }

    fn write(&self, symbols: &[u32]) -> Reply<()> {
        let changed = &self.spare[..self.changed];
        let Some((&from, &to)) = changed.first().zip(changed.last()) else { return Ok(()) };
        let part = &symbols[self.offset(from)..self.offset(to) + self.width];
        Ok(self.server.x.change_keyboard_mapping(to - from + 1, from, self.width as u8, part)?.check()?)
    }
}

impl Drop for Keymap<'_> {
    fn drop(&mut self) {
        // These fail only when the display has gone.
        let _ = self.write(&self.original);
        let _ = self.locks.map(|locks| self.lock(locks));
    }
}
