//! Asks the multiplexers which window each session is in, on a thread, so that no paint waits.

use std::sync::mpsc::{self, Sender};
use std::thread;

use super::scene::Listed;
use crate::mux::{self, Location};
use crate::settings::Settings;
use crate::status::Status;
use crate::store::focus::TerminalPane;

pub struct Locator {
    ask: Sender<Vec<TerminalPane>>,
    /// The panes that were last asked about, each with its session's state then.
    asked: Vec<(TerminalPane, Status)>,
}

impl Locator {
    /// `report` is called from another thread.
    pub fn new(settings: Settings, report: impl Fn(Vec<Location>) + Send + 'static) -> Self {
        let (ask, questions) = mpsc::channel::<Vec<TerminalPane>>();
        thread::spawn(move || {
            for first in &questions {
                let found = mux::locate(&questions.try_iter().last().unwrap_or(first), &settings);
                if !found.is_empty() {
                    report(found);
                }
            }
        });
        Locator { ask, asked: Vec::new() }
    }

    /// Asks if a state has changed among the sessions whose window is on screen, or that the user
    /// has yet to look at.
    pub fn update(&mut self, sessions: &[Listed], is_on_board: bool) {
        let wanted = sessions.iter().filter(|it| is_on_board || it.is_new || it.needs_the_user());
        let wanted: Vec<_> = wanted.filter_map(|it| Some((it.pane.clone()?, it.status))).collect();
        if wanted != self.asked && !wanted.is_empty() {
            // The thread lives as long as the sender.
            let _ = self.ask.send(wanted.iter().map(|(pane, _)| pane.clone()).collect());
        }
        self.asked = wanted;
    }

    /// Makes the next [`update`](Self::update) ask.
    pub fn ask_again(&mut self) {
        self.asked.clear();
    }
}
