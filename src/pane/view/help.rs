//! The keys, and what the marks mean.

use crate::pane::state::State;
use crate::render::evidence::verdict_mark;
use crate::render::icons::Icons;
use crate::render::row::{Row, Tone};
use crate::status::{Activity, Need};
use crate::steps::Verdict;

const KEYS: [(&str, &str); 19] = [
    ("j k", "down, up (or arrows)"),
    ("pgup dn", "a page (or the wheel)"),
    ("g G", "top; newest, and stay"),
    ("enter", "fold (or space, click)"),
    ("h l", "fold, unfold"),
    ("i", "detail; a run's steps"),
    ("p", "the project's steps"),
    ("d", "what the row changed"),
    ("D", "git's diff of the file"),
    ("e", "edit the file"),
    ("n N", "next, last flag"),
    ("a u", "accept a flag; undo"),
    ("f", "flags only"),
    ("/", "filter by any text"),
    ("v", "by file, or timeline"),
    ("b", "by file, whole branch"),
    ("s", "all sessions"),
    ("esc", "back"),
    ("q", "quit"),
];

const BOARD_KEYS: [(&str, &str); 6] = [
    ("j k", "down, up (or arrows)"),
    ("enter", "go to its terminal"),
    ("t", "its timeline, here"),
    ("/", "filter by any text"),
    ("f", "follow the focus again"),
    ("esc", "back"),
];

const STATES: [(Activity, &str); 5] = [
    (Activity::Waiting(Need::Permission), "waits for you"),
    (Activity::Error, "its turn failed"),
    (Activity::Done, "ended its turn"),
    (Activity::Working, "working"),
    (Activity::Idle, "no task, or stopped"),
];

const STEPS: [(Verdict, &str); 5] = [
    (Verdict::Kept, "step kept"),
    (Verdict::Broken, "step broken"),
    (Verdict::Pending, "step not due yet"),
    (Verdict::Unknown, "step unknown"),
    (Verdict::Accepted, "flag accepted"),
];

pub fn rows(state: &State, icons: &Icons) -> Vec<Row> {
    let column = if state.size.width >= 30 { 8 } else { 0 };
    let row = |key: &str, tone, meaning: &str| {
        Row::of(key, tone).with(" ", Tone::Plain).padded(column).with(meaning, Tone::Plain)
    };
    if state.board.is_open {
        let keys = BOARD_KEYS.map(|(key, meaning)| row(key, Tone::Title, meaning));
        let states = STATES.map(|(activity, meaning)| {
            let (mark, tone) = icons.activity(activity);
            row(mark, tone, meaning)
        });
        let (gap, new) = ([Row::default()], [row("new", Tone::Title, "since you last looked")]);
        return [&gap[..], &keys, &gap, &states, &new].concat();
    }
    let marks = [
        (icons.skill, Tone::Skill, "skill runs"),
        (icons.edit, Tone::Plain, "direct edit; files"),
        (icons.shell, Tone::Plain, "changed by a command"),
        (icons.command, Tone::Plain, "test, lint or build"),
        (icons.commit, Tone::Plain, "commit"),
        (icons.push, Tone::Plain, "push"),
        (icons.bar, Tone::Dim, "by a subagent"),
        (icons.follow_up, Tone::Dim, "in a later turn"),
        (icons.warn, Tone::Warn, "outside any skill"),
        (icons.broken, Tone::Error, "a flag: take a look"),
        ("?", Tone::Warn, "changes untracked"),
        (icons.handoff, Tone::Skill, "subagent or hand-off"),
    ];
    let mut rows = vec![Row::default()];
    rows.extend(KEYS.map(|(key, meaning)| row(key, Tone::Title, meaning)));
    rows.push(Row::default());
    rows.extend(marks.map(|(mark, tone, meaning)| row(mark, tone, meaning)));
    rows.push(Row::default());
    rows.extend(STEPS.map(|(verdict, meaning)| {
        let (mark, tone) = verdict_mark(verdict, icons);
        row(mark, tone, meaning)
    }));
    rows
}
