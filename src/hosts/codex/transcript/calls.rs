//! The patches and commands of a rollout.
//!
//! Newer rollouts report each one as an item when it has ended. Older ones have only the model's
//! calls and their outputs. Where a rollout has both, they share an id, and the first is kept.

use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use memchr::memmem;
use percent_encoding::percent_decode_str;

use super::reader::Reader;
use super::row::{self, Node, PATCH_START};
use super::script;
use crate::action::{Action, Call, FileEdit, Intent, Outcome};
use crate::event::Source;
use crate::hosts::codex::skills;
use crate::hosts::shared::skills::FILE_NAME;
use crate::hosts::shared::{lines, patch};
use crate::render::counted;

#[derive(Default)]
pub struct Calls {
    /// The calls that we want the output of.
    open: Vec<(String, Request)>,
    /// By id, whether each call of the current turn has had an output.
    answered: HashMap<Vec<u8>, bool>,
    /// The same for earlier turns. Such a call's output is overdue.
    earlier: HashMap<Vec<u8>, bool>,
    outputs_without_call: usize,
    has_command_items: bool,
    /// The steps that came from the text of a script, for want of items.
    from_scripts: Vec<Range<usize>>,
    unreadable_scripts: usize,
}

enum Request {
    /// A patch or a command, and its directory.
    Direct(String, PathBuf),
    /// JavaScript that calls tools, in Codex's code mode.
    Script(String),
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

impl Calls {
    /// Pairs calls with outputs without parsing the row, and returns whether it is worth parsing.
    pub fn note(&mut self, kind: &str, row: &[u8]) -> bool {
        const KEY: &[u8] = b"\"call_id\"";
        let has = |text: &str| memmem::find(row, text.as_bytes()).is_some();
        let id = || memmem::find(row, KEY).and_then(|at| lines::value(&row[at + KEY.len()..]));
        match role(kind) {
            Some(Role::Call) => {
                self.answered.extend(id().map(|id| (id.to_vec(), false)));
                has(FILE_NAME) || has(PATCH_START)
            }
            Some(Role::Output) => {
                let id = id().unwrap_or_default();
                match self.answered.get_mut(id).or(self.earlier.get_mut(id)) {
                    Some(answered) => *answered = true,
                    None => self.outputs_without_call += 1,
                }
                self.open.iter().any(|(open, _)| open.as_bytes() == id)
            }
            Some(Role::CommandItem) => {
                self.has_command_items = true;
                has(FILE_NAME)
            }
            Some(Role::PatchItem) | None => true,
        }
    }

    pub fn end_turn(&mut self) {
        self.earlier.extend(self.answered.drain());
    }
}

impl Reader<'_> {
    /// `None` for a damaged row.
    pub(super) fn take_call(&mut self, kind: &str, node: &Node<'_>) -> Option<()> {
        let id = node.call_id.present().or(node.id.present());
        let is_other = |(open, _): &(String, Request)| Some(open) != id.as_ref();
        match role(kind)? {
            Role::PatchItem => {
                self.calls.open.retain(is_other);
                if node.success.unwrap_or(&*node.status == "completed") {
                    self.patched(id, node.edits()?, Path::new(""));
                }
            }
            Role::CommandItem => {
                let is_patch = |it: &Request| matches!(it, Request::Direct(text, _) if text.contains(PATCH_START));
                self.calls.open.retain(|open| is_other(open) || is_patch(&open.1));
                let command = node.command.as_ref().and_then(row::script)?;
                let dir = match node.cwd.strip_prefix("file://") {
                    Some(url) => percent_decode_str(url).decode_utf8_lossy(),
                    None => (*node.cwd).into(),
                };
                if &*node.status != "declined" {
                    self.ran(id, &command, Path::new(&*dir), node.exit_code == Some(0));
                }
            }
            Role::Call => {
                let request = match &*node.name {
                    "exec" => Some(Request::Script(node.input.to_string())),
                    _ => node.request().map(|(text, dir)| Request::Direct(text, dir)),
                };
                self.calls.open.extend(id.zip(request));
            }
            Role::Output => {
                let index = self.calls.open.iter().position(|open| !is_other(open));
                match index.map(|index| self.calls.open.remove(index).1) {
                    Some(Request::Direct(text, dir)) => self.direct_ended(id, &text, &dir, node),
                    Some(Request::Script(source)) => self.script_ended(id, &source, node),
                    None => {}
                }
            }
        }
        Some(())
    }

    pub(super) fn finish_calls(&mut self) {
        let calls = std::mem::take(&mut self.calls);
        let Calls { earlier, outputs_without_call, unreadable_scripts: mut unreadable, .. } = calls;
        if calls.has_command_items {
            let repeated = calls.from_scripts.into_iter().rev();
            repeated.for_each(|steps| drop(self.rollout.steps.drain(steps)));
            unreadable = 0;
        }
        for (count, noun, fault) in [
            (earlier.values().filter(|answered| !**answered).count(), "call", "with no result"),
            (outputs_without_call, "result", "with no call"),
            (unreadable, "script", "whose commands could not be told"),
        ] {
            if count > 0 {
                self.rollout.problems.push(format!("skipped {} {fault}", counted(count, noun)));
            }
        }
    }

    fn direct_ended(&mut self, id: Option<String>, text: &str, dir: &Path, output: &Node<'_>) {
        match (output.successes(), text.split_once(PATCH_START)) {
            ((_, true), Some((before, body))) => {
                // Codex takes `cd DIR && apply_patch <<EOF` for a patch in that directory.
                let words = shlex::split(before.split("&&").next().unwrap_or_default());
                let below =
                    words.as_deref().and_then(|words| words.strip_prefix(&["cd".into()])?.first());
                self.patched(id, patch::edits(body), &dir.join(below.map_or("", |below| below)));
            }
            ((ok, _), None) => self.ran(id, text, dir, ok),
            _ => {}
        }
    }

    /// A script's patches always have items, so only its commands are looked for.
    fn script_ended(&mut self, id: Option<String>, source: &str, output: &Node<'_>) {
        let (first, commands) = (self.rollout.steps.len(), script::commands(source));
        let is_unreadable = commands.is_empty() && source.contains("tools.exec_command");
        self.calls.unreadable_scripts += usize::from(is_unreadable);
        // A script gets no exit code into the rollout, but every skill's front matter has this.
        let shows_skill = output.output.is_some_and(|raw| raw.get().contains("name:"));
        for (command, dir) in commands {
            self.ran(id.clone(), &command, &dir, shows_skill);
        }
        self.calls.from_scripts.push(first..self.rollout.steps.len());
    }

    fn patched(&mut self, id: Option<String>, edits: Vec<FileEdit>, dir: &Path) {
        let call = Call { id, tool: "apply_patch".into(), intent: Intent::Edit(edits) };
        let mut past = self.now().with(Action::After(call, Outcome::ran(true)));
        past.step.cwd.push(dir);
        self.push(past);
    }

    /// Records the skills that a command read. If it failed, a skill counts only if its file
    /// exists.
    fn ran(&mut self, id: Option<String>, command: &str, dir: &Path, ok: bool) {
        for skill in skills::read_by(command, &self.here.step.cwd.join(dir), self.settings) {
            if ok || skill.file.is_file() {
                let (name, args, id) = (skill.name, String::new(), id.clone());
                self.push(self.now().with(Action::Skill { name, args, source: Source::Read, id }));
            }
        }
    }
}
