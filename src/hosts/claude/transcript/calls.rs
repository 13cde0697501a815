//! Pairs each tool call with its result, and counts those that have no partner.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::fast::FixedState;
use serde_json::value::RawValue;

use super::super::{edits, tools};
use super::peek;
use super::reader::Reader;
use super::row::{Block, Row};
use crate::action::{Action, Call, Intent, Outcome};
use crate::event::{Change, Millis, Source};
use crate::hosts::shared::transcript::PastStep;
use crate::render::counted;
use crate::settings::expand_tilde;

/// No more calls than this wait for their result, and no more results for their call.
const MOST_WAITING: usize = 256;

#[derive(Default)]
pub struct Calls {
    /// Recorded calls that wait for their result.
    open: Vec<Open>,
    /// A hash of every call's id so far, recorded or not.
    seen: HashSet<u64>,
    /// The id and the row of each result that came before its call. The host writes some so.
    early: Vec<(String, String)>,
    without_result: usize,
    without_call: usize,
    /// Calls that succeeded, but whose input we do not understand.
    pub unreadable: usize,
}

struct Open {
    call: Call,
    past: PastStep,
    input: Option<Box<RawValue>>,
    /// Whether the text of its result is of any use.
    wants_output: bool,
}

pub fn hash(id: &[u8]) -> u64 {
    FixedState::default().hash_one(id)
}

impl Calls {
    pub fn saw(&mut self, id: &[u8]) {
        self.seen.insert(hash(id));
    }

    pub fn wants_result(&self, id: &[u8]) -> bool {
        self.position(id).is_some() || !self.seen.contains(&hash(id))
    }

    pub fn wants_output(&self, id: &[u8]) -> bool {
        self.position(id).is_none_or(|index| self.open[index].wants_output)
    }

    fn position(&self, id: &[u8]) -> Option<usize> {
        self.open
            .iter()
            .position(|Open { call, .. }| call.id.as_ref().is_some_and(|it| it.as_bytes() == id))
    }

    /// Forgets the early results whose calls have come since, and were not recorded ones.
    fn forget_paired(&mut self) {
        self.early.retain(|(id, _)| !self.seen.contains(&hash(id.as_bytes())));
    }
}

impl Reader<'_> {
    pub fn take_calls(&mut self, row: &Row<'_>, here: &PastStep) {
        let is_recorded = |block: &&Block<'_>| {
            &*block.r#type == "tool_use" && peek::is_recorded(block.name.as_bytes())
        };
        for block in row.blocks().iter().filter(is_recorded) {
            let unknown = |_| Call {
                id: block.id.present(),
                tool: block.name.to_string(),
                intent: Intent::Unknown,
            };
            let mut call =
                tools::call(&block.name, block.id.present(), block.input).unwrap_or_else(unknown);
            if let Intent::Edit(edits) = &mut call.intent {
                edits
                    .iter_mut()
                    .for_each(|it| it.path = expand_tilde(&it.path, &self.settings.home));
            }
            // A subagent's results may have no details, and then only the input tells the size.
            let is_needed = self.agent.is_some() && matches!(call.intent, Intent::Edit(_));
            let input = block.input.filter(|_| is_needed).map(RawValue::to_owned);
            let wants_output = match &call.intent {
                Intent::Shell { command, .. } => self.commands.wants_output(command),
                intent => !matches!(intent, Intent::Read(_)),
            };
            let calls = &mut self.calls;
            if calls.open.len() == MOST_WAITING {
                calls.open.remove(0);
                calls.without_result += 1;
            }
            calls.open.push(Open { call, past: here.clone(), input, wants_output });
            if let Some(early) = calls.early.iter().position(|(id, _)| **id == *block.id) {
                let (_, result) = calls.early.remove(early);
                self.take(&result);
            }
        }
    }

    pub fn take_results(&mut self, row: &Row<'_>, text: &str, at: Millis) {
        for block in row.blocks().iter().filter(|block| !block.tool_use_id.is_empty()) {
            let (calls, id) = (&mut self.calls, &*block.tool_use_id);
            if let Some(index) = calls.position(id.as_bytes()) {
                let mut open = calls.open.remove(index);
                open.past.until = at;
                // The calls of one message run in turn, so the others start no earlier than now.
                calls.open.iter_mut().for_each(|it| it.past.at = it.past.at.max(at));
                self.take_result(row, block, open);
            } else if calls.wants_result(id.as_bytes())
                && calls.early.iter().all(|(it, _)| it != id)
            {
                calls.forget_paired();
                if calls.early.len() == MOST_WAITING {
                    calls.early.remove(0);
                    calls.without_call += 1;
                }
                calls.early.push((id.into(), text.into()));
            }
        }
    }

    fn take_result(&mut self, row: &Row<'_>, block: &Block<'_>, open: Open) {
        let Open { mut call, mut past, input, wants_output } = open;
        if matches!(call.intent, Intent::Shell { .. }) {
            return self.take_command_result(row, block, call, past, wants_output);
        }
        let details = row.details();
        let ok = block.is_error != Some(true) && tools::complete(&mut call, details);
        match &mut call.intent {
            Intent::Edit(edits) => {
                past.at = past.until;
                let created = block.says_created();
                for edit in edits.iter_mut().filter(|edit| edit.change.is_none()) {
                    edit.change = Some(if created { Change::Create } else { Change::Modify });
                    input.iter().for_each(|input| edits::measure_input(edit, input, created));
                }
            }
            Intent::Read(_) | Intent::Harmless => {
                let outcome = tools::outcome_of(&call).filter(|_| ok);
                return self.steps.extend(outcome.map(|it| past.at_time(past.until).with(it)));
            }
            Intent::Skill { .. } if ok => {
                if let Some(fork) = tools::fork_of(details) {
                    self.forks.called(self.steps.len(), Some(fork));
                }
            }
            // The host refuses an input that is not valid, so one that it took is new to us.
            Intent::Unknown => return self.calls.unreadable += usize::from(ok),
            _ => {}
        }
        self.finish(call, past, ok);
    }

    /// Records a call that has ended. A skill keeps the time of its call.
    fn finish(&mut self, call: Call, past: PastStep, ok: bool) {
        let action = match &call.intent {
            Intent::Skill { name, args } if ok => {
                let typed = self.prompts.skill_called(name, self.steps.len());
                let (name, args, id) = (name.clone(), args.clone(), call.id.clone());
                typed.then_some(Action::Skill { name, args, source: Source::Prompt, id })
            }
            _ => None,
        };
        let after = Action::After(call, Outcome::ran(ok));
        self.steps.push(past.with(action.unwrap_or(after)));
    }

    /// A refused call always gets a result. So a skill call that has none by the next prompt did
    /// run, and was interrupted.
    pub fn end_skill_calls(&mut self) {
        for open in std::mem::take(&mut self.calls.open) {
            if matches!(open.call.intent, Intent::Skill { .. }) {
                self.forks.called(self.steps.len(), None);
                self.finish(open.call, open.past, true);
            } else {
                self.calls.open.push(open);
            }
        }
    }

    /// Says what is left without a partner at the end of the file.
    pub fn end_calls(&mut self) -> Vec<String> {
        // These have not succeeded so far; a later scan may find that they did.
        let last = self.steps.last().map_or(Millis::MIN, |past| past.until);
        for Open { call, past, .. } in std::mem::take(&mut self.calls.open) {
            // A command or a question at the very end is still open. It may be this very scan.
            let is_current =
                past.at >= last && matches!(call.intent, Intent::Shell { .. } | Intent::Harmless);
            self.calls.without_result += usize::from(!is_current);
            self.finish(call, past, false);
        }
        let calls = &mut self.calls;
        calls.forget_paired();
        let counts = [
            (calls.without_result, "call", "result"),
            (calls.without_call + calls.early.len(), "result", "call"),
        ];
        let problem =
            |(count, what, lacks)| format!("skipped {} with no {lacks}", counted(count, what));
        counts.into_iter().filter(|(count, ..)| *count > 0).map(problem).collect()
    }
}
