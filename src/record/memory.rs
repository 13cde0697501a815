//! Turns steps into events, remembering what later steps need. Hooks and backfills both use it.

use std::io::Read;
use std::path::Path;

use super::place::{self, Places};
use crate::action::{Action, Call, FileEdit, Intent, Step};
use crate::event::{Change, Edit, Event, Handoff, Millis, Note, Place, Skill, Source, Stop, What};
use crate::hosts;
use crate::mask::masked;
use crate::project::resolve;
use crate::rules::Holdings;
use crate::settings::Settings;
use crate::store::files::open_to_read;
use crate::store::state::{State, Turn};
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
            self.state.cwd =
                self.places.of_dir(step.started_in()).dir.to_string_lossy().into_owned();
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
            Action::SessionStart | Action::Before(_) | Action::OpenCallsRefused => {}
            Action::SessionEnd => {
                self.state.agents.clear();
                self.state.ended_in = self.step.process.pid;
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
                    events.extend(self.skill(id.clone(), name, args, *source));
                }
            }
            Action::After(call, outcome) => self.after(call, outcome.is_ok(), events),
            Action::AgentStart(started) => {
                self.adopt(agent.as_deref(), started.parent.as_deref());
                events.extend(self.subagent(started));
            }
            Action::AgentStop(stop) => {
                events.push(self.event(What::Stop(self.stop(*stop))));
                self.state.agents.retain(|id, _| Some(id) != agent.as_ref());
            }
            Action::TurnEnd(stop) => {
                events.extend(agent.is_none().then(|| self.event(What::Stop(self.stop(*stop)))))
            }
            Action::Compacted(compacted) => events.push(self.compaction(compacted)),
            Action::Rewound(rewound) => events.push(self.rewind(rewound)),
            Action::Answered(id) => {
                events.push(Event { id: id.clone().into(), ..self.event(What::Answer) })
            }
            Action::Titled(title) if self.settings.prompts && agent.is_none() => {
                let title = self.event(What::Title(masked(title, LONGEST_TRIGGER).into()));
                // Hosts repeat a title. With one id for the whole session, it is logged once.
                events.push(Event {
                    id: format!("title of session {}", self.step.session).into(),
                    ..title
                });
            }
            Action::Viewed(id, files) => {
                events.extend(files.iter().filter_map(|file| self.read(id.clone(), file)))
            }
            // Commands are recorded after the changes that they made.
            Action::Titled(_) | Action::Finished(_) | Action::Ran(_) | Action::Signal(_) => {}
            Action::Forked(forked) => events.push(self.fork(forked)),
        }
    }

    /// An agent is not done while a subagent that it started in this turn is still at work.
    pub(super) fn stop(&self, stop: Stop) -> Stop {
        let is_waiting = self.step.agent.is_none() && self.state.has_subagents();
        if stop == Stop::Done && is_waiting { Stop::Waiting } else { stop }
    }

    fn start_turn(&mut self, prompt: &str, at: Millis) {
        let trigger =
            if self.settings.prompts { masked(prompt, LONGEST_TRIGGER) } else { "".into() };
        let id = self.step.turn.clone().unwrap_or_default();
        self.state.turn = Turn { id, trigger, at, logged: false };
        self.state.sent_back.clear();
        let State { holdings, agents, .. } = &mut *self.state;
        holdings
            .get_or_insert_default()
            .forget_agents(MOST_AGENTS, |agent| agents.contains_key(agent));
    }

    fn after(&mut self, call: &Call, ok: bool, events: &mut Vec<Event<'static>>) {
        match &call.intent {
            Intent::Skill { name, args } if ok => {
                // Calling the skill that the user just typed, the model repeats what they typed.
                let args = self.stored_args(args, self.invoked_in_turn(name, None));
                events.extend(self.skill(call.id.clone(), name, args, Source::Tool));
            }
            Intent::Edit(edits) if ok => events.extend(edits.iter().map(|e| self.edit(call, e))),
            Intent::Agent { launched } => {
                self.adopt(launched.as_deref(), self.step.agent.as_deref())
            }
            _ => {}
        }
    }

    /// Ties a new subagent to its parent's turn.
    fn adopt(&mut self, agent: Option<&str>, parent: Option<&str>) {
        let turn = self.state.turn_of(parent).clone();
        let new = agent.filter(|agent| !self.state.agents.contains_key(*agent));
        self.state.agents.extend(new.map(|agent| (agent.to_owned(), turn)));
    }

    fn stored_args(&self, args: &str, typed: bool) -> String {
        if typed && !self.settings.prompts { String::new() } else { masked(args, LONGEST_ARGS) }
    }

    fn invoked_in_turn(&self, name: &str, agent: Option<&str>) -> bool {
        let turn = &self.state.turn_of(agent).id;
        self.state.holdings.iter().any(|held| held.invoked_in(turn, agent.unwrap_or(""), name))
    }

    fn skill(
        &mut self,
        id: Option<String>,
        name: &str,
        args: String,
        source: Source,
    ) -> Option<Event<'static>> {
        let name: String = name.chars().take(LONGEST_NAME).collect();
        if name.is_empty() || is_own_command(&name) {
            return None;
        }
        let Step { agent, host, cwd, .. } = self.step;
        self.state.unlogged_trigger(agent.as_deref());
        let trigger = self.state.turn_of(agent.as_deref()).trigger.clone().into();
        let branch = self.places.of_dir(cwd).branch().into();
        let loaded = self.places.loaded(*host, &name, Path::new(&self.state.cwd), self.settings);
        let [name, alias] = loaded.names.unwrap_or([name, String::new()]).map(Text::from);
        let (version, tokens) =
            loaded.text.map(|text| (text.version, text.tokens)).unwrap_or_default();
        let skill =
            Skill { name, alias, args: args.into(), source, tokens, version: version.into() };
        Some(Event { id: id.into(), trigger, branch, ..self.event(What::Skill(skill)) })
    }

    /// The event for one file that `call` changed.
    pub fn edit(&mut self, call: &Call, edit: &FileEdit) -> Event<'static> {
        // In a turn without a skill, the first edit tells what was asked.
        let trigger = self.state.unlogged_trigger(self.step.agent.as_deref()).into();
        let mut event = Event { trigger, ..self.intended_edit(call, edit) };
        if let What::Edit(made) = &mut event.what
            && !made.scratch
            && !edit.lines.is_empty()
            // Without fingerprints, the edit is found in a commit by its path and time.
            && let Some(key) = self.places.key(self.settings)
        {
            // A scan finds the file as it is today, which says nothing about the edit.
            let had_lines = self.places.is_live() && edit.change != Some(Change::Create);
            let file = had_lines.then(|| start_of(Path::new(&*made.place.path))).flatten();
            made.fingerprints = key.write(&edit.lines, &file.unwrap_or_default()).into();
        }
        event
    }

    /// The event that an edit would give. Nothing is remembered of it.
    pub fn intended_edit(&mut self, call: &Call, edit: &FileEdit) -> Event<'static> {
        let (host, settings) = (self.step.host, self.settings);
        let FileEdit { change, added, removed, line, adds_test, .. } = *edit;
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
                adds_test,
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
        self.in_folder(call.id.clone(), path.as_path().into(), &folder, what)
    }

    /// An event of the call with this id, about `path` if that is not empty.
    pub(super) fn in_folder(
        &self,
        id: Option<String>,
        path: Text<'static>,
        folder: &place::Place,
        what: impl FnOnce(Place<Text<'static>>) -> What<Text<'static>>,
    ) -> Event<'static> {
        let place::Place { project, repo, .. } = folder;
        let unless_cwd = |dir: &Path| {
            let differs = dir != Path::new(&self.state.cwd) && project.is_repository();
            if differs { dir.into() } else { Text::default() }
        };
        let (worktree, repo) = (unless_cwd(&project.root), unless_cwd(repo));
        let event = self.event(what(Place { path, worktree, repo }));
        Event { id: id.into(), branch: folder.branch().into(), ..event }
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

/// As much of a file as the hook has time to search.
fn start_of(path: &Path) -> Option<Vec<u8>> {
    let (mut file, metadata) = open_to_read(path).ok()?;
    let mut bytes = vec![0; metadata.len().min(64 * 1024) as usize];
    file.read_exact(&mut bytes).ok().map(|()| bytes)
}

fn note(call: &Call, place: Place<Text<'static>>, reason: &str) -> Note<Text<'static>> {
    Note { tool: call.tool.clone().into(), place, reason: masked(reason, LONGEST_TRIGGER).into() }
}

/// Our viewing and control commands open no run. `/opencode` is work, and does.
pub fn is_own_command(name: &str) -> bool {
    match name.strip_prefix("skill-audit:") {
        Some(command) => command != "opencode",
        None => matches!(name, "skill-audit" | "skill-audit-pane" | "skill-trace" | "skill-steps"),
    }
}
