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

impl Step {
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
