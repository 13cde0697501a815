//! Pairs the model's calls with their outputs.
//!
//! Newer rollouts report each patch and command as an item when it has ended. Older ones have only
//! the calls and outputs. Where a rollout has both, the item is kept.

use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use memchr::memmem;

use super::output::{self, Output};
use super::peek;
use super::reader::Reader;
use super::row::{Node, PATCH_START, Request};
use super::script;
use crate::event::Millis;
use crate::hosts::shared::patch;
use crate::render::counted;

#[derive(Default)]
pub struct Calls {
    /// The calls that we want the output of, each with its id and time.
    open: Vec<(String, Millis, Request)>,
    /// The commands that outlived their call.
    running: Vec<Running>,
    /// By id, whether each call of the current turn has had an output.
    answered: HashMap<Vec<u8>, bool>,
    /// The same for earlier turns. Such a call's output is overdue.
    earlier: HashMap<Vec<u8>, bool>,
    outputs_without_call: usize,
    /// The ordinal from which on commands have items.
    items_from: Option<u64>,
    /// The steps of commands that came from calls, for want of items.
    from_calls: Vec<Range<usize>>,
    /// The ordinals of the scripts whose commands could not be told.
    unreadable: Vec<u64>,
}

struct Running {
    id: String,
    started: Millis,
    command: String,
    dir: PathBuf,
    output: Output,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Call,
    Output,
    PatchItem,
    CommandItem,
}

fn role(kind: &str) -> Option<Role> {
    match kind {
        "function_call" | "custom_tool_call" | "local_shell_call" => Some(Role::Call),
        "function_call_output" | "custom_tool_call_output" => Some(Role::Output),
        "FileChange" | "patch_apply_end" => Some(Role::PatchItem),
        "CommandExecution" | "exec_command_end" => Some(Role::CommandItem),
        _ => None,
    }
}

pub fn is_about_call(kind: &str) -> bool {
    role(kind).is_some()
}

impl Reader<'_> {
    /// Pairs calls with outputs without parsing the row, and returns whether it is worth parsing.
    pub(super) fn note_call(&mut self, kind: &str, row: &[u8]) -> bool {
        let calls = &mut self.calls;
        let id = || peek::string(row, "\"call_id\"");
        match role(kind) {
            Some(Role::Call) => {
                calls.answered.extend(id().map(|id| (id.to_vec(), false)));
                calls.items_from.is_none() || memmem::find(row, PATCH_START.as_bytes()).is_some()
            }
            Some(Role::Output) => {
                let id = id().unwrap_or_default();
                match calls.answered.get_mut(id).or(calls.earlier.get_mut(id)) {
                    Some(answered) => *answered = true,
                    None => calls.outputs_without_call += 1,
                }
                !self.unseen.is_empty() || calls.open.iter().any(|(open, ..)| open.as_bytes() == id)
            }
            Some(Role::CommandItem | Role::PatchItem) | None => true,
        }
    }

    /// `node` is the row's item, or else its payload. Returns `None` for a damaged row.
    pub(super) fn take_call(
        &mut self,
        kind: &str,
        node: &Node<'_>,
        payload: &Node<'_>,
    ) -> Option<()> {
        let id = node.call_id.present().or(node.id.present());
        let open = self.calls.open.iter().position(|(open, ..)| Some(open) == id.as_ref());
        match role(kind)? {
            Role::PatchItem => {
                open.map(|open| self.calls.open.remove(open));
                if node.success.unwrap_or(&*node.status == "completed") {
                    self.patched(id, node.edits()?, Path::new(""));
                }
            }
            Role::CommandItem => {
                let turns = &self.rollout.turns;
                let turn = turns.iter().rfind(|turn| turn.id == *payload.turn_id).or(turns.last());
                self.calls.items_from.get_or_insert(turn.map_or(0, |turn| turn.ordinal));
                self.command_item(node, payload.started_at_ms)?;
            }
            Role::Call => {
                self.calls
                    .open
                    .extend(id.zip(node.request()).map(|(id, it)| (id, self.here.at, it)));
            }
            Role::Output => {
                if let Some((id, started, request)) = open.map(|open| self.calls.open.remove(open))
                {
                    self.call_ended(id, started, request, output::texts(node.output));
                }
                self.show_unseen();
            }
        }
        Some(())
    }

    fn call_ended(&mut self, id: String, started: Millis, request: Request, texts: Vec<String>) {
        match request {
            Request::Direct(text, dir) if text.contains(PATCH_START) => {
                if texts.concat().contains("Success. Updated the following files") {
                    let (before, body) = text.split_once(PATCH_START).unwrap_or_default();
                    // Codex takes `cd DIR && apply_patch <<EOF` for a patch in that directory.
                    let words = shlex::split(before.split("&&").next().unwrap_or_default());
                    let below =
                        words.as_deref().and_then(|it| it.strip_prefix(&["cd".into()])?.first());
                    self.patched(
                        Some(id),
                        patch::edits(body),
                        &dir.join(below.map_or("", |it| it)),
                    );
                }
            }
            _ if self.calls.items_from.is_some() => {}
            Request::Direct(command, dir) => {
                let output = Output::of_call(&texts.concat());
                self.polled(Running { id, started, command, dir, output });
            }
            Request::Poll(number) => {
                let running = &mut self.calls.running;
                if let Some(at) = running.iter().position(|it| it.output.running == Some(number)) {
                    let (mut run, more) = (running.remove(at), Output::of_call(&texts.concat()));
                    let (text, cut) = (run.output.text + &more.text, run.output.cut || more.cut);
                    run.output = Output { text, cut, ..more };
                    self.polled(run);
                }
            }
            Request::Script(source) => self.script_ended(&source, &texts),
        }
    }

    fn polled(&mut self, run: Running) {
        if run.output.running.is_some() {
            self.calls.running.push(run);
        } else if !run.output.was_refused {
            self.run_ended(run);
        }
    }

    fn run_ended(&mut self, Running { id, started, command, dir, output }: Running) {
        let took = (self.here.at - started).try_into().ok();
        self.without_item(|it| it.ran(output.finished(Some(id), command, took), &dir, false));
    }

    /// A script's patches always have items, so only its commands are looked for. They get no id,
    /// since a hook knows each under one that the rollout lacks.
    fn script_ended(&mut self, source: &str, texts: &[String]) {
        let commands = script::commands(source);
        if commands.is_empty() && source.contains("tools.exec_command") {
            self.calls.unreadable.push(self.ordinal);
        }
        let has_header = texts.first().is_some_and(|first| first.starts_with("Script "));
        let printed = texts[usize::from(has_header)..].concat();
        // A script need not print an exit code, but every skill's front matter has a name.
        let (is_alone, shows_skill) = (commands.len() == 1, printed.contains("name:"));
        for (command, dir) in commands {
            let output = match Output::of_json(&printed) {
                Some(output) if is_alone => output,
                None if is_alone && script::prints_all(source) => {
                    Output::plain(None, printed.clone())
                }
                _ => Output { cut: true, ..Output::default() },
            };
            self.without_item(|it| it.ran(output.finished(None, command, None), &dir, shows_skill));
        }
    }

    /// Adds steps that are taken back if the turn's commands prove to have items.
    fn without_item(&mut self, add: impl FnOnce(&mut Self)) {
        let first = self.rollout.steps.len();
        add(self);
        self.show_unseen();
        self.calls.from_calls.push(first..self.rollout.steps.len());
    }

    pub(super) fn end_turn(&mut self) {
        self.show_unseen();
        std::mem::take(&mut self.calls.running).into_iter().for_each(|run| self.run_ended(run));
        self.calls.earlier.extend(self.calls.answered.drain());
    }

    pub(super) fn finish_calls(&mut self) {
        self.show_unseen();
        let (calls, steps) = (std::mem::take(&mut self.calls), &mut self.rollout.steps);
        let has_item = |ordinal: u64| calls.items_from.is_some_and(|from| ordinal > from);
        for added in calls.from_calls.iter().rev() {
            if has_item(steps[added.start].0) {
                steps.drain(added.clone());
            }
        }
        let unreadable = calls.unreadable.iter().filter(|&&ordinal| !has_item(ordinal)).count();
        let unanswered = calls.earlier.values().filter(|answered| !**answered).count();
        for (count, noun, fault) in [
            (unanswered, "call", "with no result"),
            (calls.outputs_without_call, "result", "with no call"),
            (unreadable, "script", "whose commands could not be told"),
        ] {
            if count > 0 {
                self.rollout.problems.push(format!("skipped {} {fault}", counted(count, noun)));
            }
        }
    }
}
