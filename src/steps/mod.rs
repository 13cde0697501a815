//! Steps: what a skill or a project asks for, and whether the session's events show that it was done.
//!
//! `docs/steps.md` describes them for users. Nothing here does I/O.
//!
//! | file | its job |
//! |---|---|
//! | `file` | reads `[[step]]` tables |
//! | `pattern` | the events that a step names, such as `test pass` |
//! | `fact` | an event as steps see it |
//! | `tracker` | one step's verdict, fact by fact |
//! | `progress` | which facts each use of a skill sees |
//! | `profiles` | the steps that are built in |

mod fact;
mod failures;
pub mod file;
mod pattern;
pub mod profiles;
mod progress;
#[cfg(test)]
mod tests;
mod tracker;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use fact::{Fact, Observed};
pub use failures::Failures;
use pattern::Patterns;
pub use progress::{Checked, Decision, Progress};
pub use tracker::{Doubt, Verdict};

/// The name of the file beside a `SKILL.md`.
pub const FILE_NAME: &str = "steps.toml";

#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub name: String,
    /// `None` for a step of the whole project.
    pub skill: Option<String>,
    pub enforce: bool,
    asks: Asks,
    when: Patterns,
    unless: Patterns,
}

#[derive(Debug, Serialize, Deserialize)]
enum Asks {
    Need { need: Patterns, before: Patterns, since: Patterns },
    Never { never: Patterns, until: Patterns },
}

/// How far a project has adopted a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Off,
    /// It is shown, and changes no exit code.
    Show,
    /// `check` fails if it is broken.
    Check,
    /// The hook also refuses what would break it.
    Enforce,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adopted {
    pub step: Arc<Step>,
    pub mode: Mode,
}

/// A step, with its verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JudgedStep {
    /// What the step is called.
    pub name: String,
    /// Whether it was followed.
    pub verdict: Verdict,
    /// What decided that, in words.
    pub reason: String,
    /// Whether the project has adopted it, so that `check` fails if it is broken.
    pub adopted: bool,
    /// The skill that asks for it; `None` for the project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skill: Option<String>,
    /// Whether an earlier run has this same verdict, because the skill was invoked again while it
    /// was in use. Leave these out when you count verdicts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub repeated: bool,
}

impl JudgedStep {
    pub(crate) fn of(Checked { adopted, skill, judgement }: Checked<'_>) -> Self {
        let (name, verdict, reason) =
            (adopted.step.name.clone(), judgement.verdict, judgement.reason);
        JudgedStep {
            name,
            verdict,
            reason,
            adopted: adopted.counts(),
            skill: skill.map(str::to_owned),
            repeated: false,
        }
    }
}

impl Mode {
    /// Each mode, with the word for it in a rules file. The first is the default.
    pub const NAMED: [(&str, Mode); 4] = [
        ("show", Mode::Show),
        ("check", Mode::Check),
        ("enforce", Mode::Enforce),
        ("off", Mode::Off),
    ];

    pub fn word(self) -> &'static str {
        Mode::NAMED.iter().find(|(_, mode)| *mode == self).map_or("", |(word, _)| word)
    }
}

impl Adopted {
    /// Whether `check` fails if it is broken.
    pub fn counts(&self) -> bool {
        self.mode >= Mode::Check
    }
}

impl Step {
    /// All that it asks for, in words.
    pub fn describe(&self) -> String {
        let part = |words: &str, events: &Patterns| {
            if events.is_empty() { String::new() } else { format!("{words} {events}") }
        };
        let asks = match &self.asks {
            Asks::Need { need, before, since } => format!(
                "needs a {need}{}{}",
                part(" after the last", since),
                part(", before each", before)
            ),
            Asks::Never { never, until } => {
                format!("allows no {never}{}", part(" before a", until))
            }
        };
        format!(
            "{asks}{}{}",
            part("; applies after any", &self.when),
            part(", unless there was an earlier", &self.unless)
        )
    }

    /// What the agent must do to keep it.
    pub fn advice(&self) -> String {
        match &self.asks {
            Asks::Need { need, since, .. } if since.is_empty() => {
                format!("It needs a {need} first.")
            }
            Asks::Need { need, since, .. } => format!("It needs a {need} after the last {since}."),
            Asks::Never { never, until } if until.is_empty() => format!("It allows no {never}."),
            Asks::Never { never, until } => format!("It allows no {never} before a {until}."),
        }
    }
}

/// The `earlier` steps, with each of the `later` in the place of the one of its name, or at the end.
pub fn overridden(mut earlier: Vec<Arc<Step>>, later: Vec<Arc<Step>>) -> Vec<Arc<Step>> {
    for step in later {
        match earlier.iter_mut().find(|old| old.name.eq_ignore_ascii_case(&step.name)) {
            Some(old) => *old = step,
            None => earlier.push(step),
        }
    }
    earlier
}
