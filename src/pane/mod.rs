//! The live pane: `update` turns inputs into state, and `view` turns state into rows.
//!
//! `watch` runs that in a loop in a terminal, and `embed` one step at a time for other programs.

mod accept;
pub mod demo;
mod diff;
mod earlier;
pub mod embed;
mod filter;
pub mod input;
mod lines;
mod loader;
pub mod open;
mod outline;
mod scene;
pub mod state;
mod subject;
mod terminal;
#[cfg(test)]
mod tests;
mod update;
mod view;
pub mod watch;
mod window;

use crate::render::clock::Clock;
use crate::render::row::Row;
use crate::settings::Settings;
use input::{Effect, Input};
use loader::Loader;
use outline::Outline;
use state::{Overlay, State};
use subject::Subject;

pub struct Pane {
    pub state: State,
    loader: Loader,
    outline: Outline,
}

impl Pane {
    /// Shows nothing until [`refresh`](Self::refresh).
    pub fn new(state: State, settings: Settings, clock: Clock) -> Self {
        Pane { state, loader: Loader::new(settings, clock), outline: Outline::default() }
    }

    /// Reads what has changed.
    pub fn refresh(&mut self) {
        self.loader.refresh(&self.state);
        self.state.show(self.loader.scene().audit().map(|audit| audit.id));
    }

    /// An input can ask for another session or view, which the next refresh reads.
    pub fn input(&mut self, input: Input) -> Option<Effect> {
        self.sync();
        let effect = update::update(&mut self.state, &self.outline, &self.loader.scene(), input);
        if let Some(accepting) = self.state.accepting.take_if(|it| it.is_ready) {
            let done = accepting.carry_out(&self.loader.store, &self.loader.settings);
            self.state.message = done.unwrap_or_else(|error| format!("{error:#}"));
        }
        effect
    }

    pub fn rows(&mut self) -> Vec<Row> {
        self.sync();
        view::view(&self.state, &self.outline, &self.loader.scene())
    }

    fn sync(&mut self) {
        self.outline.sync(&self.state, &self.loader.scene());
        self.loader.read_preview(self.previewed().unwrap_or_default());
    }

    /// The serials of the edits whose detail is open.
    fn previewed(&self) -> Option<Vec<u32>> {
        let Some(Overlay::Detail(_)) = self.state.overlay else { return None };
        let scene = self.loader.scene();
        let line = self.outline.lines.get(self.outline.find(self.state.scroll()?.cursor))?;
        let row = Subject::of(*line, self.state.view, &self.outline, &scene)?;
        let Subject::Items(audit, ..) = row else { return None };
        Some(row.edits().iter().map(|&edit| audit.timeline.entry(edit).serial).collect())
    }
}
