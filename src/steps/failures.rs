//! What a failed test run means for the later runs of the same call.

use serde::{Deserialize, Serialize};

use crate::event::{CommandResult, Millis};

/// The test runs that failed in the latest call that had one. The state of the tests and the steps
/// both ask this, so that they cannot disagree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failures {
    /// The call's time and id.
    call: (Millis, String),
    /// The worktree and label of each.
    runs: Vec<(String, String)>,
}

impl Failures {
    /// Takes in a test run, and returns the result that counts for it. `None` if it changes nothing,
    /// because another suite has failed there, as in `pytest; cargo test`.
    pub fn weigh(
        &mut self,
        (at, id): (Millis, &str),
        (worktree, label): (&str, &str),
        result: CommandResult,
    ) -> Option<CommandResult> {
        if (self.call.0, &*self.call.1) != (at, id) {
            self.runs.clear();
        }
        match result {
            CommandResult::Fail => {
                self.call = (at, id.into());
                self.runs.push((worktree.into(), label.into()));
                Some(result)
            }
            _ if self.runs.is_empty() => Some(result),
            _ if self.runs.iter().any(|failed| failed.0 == worktree && failed.1 != label) => None,
            // A label does not tell a second try from another suite: `pytest; cd ../api; pytest`.
            _ => Some(CommandResult::Unknown),
        }
    }
}
