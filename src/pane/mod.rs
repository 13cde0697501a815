//! The live pane: `update` turns inputs into state, and `view` turns state into rows.
//!
//! `watch` runs that in a loop in a terminal, and `embed` one step at a time for other programs.

mod accept;
pub mod demo;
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
use state::State;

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
        let scene = self.loader.scene();
        self.outline.sync(&self.state, &scene);
        let effect = update::update(&mut self.state, &self.outline, &scene, input);
        if let Some(accepting) = self.state.accepting.take_if(|it| it.is_ready) {
            let done = accepting.carry_out(&self.loader.store, &self.loader.settings);
            self.state.message = done.unwrap_or_else(|error| format!("{error:#}"));
        }
        effect
    }

    pub fn rows(&mut self) -> Vec<Row> {
        let scene = self.loader.scene();
        self.outline.sync(&self.state, &scene);
        view::view(&self.state, &self.outline, &scene)
    }
}
