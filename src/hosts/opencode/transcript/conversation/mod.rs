//! Reads the messages of one session, in order, as steps.
//!
//! `scan` takes all of the steps. The hook reads the same messages to learn of a compaction, a
//! rewind or a fork, so the two cannot disagree.

mod version_1;
mod version_2;

use foldhash::HashMap;
use jiff::Timestamp;

use super::context::Context;
use super::rows::{Export, Info, Part, may_matter};
use crate::action::{Action, Call, Forked, Intent, Outcome, Step};
use crate::event::{Millis, Source, Stop};
use crate::hosts::opencode::results::{self, Ended};
use crate::hosts::opencode::{HOST, skills, tools};
use crate::hosts::shared::calls::{call_id, only_reads};
use crate::hosts::shared::json::or_default;
use crate::hosts::shared::skills::load;
use crate::hosts::shared::transcript::{PastStep, tokens};
use crate::settings::Settings;
use crate::text::Text;

#[derive(Clone)]
pub struct Session {
    pub id: String,
    pub parent: Option<String>,
    pub directory: String,
    pub title: String,
    pub created: Millis,
    /// The session that it is a fork of. opencode 1 does not keep that.
    pub forked_from: Option<String>,
}

pub struct History {
    /// In time order, without what a fork copied.
    pub steps: Vec<PastStep>,
    /// How many messages and parts were not understood.
    pub damaged: usize,
    /// Steps that load the skills which are in the context at the end.
    pub held: Vec<Step>,
    /// For a fork that has no step of its own yet. Any other has this in its first step.
    pub(super) fork: Option<Action>,
}

impl History {
    /// The fork, if this prompt is the first since. opencode 2 has stored the prompt by now.
    pub fn fork_before(self, prompt: &str) -> Option<Action> {
        let first = self.steps.into_iter().next().map(|past| past.step);
        let first = first.filter(|step| step.turn.as_deref() == Some(prompt));
        let action = first.and_then(|step| step.actions.into_iter().next());
        self.fork.or(action.filter(|action| matches!(action, Action::Forked(_))))
    }
}

pub struct Conversation<'c> {
    /// The session at its start.
    thread: PastStep,
    settings: &'c Settings,
    steps: Vec<PastStep>,
    damaged: usize,
    context: Context,
    /// Whether there are messages that are older than the session, as only a fork has.
    has_copies: bool,
    forked_from: Option<String>,
    /// The commands that go on in the background, each with its step, by their shell's id.
    background: HashMap<String, (Call, PastStep)>,
    /// How many characters of a call's output a compaction keeps.
    kept_of_output: usize,
    compacting: Option<Compacting>,
    /// The time of an automatic compaction, until the message with which opencode goes on.
    resuming: Option<Millis>,
    last_prompt: String,
    /// Whether the latest message asks the agent for nothing: it is the user's own command, or a
    /// compaction that they asked for.
    is_aside: bool,
    /// When the latest response ended the turn, and why.
    stop: Option<(Millis, Stop)>,
    title: Option<Action>,
}

/// A compaction that waits for its summary.
struct Compacting {
    /// Of the message that asked for it.
    id: String,
    /// The first message that stays.
    tail: String,
    is_automatic: bool,
}

impl<'c> Conversation<'c> {
    /// A session that has a parent is a subagent of its `root`.
    pub fn new(session: &Session, root: &str, settings: &'c Settings) -> Self {
        let mut thread = PastStep::new(HOST, root, &session.directory, session.created);
        let mut steps = Vec::new();
        if session.id != root {
            thread.step.agent = Some(session.id.clone());
            let parent = session.parent.as_deref().unwrap_or(root);
            steps.push(thread.clone().with(tools::subagent(&session.title, parent, root)));
        }
        Conversation {
            thread,
            settings,
            steps,
            damaged: 0,
            context: Context::default(),
            has_copies: false,
            forked_from: session.forked_from.clone(),
            background: HashMap::default(),
            kept_of_output: usize::MAX,
            compacting: None,
            resuming: None,
            last_prompt: String::new(),
            is_aside: false,
            stop: None,
            title: tools::title(&session.title).filter(|_| session.id == root),
        }
    }

    pub fn of_export(
        Export { info, messages, .. }: &Export<'_>,
        settings: &'c Settings,
    ) -> History {
        let session = Session {
            id: info.id.to_string(),
            parent: info.parent.present(),
            directory: info
                .location
                .as_ref()
                .map_or(&info.directory, |it| &it.directory)
                .to_string(),
            title: info.title.to_string(),
            created: info.time.created.unwrap_or(0),
            forked_from: info.fork.as_ref().and_then(|fork| fork.session.present()),
        };
        let root = session.parent.as_ref().unwrap_or(&session.id);
        let mut conversation = Conversation::new(&session, root, settings);
        for message in messages {
            if info.location.is_some() {
                conversation.take_version_2(serde_json::from_str(message.get()).ok());
                continue;
            }
            let Ok(Export { info, parts, .. }) = &serde_json::from_str(message.get()) else {
                conversation.damaged += 1;
                continue;
            };
            let parts = parts.iter().map(|part| part.get().as_bytes());
            conversation.take_version_1(info, parts.filter(|part| may_matter(info, part)));
        }
        conversation.finish()
    }

    fn assistant(&mut self, message: &Info<'_>, at: Millis, parts: &[Part<'_>]) {
        self.end_turn();
        let completed = valid(message.time.completed);
        if message.is_summary() {
            let succeeded = message.error.is_none() && !message.finish.is_empty();
            if let Some(Compacting { id, tail, is_automatic }) =
                self.compacting.take_if(|_| succeeded)
            {
                let at = completed.unwrap_or(at);
                self.context.compact(&id, &tail, at);
                self.resuming = is_automatic.then_some(at);
                return;
            }
        }
        self.resuming = None;
        if self.is_aside {
            return;
        }
        for part in parts.iter().filter(|part| &*part.r#type == "tool") {
            self.damaged += usize::from(self.tool(message, part).is_none());
        }
        self.stop = completed.zip(stop(message, parts));
    }

    /// Returns `None` for a part that is not understood.
    fn tool(
        &mut self,
        message: &Info<'_>,
        Part { tool, call, state, .. }: &Part<'_>,
    ) -> Option<()> {
        let completed = match &*state.status {
            "completed" => true,
            "error" if tools::is_shell(tool) => false,
            "pending" | "streaming" | "running" | "error" => return Some(()),
            _ => return None,
        };
        let at = valid(state.time.end.or(message.time.created))?;
        let Ok(mut call) = tools::call(tool, call_id(call, &message.id), state.input) else {
            // Bad arguments are one reason for a call to fail.
            return (!completed).then_some(());
        };
        tools::complete(&mut call, state.metadata, &self.thread.step.cwd);
        let mut past = self.thread.at_time(at);
        past.step.start_dir = Some(past.step.cwd.clone());
        past.step.cwd.extend(tools::workdir(&call, state.input));
        let read = skills::read_by(&call, state.input, &past.step.cwd, self.settings);
        match (&call.intent, &read) {
            (Intent::Skill { name, .. }, _) if name.is_empty() => return None,
            (Intent::Edit(edits), _) if edits.is_empty() => return None,
            (Intent::Shell { command, .. }, _) if only_reads(command, &past.step.cwd) => {
                return Some(());
            }
            (Intent::Skill { name, .. }, _) | (_, Some(Action::Skill { name, .. })) => {
                let text = or_default::<Text>(state.output);
                self.context.load(name, at, text.chars().nth(self.kept_of_output).is_some());
                if let Some((id, pruned)) = call.id.as_ref().zip(valid(state.time.compacted)) {
                    self.context.prune(id, pruned);
                }
                past.tokens = tokens(&text);
            }
            _ => {}
        }
        let duration_ms = valid(state.time.start).and_then(|start| (at - start).try_into().ok());
        let ended =
            Ended { completed, output: state.output, metadata: state.metadata, duration_ms };
        let result = results::of(&call, &ended, &past.step.cwd);
        if let Intent::Shell { command, background: true } = &call.intent {
            let intent = Intent::Shell { command: command.clone(), background: false };
            let running = (Call { intent, ..call.clone() }, past.clone());
            self.background.extend(results::shell_id(state.metadata).map(|id| (id, running)));
        }
        let after = Action::After(call, Outcome::ran(completed));
        past.step.actions = read.into_iter().chain([after]).chain(result).collect();
        self.steps.push(past);
        Some(())
    }

    fn end_turn(&mut self) {
        let stop = self.stop.take();
        self.steps.extend(stop.map(|(at, stop)| self.thread.at_time(at).with_stop(stop)));
    }

    pub fn finish(mut self) -> History {
        self.end_turn();
        let Conversation { thread, mut steps, context, damaged, has_copies, title, .. } = self;
        let compactions = context.compactions();
        steps.extend(compactions.map(|(at, it)| thread.at_time(at).with(Action::Compacted(it))));
        steps.retain(|past| past.at >= thread.at);
        steps.sort_by_key(|past| past.at);
        if let Some(last) = steps.last_mut() {
            last.step.actions.extend(title);
        }
        let held = |at| vec![loading(&thread.step, context.held(at))];
        let from = self.forked_from;
        let mut fork = (has_copies && thread.step.agent.is_none())
            .then(|| Action::Forked(Forked { from, history: held(thread.at - 1) }));
        if let Some(first) = steps.first_mut() {
            first.step.actions.splice(..0, fork.take());
        }
        History { steps, damaged, held: held(Millis::MAX), fork }
    }
}

/// Why the agent stopped after this response; `None` if it went on.
fn stop(response: &Info<'_>, parts: &[Part<'_>]) -> Option<Stop> {
    let of_kind = |kind: &'static str| parts.iter().filter(move |part| &*part.r#type == kind);
    let was_refused =
        |part: &Part<'_>| tools::ENDINGS.iter().any(|words| part.state.error.starts_with(words));
    match &*response.finish {
        _ if response.error.is_some() || of_kind("tool").any(was_refused) => {
            Some(Stop::Interrupted)
        }
        "" | "tool-calls" | "unknown" => None,
        // Some providers say `stop` after calls too.
        _ if of_kind("tool").next().is_some() => None,
        "stop" => Some(Stop::after(of_kind("text").next_back().map_or("", |part| &part.text))),
        _ => Some(Stop::Interrupted),
    }
}

fn loading(start: &Step, skills: Vec<String>) -> Step {
    let loaded = |name| load(name, Source::Tool, None);
    Step { actions: skills.into_iter().map(loaded).collect(), ..start.clone() }
}

fn valid(time: Option<Millis>) -> Option<Millis> {
    time.filter(|&time| Timestamp::from_millisecond(time).is_ok())
}
