//! zellij's keys and mouse events as the inputs of `skill-audit frame`.

use serde_json::{Value, json};
use zellij_tile::prelude::{BareKey, KeyModifier, KeyWithModifier, Mouse};

/// Ctrl-C always quits. `q` goes to `skill-audit frame` like any other key, unless that is failing.
pub fn quits(key: &KeyWithModifier, broken: bool) -> bool {
    match key.bare_key {
        BareKey::Char('c') => key.has_modifiers(&[KeyModifier::Ctrl]),
        BareKey::Char('q') => broken,
        _ => false,
    }
}

pub fn key(key: &KeyWithModifier) -> Option<Value> {
    let held = |modifier| key.key_modifiers.contains(&modifier);
    if held(KeyModifier::Alt) || held(KeyModifier::Super) {
        return None;
    }
    let name = match (key.bare_key, held(KeyModifier::Ctrl)) {
        (BareKey::Char('b' | 'u'), true) | (BareKey::PageUp, _) => "pageup",
        (BareKey::Char('f' | 'd'), true) | (BareKey::PageDown, _) => "pagedown",
        (BareKey::Char('h'), true) | (BareKey::Backspace, _) => "backspace",
        // Under the kitty keyboard protocol, a capital can come as Shift and a small letter.
        (BareKey::Char(c), false) if held(KeyModifier::Shift) => {
            return Some(json!({"key": c.to_ascii_uppercase()}));
        }
        (BareKey::Char(c), false) => return Some(json!({"key": c})),
        (BareKey::Up, _) => "up",
        (BareKey::Down, _) => "down",
        (BareKey::Left, _) => "left",
        (BareKey::Right, _) => "right",
        (BareKey::Home, _) => "home",
        (BareKey::End, _) => "end",
        (BareKey::Enter, _) => "enter",
        (BareKey::Esc, _) => "esc",
        _ => return None,
    };
    Some(json!({"key": name}))
}

pub fn mouse(mouse: Mouse) -> Option<Value> {
    match mouse {
        Mouse::LeftClick(row, _) if row >= 0 => Some(json!({"click": row})),
        Mouse::ScrollUp(rows) => Some(json!({"wheel": -rows.cast_signed()})),
        Mouse::ScrollDown(rows) => Some(json!({"wheel": rows})),
        _ => None,
    }
}
