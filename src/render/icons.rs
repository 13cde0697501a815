//! The three icon sets.

use super::row::Tone;
use crate::settings::IconSet;
use crate::status::Activity;

#[derive(Debug)]
pub struct Icons {
    pub skill: &'static str,
    pub edit: &'static str,
    /// An edit outside any skill.
    pub warn: &'static str,
    /// A broken rule or a refused call.
    pub broken: &'static str,
    /// An edit that was inferred from a shell command or an MCP tool.
    pub shell: &'static str,
    pub follow_up: &'static str,
    pub handoff: &'static str,
    pub open: &'static str,
    pub folded: &'static str,
    pub live: &'static str,
    pub times: &'static str,
    pub separator: &'static str,
    pub ellipsis: &'static str,
    /// The side of a hand-off's block.
    pub bar: &'static str,
    /// A compaction, rewind or fork.
    pub divider: &'static str,
    /// A test, lint or build run.
    pub command: &'static str,
    pub commit: &'static str,
    pub push: &'static str,
    /// A step that was kept.
    pub kept: &'static str,
    /// A step that is not due yet.
    pub pending: &'static str,
    /// A flag that a person has accepted.
    pub accepted: &'static str,
    /// The way to the session before this one.
    pub earlier: &'static str,
    /// A session that waits for the user.
    pub waiting: &'static str,
    /// A session that has just started, or was interrupted.
    pub idle: &'static str,
}

const DEFAULT: Icons = Icons {
    skill: "·",
    edit: "✎",
    warn: "!",
    broken: "✗",
    shell: "$",
    follow_up: "↳",
    handoff: "→",
    open: "▼",
    folded: "▶",
    live: "●",
    times: "×",
    separator: " · ",
    ellipsis: "…",
    bar: "│",
    divider: "─",
    command: "›",
    commit: "●",
    push: "↑",
    kept: "✓",
    pending: "·",
    accepted: "~",
    earlier: "←",
    waiting: "◆",
    idle: "○",
};

pub const EMOJI: Icons = Icons { skill: "⚡", warn: "⚠", ..DEFAULT };

const ASCII: Icons = Icons {
    skill: "*",
    edit: "e",
    warn: "!",
    broken: "x",
    shell: "$",
    follow_up: "+",
    handoff: ">",
    open: "v",
    folded: ">",
    live: "o",
    times: "x",
    separator: " - ",
    ellipsis: "...",
    bar: "|",
    divider: "-",
    command: "%",
    commit: "o",
    push: "^",
    kept: "+",
    pending: ".",
    accepted: "~",
    earlier: "<",
    waiting: "?",
    idle: "-",
};

impl Icons {
    pub fn of(set: IconSet) -> &'static Icons {
        match set {
            IconSet::Default => &DEFAULT,
            IconSet::Emoji => &EMOJI,
            IconSet::Ascii => &ASCII,
        }
    }

    /// The mark of a session's state.
    pub fn activity(&self, activity: Activity) -> (&'static str, Tone) {
        match activity {
            Activity::Waiting(_) => (self.waiting, Tone::Warn),
            Activity::Error => (self.broken, Tone::Error),
            Activity::Done => (self.kept, Tone::Added),
            Activity::Working => (self.live, Tone::Skill),
            Activity::Idle => (self.idle, Tone::Dim),
            Activity::Ended => ("", Tone::Dim),
        }
    }

    /// Every glyph of the set.
    pub fn glyphs(&self) -> [&'static str; 23] {
        let Icons { skill, edit, warn, broken, shell, follow_up, handoff, .. } = *self;
        let Icons { open, folded, live, times, separator, ellipsis, bar, .. } = *self;
        [
            skill,
            edit,
            warn,
            broken,
            shell,
            follow_up,
            handoff,
            open,
            folded,
            live,
            times,
            separator.trim(),
            ellipsis,
            bar,
            self.divider,
            self.command,
            self.commit,
            self.push,
            self.kept,
            self.pending,
            self.earlier,
            self.waiting,
            self.idle,
        ]
    }
}
