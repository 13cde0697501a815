//! The live pane: `update` turns inputs into state, and `view` turns state into rows.
//!
//! `watch` runs that in a loop in a terminal, and `embed` one step at a time for other programs.

pub mod demo;
pub mod embed;
mod feed;
pub mod input;
pub mod open;
mod outline;
mod scene;
pub mod state;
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
use feed::Feed;
use input::{Effect, Input};
use outline::Outline;
use state::State;

pub struct Pane {
    pub state: State,
    feed: Feed,
    outline: Outline,
}

impl Pane {
    /// Shows nothing until [`refresh`](Self::refresh).
    pub fn new(state: State, settings: Settings, clock: Clock) -> Self {
        Pane { state, feed: Feed::new(settings, clock), outline: Outline::default() }
    }

    /// Reads what has changed.
    pub fn refresh(&mut self) {
        self.feed.refresh(&self.state);
        self.state.show(self.feed.scene().audit().map(|audit| audit.id));
    }

    /// An input can ask for another session or view, which the next refresh reads.
    pub fn input(&mut self, input: Input) -> Option<Effect> {
        let scene = self.feed.scene();
        self.outline.sync(&self.state, &scene);
        update::update(&mut self.state, &self.outline, &scene, input)
    }

    pub fn rows(&mut self) -> Vec<Row> {
        let scene = self.feed.scene();
        self.outline.sync(&self.state, &scene);
        view::view(&self.state, &self.outline, &scene)
    }
}
