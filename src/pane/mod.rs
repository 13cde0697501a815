//! The live pane: `update` turns inputs into state, and `view` turns state into rows.
//!
//! `watch` runs that in a loop in a terminal, and `embed` one step at a time for other programs.

mod accept;
mod board;
pub mod demo;
mod diff;
mod earlier;
pub mod embed;
mod filter;
pub mod input;
mod lines;
mod loader;
mod locator;
pub mod open;
mod outline;
mod scene;
mod sessions;
pub mod state;
mod subject;
mod summary;
mod terminal;
#[cfg(test)]
mod tests;
mod update;
mod view;
pub mod wait;
pub mod watch;
mod window;

use crate::event::{SessionId, now};
use crate::mux::{self, Sight};
use crate::render::clock::Clock;
use crate::render::row::Row;
use crate::settings::Settings;
use input::{Effect, Input};
use loader::Loader;
use outline::{Outline, Outlines};
use scene::Scene;
use state::{Overlay, State};
use subject::Subject;

pub struct Pane {
    pub state: State,
    loader: Loader,
    outlines: Outlines,
}

impl Pane {
    /// Shows nothing until [`refresh`](Self::refresh).
    pub fn new(state: State, settings: Settings, clock: Clock) -> Self {
        Pane { state, loader: Loader::new(settings, clock), outlines: Outlines::default() }
    }

    /// Reads what has changed.
    pub fn refresh(&mut self) {
        self.loader.refresh(&self.state);
        self.state.show(self.loader.scene().audit().map(|audit| audit.id));
    }

    /// An input can ask for another session or view, which the next refresh reads. The effects
    /// that the pane can carry out by itself are not returned.
    pub fn input(&mut self, input: Input) -> Option<Effect> {
        self.read_preview();
        let scene = self.loader.scene();
        let outline = self.outlines.sync(&self.state, &scene);
        let effect = update::update(&mut self.state, outline, &scene, input);
        if let Some(accepting) = self.state.accepting.take_if(|it| it.is_ready) {
            let done = accepting.carry_out(&self.loader.store, &self.loader.settings);
            self.state.message = done.unwrap_or_else(|error| format!("{error:#}"));
        }
        match effect? {
            Effect::GoTo(session) => self.go_to(session),
            Effect::Show(session) => self.show(session),
            effect => return Some(effect),
        }
        None
    }

    fn go_to(&mut self, session: SessionId) {
        let listed = self.loader.sessions.listed.iter().find(|it| it.summary.id == session);
        let pane = listed.and_then(|it| it.pane.as_ref());
        match pane.map_or(Ok(false), |pane| mux::go_to(pane, &self.loader.settings)) {
            Ok(true) => {
                self.loader.store.mark_looked(&session, now());
                self.state.board.is_open &= self.state.board.is_home;
                self.state.board.selected = None;
            }
            Ok(false) => self.show(session),
            Err(error) => self.state.message = format!("{error:#}"),
        }
    }

    fn show(&mut self, session: SessionId) {
        self.loader.store.mark_looked(&session, now());
        self.state.pin_from_board(session);
    }

    /// Notes that the user has seen the finished sessions whose pane has the focus. Call this only
    /// while the state's locations are up to date.
    fn mark_focused(&mut self) {
        let focused = || self.state.locations.iter().filter(|it| it.sight == Sight::Focused);
        for listed in self.loader.sessions.listed.iter_mut().filter(|it| it.is_new) {
            if listed.pane.as_ref().is_some_and(|pane| focused().any(|it| it.pane.is(pane))) {
                self.loader.store.mark_looked(&listed.summary.id, now());
                listed.is_new = false;
            }
        }
    }

    fn previewed(&mut self) -> Vec<u32> {
        let scene = self.loader.scene();
        previewed(&self.state, self.outlines.sync(&self.state, &scene), &scene).unwrap_or_default()
    }

    fn read_preview(&mut self) {
        let previewed = self.previewed();
        self.loader.read_preview(previewed);
    }

    pub fn rows(&mut self) -> Vec<Row> {
        self.read_preview();
        self.rows_at_once()
    }

    /// The rows without a diff that has not been read yet, because that takes reading the log again.
    fn rows_at_once(&mut self) -> Vec<Row> {
        let previewed = self.previewed();
        if !self.loader.has_preview(&previewed) {
            self.loader.read_preview(Vec::new());
        }
        let scene = self.loader.scene();
        view::view(&self.state, self.outlines.sync(&self.state, &scene), &scene)
    }
}

/// The serials of the edits whose detail is open.
fn previewed(state: &State, outline: &Outline, scene: &Scene<'_>) -> Option<Vec<u32>> {
    let Some(Overlay::Detail(_)) = state.overlay else { return None };
    let line = outline.lines.get(outline.find(state.scroll()?.cursor))?;
    let row = Subject::of(*line, state.view, outline, scene)?;
    let Subject::Items(audit, ..) = row else { return None };
    Some(row.edits().iter().map(|&edit| audit.timeline.entry(edit).serial).collect())
}
