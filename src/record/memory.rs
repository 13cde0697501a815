//! Turns steps into events, remembering what later steps need. Hooks and backfills both use it.

use std::path::Path;

use super::place::{self, Places};
use crate::action::{Action, Call, FileEdit, Intent, Step};
use crate::event::{Edit, Event, Handoff, Millis, Note, Place, Skill, Source, What};
use crate::hosts;
use crate::mask::masked;
use crate::project::resolve;
use crate::rules::Holdings;
use crate::settings::Settings;
use crate::store::state::{PendingSkill, State, Turn};
use crate::text::Text;

/// In characters.
pub(super) const LONGEST_TRIGGER: usize = 300;
const LONGEST_ARGS: usize = 8000;
const LONGEST_NAME: usize = 1000;
/// The state holds the skills of this many agents. The log has those of older ones.
const MOST_AGENTS: usize = 32;

/// A step, with all that its events are made from.
pub struct Recorder<'r> {
    pub step: &'r Step,
    pub settings: &'r Settings,
    pub state: &'r mut State,
    pub places: &'r mut Places,
}

impl Recorder<'_> {
    /// Updates the state, and returns the events of a step that happened `at` that time.
    pub fn take_step(&mut self, at: Millis) -> Vec<Event<'static>> {
        let (step, mut events) = (self.step, Vec::new());
        if self.state.cwd.is_empty() {
            let dir = step.start_dir.as_ref().unwrap_or(&step.cwd);
            self.state.cwd = self.places.of_dir(dir).dir.to_string_lossy().into_owned();
        }
        if self.state.repo.is_empty() {
            let home = self.places.of_dir(Path::new(&self.state.cwd));
            self.state.repo = home.repo.to_string_lossy().into_owned();
        }
        self.state.host.get_or_insert(step.host);
        if self.state.turn.id.is_empty() {
            self.state.turn.id = step.turn.clone().unwrap_or_default();
        }
        for action in &step.actions {
            let known = events.len();
            self.take(action, at, &mut events);
            for event in &mut events[known..] {
                event.at = at;
                self.holdings().take(
                    &event.what.map(&mut |text| &**text),
                    &event.agent,
                    &event.turn,
                );
            }
        }
        events
    }

    pub(super) fn holdings(&mut self) -> &mut Holdings {
        self.state.holdings.get_or_insert_default()
    }

    fn take(&mut self, action: &Action, at: Millis, events: &mut Vec<Event<'static>>) {
        let agent = &self.step.agent;
        match action {
            Action::SessionStart | Action::OpenCallsRefused => {}
            Action::SessionEnd => {
                self.state.pending.clear();
                self.state.forked.clear();
                self.state.agents.clear();
            }
            Action::Prompt { .. } if agent.is_some() => {}
            Action::Prompt { text } => {
                self.start_turn(text, at);
                events.push(self.event(What::Prompt));
            }
            Action::Skill { name, args, source, id } => {
                let again = *source == Source::Read && self.invoked_in_turn(name, agent.as_deref());
                if !again {
                    let args = self.stored_args(args, *source == Source::Prompt);
                    let (id, agent, name) = (id.clone(), agent.clone(), name.clone());
                    events.extend(self.skill(PendingSkill { id, agent, name, args }, *source));
                }
            }
            Action::Before(call) => self.before(call),
            Action::After(call, outcome) => self.after(call, outcome.is_ok(), events),
            Action::AgentStart(started) => {
                // An agent that we know of was launched by a call for that; another is a fork.
                let is_new = self.adopt(agent.as_deref(), started.parent.as_deref());
                events.extend(self.subagent(started));
                if is_new && let Some(forked) = self.state.pending.pop() {
                    events.extend(self.forked(forked));
                }
            }
            Action::AgentStop => {
                events.push(self.event(What::Stop));
                self.drop_pending();
                self.state.agents.retain(|id, _| Some(id) != agent.as_ref());
            }
            Action::TurnEnd => {
                self.drop_pending();
                events.extend(agent.is_none().then(|| self.event(What::Stop)));
            }
            Action::Compacted(compacted) => events.push(self.compaction(compacted)),
            Action::Rewound(rewound) => events.push(self.rewind(rewound)),
            Action::Forked(forked) => events.push(self.fork(forked)),
        }
    }

    fn start_turn(&mut self, prompt: &str, at: Millis) {
        let trigger =
            if self.settings.prompts { masked(prompt, LONGEST_TRIGGER) } else { "".into() };
        let id = self.step.turn.clone().unwrap_or_default();
        self.state.turn = Turn { id, trigger, at, logged: false };
        self.drop_pending();
        let State { holdings, agents, .. } = &mut *self.state;
        holdings
            .get_or_insert_default()
            .forget_agents(MOST_AGENTS, |agent| agents.contains_key(agent));
    }

    fn before(&mut self, call: &Call) {
        // An agent's calls run in turn, so a skill call that is still pending was refused.
        self.drop_pending();
        match &call.intent {
            Intent::Skill { name, args } => {
                let pending = self.called(call, name, args);
                self.state.pending.push(pending);
            }
            Intent::Agent { .. } => self.state.pending.clear(),
            _ => {}
        }
    }

    fn after(&mut self, call: &Call, ok: bool, events: &mut Vec<Event<'static>>) {
        match &call.intent {
            Intent::Skill { name, args } => {
                self.drop_pending();
                let forked = self.state.forked.iter().position(|id| Some(id) == call.id.as_ref());
                if let Some(forked) = forked {
                    self.state.forked.remove(forked);
                } else if ok {
                    let called = self.called(call, name, args);
                    events.extend(self.skill(called, Source::Tool));
                }
            }
            Intent::Edit(edits) if ok => events.extend(edits.iter().map(|e| self.edit(call, e))),
            Intent::Agent { launched } => {
                self.adopt(launched.as_deref(), self.step.agent.as_deref());
            }
            _ => {}
        }
    }

    /// Ties a subagent to its parent's turn, and returns whether it is new.
    fn adopt(&mut self, agent: Option<&str>, parent: Option<&str>) -> bool {
        let turn = self.state.turn_of(parent).clone();
        let new = agent.filter(|agent| !self.state.agents.contains_key(*agent));
        self.state.agents.extend(new.map(|agent| (agent.to_owned(), turn)));
        new.is_some()
    }

    fn drop_pending(&mut self) {
        self.state.pending.retain(|pending| pending.agent != self.step.agent);
    }

    fn forked(&mut self, mut call: PendingSkill) -> Option<Event<'static>> {
        self.state.forked.extend(call.id.clone());
        // The skill's text goes to the fork, and not to the agent that called it.
        call.agent.clone_from(&self.step.agent);
        self.skill(call, Source::Tool)
    }

    fn called(&self, call: &Call, name: &str, args: &str) -> PendingSkill {
        // Calling the skill that the user just typed, the model repeats what they typed.
        let args = self.stored_args(args, self.invoked_in_turn(name, None));
        PendingSkill {
            id: call.id.clone(),
            agent: self.step.agent.clone(),
            name: name.into(),
            args,
        }
    }

    fn stored_args(&self, args: &str, typed: bool) -> String {
        if typed && !self.settings.prompts { String::new() } else { masked(args, LONGEST_ARGS) }
    }

    fn invoked_in_turn(&self, name: &str, agent: Option<&str>) -> bool {
        let turn = &self.state.turn_of(agent).id;
        self.state.holdings.iter().any(|held| held.invoked_in(turn, agent.unwrap_or(""), name))
    }

    fn skill(&mut self, call: PendingSkill, source: Source) -> Option<Event<'static>> {
        let name: String = call.name.chars().take(LONGEST_NAME).collect();
        if name.is_empty() || is_own_command(&name) {
            return None;
        }
        self.state.unlogged_trigger(call.agent.as_deref());
        let Turn { id: turn, trigger, .. } = self.state.turn_of(call.agent.as_deref()).clone();
        let agent = call.agent.unwrap_or_default();
        let branch = self.places.of_dir(&self.step.cwd).branch();
        let skill = Skill { name: name.into(), args: call.args.into(), source, tokens: None };
        Some(Event {
            id: call.id.into(),
            agent: agent.into(),
            turn: turn.into(),
            trigger: trigger.into(),
            branch: branch.into(),
            ..self.event(What::Skill(skill))
        })
    }

    /// The event for one file that `call` changed.
    pub fn edit(&mut self, call: &Call, edit: &FileEdit) -> Event<'static> {
        // In a turn without a skill, the first edit tells what was asked.
        let trigger = self.state.unlogged_trigger(self.step.agent.as_deref()).into();
        Event { trigger, ..self.intended_edit(call, edit) }
    }

    /// The event that an edit would give. Nothing is remembered of it.
    pub fn intended_edit(&mut self, call: &Call, edit: &FileEdit) -> Event<'static> {
        let (host, settings) = (self.step.host, self.settings);
        let FileEdit { change, added, removed, line, .. } = *edit;
        self.about(call, Some(&edit.path), |place| {
            let path = Path::new(&*place.path);
            let link =
                if path.is_symlink() { resolve(path).as_path().into() } else { Text::default() };
            let tool = call.tool.clone().into();
            let scratch = hosts::is_scratch(host, path, settings);
            What::Edit(Edit {
                tool,
                place,
                link,
                change,
                added,
                removed,
                line,
                scratch,
                ..Edit::default()
            })
        })
    }

    /// The event for a call that was refused, and the file that it was about, if any.
    pub fn denied(&mut self, call: &Call, file: Option<&Path>, reason: &str) -> Event<'static> {
        self.about(call, file, |place| What::Denied(note(call, place, reason)))
    }

    /// The event for a call whose changes may have been missed.
    pub fn untracked(&mut self, call: &Call, reason: &str) -> Event<'static> {
        self.about(call, None, |place| What::Untracked(note(call, place, reason)))
    }

    /// The event for the start or the end of a hand-off.
    pub fn handoff(&mut self, call: &Call, handoff: Handoff<Text<'static>>) -> Event<'static> {
        let reason = masked(&handoff.reason, LONGEST_TRIGGER).into();
        self.about(call, None, |place| {
            What::Handoff(Box::new(Handoff { place, reason, ..handoff }))
        })
    }

    /// An event of `call`, at the place of `file` or else of the step's directory.
    fn about(
        &mut self,
        call: &Call,
        file: Option<&Path>,
        what: impl FnOnce(Place<Text<'static>>) -> What<Text<'static>>,
    ) -> Event<'static> {
        let (path, folder) = match file {
            Some(file) => self.places.of_file(&self.step.cwd.join(file)),
            None => (Default::default(), self.places.of_dir(&self.step.cwd)),
        };
        let place::Place { project, repo, .. } = &*folder;
        let unless_cwd = |dir: &Path| {
            let differs = dir != Path::new(&self.state.cwd) && project.is_repository();
            if differs { dir.into() } else { Text::default() }
        };
        let (worktree, repo) = (unless_cwd(&project.root), unless_cwd(repo));
        let event = self.event(what(Place { path: path.as_path().into(), worktree, repo }));
        Event { id: call.id.clone().into(), branch: folder.branch().into(), ..event }
    }

    pub(super) fn event(&self, what: What<Text<'static>>) -> Event<'static> {
        Event {
            cwd: self.state.cwd.clone().into(),
            host: self.step.host.name().into(),
            agent: self.step.agent.clone().into(),
            turn: self.state.turn_of(self.step.agent.as_deref()).id.clone().into(),
            ..Event::new(what)
        }
    }
}

fn note(call: &Call, place: Place<Text<'static>>, reason: &str) -> Note<Text<'static>> {
    Note { tool: call.tool.clone().into(), place, reason: masked(reason, LONGEST_TRIGGER).into() }
}

/// Our viewing and control commands open no run. `/opencode` is work, and does.
pub fn is_own_command(name: &str) -> bool {
    match name.strip_prefix("skill-audit:") {
        Some(command) => command != "opencode",
        None => matches!(name, "skill-audit" | "skill-audit-pane" | "skill-trace"),
    }
}
