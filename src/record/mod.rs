//! Turns what an agent did into events, and appends them to its session's log.

pub mod alert;
pub mod commands;
mod context;
mod enforced;
pub mod gate;
pub mod memory;
pub mod place;
mod presence;
pub mod reload;
pub mod shell;
pub mod status;
mod step_gate;
mod trail;

use std::time::Duration;

use anyhow::Result;

use crate::action::Step;
use crate::event::{Event, What, now};
use crate::hosts;
use crate::review::Review;
use crate::settings::Settings;
use crate::store::rulebook::Rulebook;
use crate::store::state::{LockedState, State};
use crate::store::{Stamp, Store};
use memory::Recorder;
use place::Places;

/// One live step on its way through the hook.
pub struct Recording<'r> {
    pub step: &'r Step,
    pub settings: &'r Settings,
    pub store: Store,
    /// The session's state, with this step taken in.
    pub state: State,
    pub places: Places,
    /// What went wrong so far. No failure stops the rest of the work.
    pub failures: Vec<anyhow::Error>,
    /// Something that the user must be told.
    pub notice: Option<String>,
}

impl<'r> Recording<'r> {
    /// Takes the step into the session's state, and appends its events. Before those come the
    /// events that the host sent no hook for, such as a rewind.
    pub fn begin(step: &'r mut Step, settings: &'r Settings) -> Self {
        let store = Store::new(&settings.dir);
        let mut locked = store.lock_state(&step.session);
        while hosts::is_behind(step, &locked.state.host_notes, settings) {
            // The session's other hooks must not wait too.
            drop(locked);
            std::thread::sleep(Duration::from_millis(10));
            locked = store.lock_state(&step.session);
        }
        let mut state = std::mem::take(&mut locked.state);
        let read_log = || Review::open(&store, step.session.clone(), settings).holdings();
        state.holdings.get_or_insert_with(read_log);
        let mut earlier = hosts::unreported(step, &mut state.host_notes, settings);
        let rulebook = || Rulebook::new(state.enforced.clone(), Some(store.clone()));
        commands::decide(earlier.iter_mut().chain([&mut *step]), &state.cwd, rulebook);

        let (step, places, failures) = (&*step, Places::live(), Vec::new());
        let mut recording =
            Recording { step, settings, store, state, places, failures, notice: None };
        let arrived = recording.note_presence();
        let Recording { state, places, .. } = &mut recording;
        let mut events = Vec::new();
        for step in &earlier {
            let mut recorder = Recorder { step, settings, state, places };
            events.extend(recorder.take_step(now()));
            events.extend(recorder.take_commands(now()));
        }
        events.extend(recording.recorder().take_step(now()));
        status::take(&mut recording.state, step, now());
        recording.write(events);
        locked.state = std::mem::take(&mut recording.state);
        recording.save(locked);
        recording.announce(arrived);
        recording
    }

    /// The rules files of this session, none of which has been read yet.
    pub fn rulebook(&self) -> Rulebook {
        Rulebook::new(self.state.enforced.clone(), Some(self.store.clone()))
    }

    /// Builds further events of this step.
    pub fn recorder(&mut self) -> Recorder<'_> {
        let Recording { step, settings, state, places, .. } = self;
        Recorder { step, settings, state, places }
    }

    /// Appends to the session's log, and edits also to their repository's trail.
    pub fn append(&mut self, mut events: Vec<Event<'static>>) {
        let mut flags = enforced::changes(self, &events);
        events.append(&mut flags);
        self.write(events);
    }

    fn write(&mut self, mut events: Vec<Event<'static>>) {
        if events.is_empty()
            || (self.store.log(&self.step.session).is_none() && !self.start_log(&events))
        {
            return;
        }
        let appended = self.store.append(&self.step.session, &mut events, Stamp::Now);
        self.note(appended);
        let trailed = trail::extend(&events, self.settings);
        self.note(trailed);
    }

    /// Returns whether the events are worth a log. If so, it starts with the prompt that led to them.
    fn start_log(&mut self, events: &[Event<'static>]) -> bool {
        let Some(first) = events.iter().find(|event| event.what.starts_log()) else { return false };
        let at = self.state.turn.at;
        if at > 0 && *first.turn == self.state.turn.id && !matches!(events[0].what, What::Prompt) {
            let prompt = Event {
                at,
                agent: Default::default(),
                turn: first.turn.clone(),
                ..self.recorder().event(What::Prompt)
            };
            let appended = self.store.append(&self.step.session, &mut vec![prompt], Stamp::Keep);
            self.note(appended);
        }
        true
    }

    /// Changes the saved state, which other hooks may have changed meanwhile.
    pub fn update_state(&mut self, change: impl FnOnce(&mut State)) {
        let mut locked = self.store.lock_state(&self.step.session);
        change(&mut locked.state);
        self.save(locked);
    }

    fn save(&mut self, locked: LockedState) {
        let saved;
        (self.state, saved) = locked.save();
        self.note(saved);
    }

    /// Keeps a failure for the hook to file.
    pub fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|failure| self.failures.push(failure)).ok()
    }
}
