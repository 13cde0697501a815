//! The keys, and what the marks mean.

use crate::render::icons::Icons;
use crate::render::row::{Row, Tone};

const KEYS: [(&str, &str); 16] = [
    ("j k", "down, up (or arrows)"),
    ("pgup dn", "a page (or the wheel)"),
    ("g G", "top; newest, and stay"),
    ("enter", "fold (or space, click)"),
    ("h l", "fold, unfold"),
    ("i", "detail of the row"),
    ("d", "diff of the file"),
    ("e", "edit the file"),
    ("n N", "next, last flagged"),
    ("f", "flagged edits only"),
    ("/", "filter: path or skill"),
    ("v", "by file, or timeline"),
    ("b", "by file, whole branch"),
    ("s", "pick a session"),
    ("esc", "back"),
    ("q", "quit"),
];

pub fn rows(width: usize, icons: &Icons) -> Vec<Row> {
    let column = if width >= 30 { 8 } else { 0 };
    let row = |key: &str, tone, meaning: &str| {
        Row::of(key, tone).with(" ", Tone::Plain).padded(column).with(meaning, Tone::Plain)
    };
    let marks = [
        (icons.skill, Tone::Skill, "skill runs"),
        (icons.edit, Tone::Plain, "direct edit; files"),
        (icons.shell, Tone::Plain, "changed by a command"),
        (icons.follow_up, Tone::Dim, "in a later turn"),
        (icons.warn, Tone::Warn, "outside any skill"),
        (icons.broken, Tone::Error, "breaks a rule; denied"),
        ("?", Tone::Warn, "changes untracked"),
        (icons.handoff, Tone::Skill, "handed to opencode"),
    ];
    let mut rows = vec![Row::default()];
    rows.extend(KEYS.map(|(key, meaning)| row(key, Tone::Title, meaning)));
    rows.push(Row::default());
    rows.extend(marks.map(|(mark, tone, meaning)| row(mark, tone, meaning)));
    rows
}
