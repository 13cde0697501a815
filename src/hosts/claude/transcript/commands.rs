//! The ends of shell commands, also of those in the background.

use std::sync::Arc;

use super::super::commands::{Ending, Notice};
use super::reader::Reader;
use super::row::{Block, Row};
use crate::action::{Action, Call, Intent};
use crate::commands::{CommandPatterns, Exit, may_matter};
use crate::event::Millis;
use crate::hosts::shared::transcript::PastStep;
use crate::rules::Rules;
use crate::store::rulebook::Rulebook;

#[derive(Default)]
pub struct Commands {
    background: Vec<Running>,
    /// The directory of the file's first row, and that project's rules. They may name further test
    /// commands.
    start: String,
    rules: Option<Arc<Rules>>,
}

struct Running {
    task: String,
    id: Option<String>,
    command: String,
    start: PastStep,
    /// Whether it is a test or the like of the current turn.
    is_awaited: bool,
}

impl Commands {
    pub fn is_waiting(&self) -> bool {
        self.background.iter().any(|running| running.is_awaited)
    }

    pub fn begin_turn(&mut self) {
        self.background.iter_mut().for_each(|running| running.is_awaited = false);
    }

    /// Outputs are most of a transcript, and only those of tests and the like are needed.
    pub fn wants_output(&mut self, command: &str) -> bool {
        let rules = self.rules.get_or_insert_with(|| Rulebook::default().project(&self.start));
        may_matter(command, &rules.commands)
    }

    pub fn saw_directory(&mut self, dir: &str) {
        if self.start.is_empty() {
            self.start = dir.into();
        }
    }
}

impl Reader<'_> {
    pub fn take_command_result(
        &mut self,
        row: &Row<'_>,
        block: &Block<'_>,
        call: Call,
        start: PastStep,
        wants_output: bool,
    ) {
        let Intent::Shell { command, .. } = call.intent else { return };
        let ending = if &*row.tool_call_ended == "stopped_during_run" {
            Some(Ending::without_output(Exit::Interrupted))
        } else if block.is_error == Some(true) {
            Ending::of_error(&block.result_text())
        } else {
            let detailed = row.details().and_then(|it| Ending::of_details(it, wants_output));
            detailed.or_else(|| Some(Ending::of_text(&block.result_text(), &command)))
        };
        match ending {
            Some(Ending::Background { task, .. }) => {
                let is_awaited = may_matter(&command, &CommandPatterns::default());
                self.commands.background.push(Running {
                    task,
                    id: call.id,
                    command,
                    start,
                    is_awaited,
                });
            }
            Some(Ending::Over { exit, .. }) if !wants_output => {
                self.end_command(
                    call.id,
                    command,
                    Ending::without_output(exit),
                    &start,
                    start.until,
                );
            }
            Some(ending) => self.end_command(call.id, command, ending, &start, start.until),
            None => {}
        }
    }

    pub fn take_notices(&mut self, text: &str, at: Millis) {
        for notice in Notice::all_in(text) {
            let background = &mut self.commands.background;
            let is_it = |it: &Running| it.task == notice.task || it.id.as_deref() == notice.call;
            if let Some(index) = background.iter().position(is_it) {
                let Running { id, command, start, .. } = background.remove(index);
                self.end_command(id, command, notice.ending(), &start, at);
            }
        }
    }

    fn end_command(
        &mut self,
        id: Option<String>,
        command: String,
        ending: Ending,
        start: &PastStep,
        at: Millis,
    ) {
        let finished = ending.finished(id, command, u64::try_from(at - start.at).ok());
        self.steps.extend(finished.map(|it| start.at_time(at).with(Action::Finished(it))));
    }
}
