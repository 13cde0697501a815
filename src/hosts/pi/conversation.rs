//! Turns the rows of one session into steps.

use foldhash::HashMap;

use super::rows::{Block, Message, Row};
use super::tools::Tool;
use super::transcript::session_of;
use super::tree::Tree;
use super::{HOST, skills};
use crate::action::{Action, Compacted, Forked, Rewound, Step};
use crate::event::{Millis, Source};
use crate::hosts::shared::skills::load;
use crate::hosts::shared::transcript::{PastStep, time, tokens};
use crate::settings::Settings;

/// What to read besides prompts, titles and changes of the context.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Context,
    Calls,
    Diffs,
}

pub struct Conversation<'c> {
    wanted: Wanted,
    settings: &'c Settings,
    skills: skills::Known,
    tree: Tree,
    /// The session, its directory and its start.
    start: PastStep,
    /// The session that this one was copied from, until the fork has been reported.
    origin: Option<String>,
    has_copies: bool,
    latest: Response,
    /// The skills that its calls have read. They count from the next response on.
    read: Vec<PastStep>,
    /// The stop after the latest response, unless the next rows show that the agent went on.
    stop: Option<PastStep>,
    steps: Vec<PastStep>,
    /// By the id of the call.
    pub diffs: HashMap<String, String>,
    /// How many responses and calls had a shape that we do not understand.
    pub unreadable: usize,
}

/// A response of the model.
#[derive(Default)]
struct Response {
    open_calls: Vec<Block<'static>>,
    began: Option<Millis>,
    ended: Millis,
}

impl<'c> Conversation<'c> {
    pub fn new(wanted: Wanted, skills: skills::Known, settings: &'c Settings) -> Self {
        let (tree, origin, latest, read, stop, steps, diffs, unreadable) = Default::default();
        let start = PastStep::new(HOST, "", "", 0);
        let has_copies = false;
        Self {
            wanted,
            settings,
            skills,
            tree,
            start,
            origin,
            has_copies,
            latest,
            read,
            stop,
            steps,
            diffs,
            unreadable,
        }
    }

    /// Takes in a row. Returns its step if it is a prompt or a title, or changes the context.
    pub fn take(&mut self, row: &Row<'_>) -> Option<PastStep> {
        let at = time(&row.timestamp).unwrap_or(self.start.at);
        if &*row.r#type == "session" {
            self.start = PastStep::new(HOST, &row.id, &row.cwd, at);
            self.origin = row.parent_session.present().map(|file| session_of(file.as_ref()).into());
            return None;
        }
        // A fork's copies keep their times.
        let is_copy = self.origin.is_some() && at < self.start.at;
        self.has_copies |= is_copy;
        self.tree.add(row);
        let (mut past, message) = (self.start.at_time(at), &row.message);
        match (&*row.r#type, &*message.role) {
            ("message", "system") => self.skills.take_listing(message.sections),
            ("message", "assistant") => self.response(message, at, is_copy),
            ("message", "toolResult") => self.result(message, at, is_copy),
            ("message", "user") => past = self.prompt(row, past, is_copy),
            ("compaction" | "context_edit", _) if !is_copy => {
                self.steps.append(&mut self.read);
                past.step.actions = self.moves();
                let kept = self.tree.held();
                if &*row.r#type == "compaction" || kept != self.tree.held_before() {
                    let compacted = Compacted { id: row.id.present(), kept, cut: Vec::new() };
                    past = past.with(Action::Compacted(compacted));
                }
            }
            ("session_info", _) => past.step.actions.extend(row.name.present().map(Action::Titled)),
            _ => {}
        }
        (!is_copy && !past.step.actions.is_empty()).then_some(past)
    }

    /// Takes in a row, and keeps its step for [`into_steps`](Self::into_steps).
    pub fn keep(&mut self, row: &Row<'_>) {
        let step = self.take(row);
        self.steps.extend(step);
    }

    pub fn into_steps(mut self) -> Vec<PastStep> {
        self.steps.append(&mut self.read);
        self.steps.extend(self.stop);
        self.steps
    }

    /// The fork or the rewind that came before the last row.
    fn moves(&mut self) -> Vec<Action> {
        let (rewind, fork) = (self.tree.take_rewind(), self.origin.take());
        let held = || {
            let skills = self.tree.held_before().into_iter();
            let actions = skills.map(|name| load(name, Source::Prompt, None)).collect();
            vec![Step { actions, ..self.start.step.clone() }]
        };
        match (fork.filter(|_| self.has_copies), rewind) {
            (from @ Some(_), _) => vec![Action::Forked(Forked { from, history: held() })],
            (None, Some(turns)) => {
                vec![Action::Rewound(Rewound { turns, left: Some(held()), ..Rewound::default() })]
            }
            (None, None) => Vec::new(),
        }
    }

    fn prompt(&mut self, row: &Row<'_>, mut past: PastStep, is_copy: bool) -> PastStep {
        self.steps.append(&mut self.read);
        // A prompt that was queued keeps the agent from stopping.
        let was_queued = |stop: &PastStep| row.message.timestamp.is_some_and(|at| at < stop.at);
        self.steps.extend(self.stop.take().filter(|stop| !was_queued(stop)));
        if !is_copy {
            (past.step.actions, past.step.turn) = (self.moves(), row.id.present());
        }
        let text = row.message.text();
        let Some((name, args)) = skills::typed(&text) else { return past.with_prompt(&text) };
        self.tree.load(name);
        past.tokens = tokens(&text);
        let past = past.with_prompt(&format!("/skill:{name} {args}"));
        let (name, args) = (name.into(), args.into());
        past.with(Action::Skill { name, args, source: Source::Prompt, id: None })
    }

    fn response(&mut self, message: &Message<'_>, at: Millis, is_copy: bool) {
        self.steps.append(&mut self.read);
        // Pi asks again after some errors.
        let is_error = |stop: &PastStep| matches!(stop.step.actions[..], [_, Action::Signal(_)]);
        self.steps.extend(self.stop.take().filter(|stop| !is_error(stop)));
        let blocks = message.blocks();
        self.unreadable += usize::from(blocks.is_none());
        let calls = blocks.into_iter().flatten().filter(|block| &*block.r#type == "toolCall");
        let calls = calls.map(|call| Block {
            id: call.id.into_owned(),
            name: call.name.into_owned(),
            arguments: call.arguments,
            ..Block::default()
        });
        self.latest = Response { open_calls: calls.collect(), began: message.timestamp, ended: at };
        let is_broken_off = matches!(&*message.stop_reason, "aborted" | "error");
        if !is_copy && (self.latest.open_calls.is_empty() || is_broken_off) {
            let mut stop = self.start.at_time(at);
            stop.step.actions = message.stop();
            self.stop = Some(stop);
        }
    }

    fn result(&mut self, result: &Message<'_>, at: Millis, is_copy: bool) {
        for call in result.nested_calls.iter().flat_map(|nested| &nested.calls) {
            // Pi leaves out long arguments, and all output.
            if call.arguments.is_some() {
                let (is_error, duration_ms) = (&*call.status != "ok", call.duration_ms);
                let duration_ms = duration_ms.filter(|_| !is_error);
                let result = Message { is_error, duration_ms, ..Message::default() };
                self.call(call, &result, at, is_copy);
            }
        }
        if let Some(index) =
            self.latest.open_calls.iter().position(|call| call.id == result.tool_call_id)
        {
            let call = self.latest.open_calls.remove(index);
            self.call(&call, result, at, is_copy);
        }
    }

    fn call(&mut self, block: &Block<'_>, result: &Message<'_>, at: Millis, is_copy: bool) {
        let (cwd, home) = (&*self.start.step.cwd, &*self.settings.home);
        let tool = Tool { block, response: self.latest.began, previous: None, cwd, home };
        let read = self.skills.read_by(&tool, result, self.settings);
        if let Some(Action::Skill { name, .. }) = &read {
            self.tree.load(name);
        }
        match self.wanted {
            Wanted::Calls if !is_copy => {
                let mut past = PastStep { until: at, ..self.start.at_time(self.latest.ended) };
                let with_tokens = || PastStep { tokens: tokens(&result.text()), ..past.clone() };
                self.read.extend(read.map(|read| with_tokens().with(read)));
                let ended = tool.ended(result);
                // Pi itself refuses a call with wrong arguments.
                self.unreadable += usize::from(ended.is_err() && !result.is_error);
                past.step.actions = ended.unwrap_or_default();
                self.steps.push(past);
            }
            Wanted::Diffs => {
                let id = || tool.call().ok()?.id;
                self.diffs.extend(tool.diff(result).and_then(|diff| Some((id()?, diff))));
            }
            Wanted::Calls | Wanted::Context => {}
        }
    }
}
