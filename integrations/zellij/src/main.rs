//! The skill-audit side pane as a zellij plugin: it draws what `skill-audit frame` returns.

mod folder;
mod input;
mod paint;
mod program;
mod tab;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use zellij_tile::prelude::*;

use folder::Folder;
use paint::{Row, Theme};
use program::{Effect, Frame, Program, Purpose};
use tab::Tab;

/// How long after a failure the program is tried again, in seconds.
const RETRY: f64 = 1.0;
/// How long it shows that a floating pane did not open.
const TIME_TO_READ: f64 = 5.0;
/// How long the plugin pauses before it asks for permissions. zellij starts a plugin before it adds
/// the pane, and shows no request that comes earlier than the pane. The plugin needs the
/// permissions to see its pane, so it cannot wait for the pane itself.
const TIME_TO_ADD_PANE: Duration = Duration::from_millis(30);

const REFUSED: &str = "Permission refused. This pane needs to run skill-audit, and to see which \
    pane has the focus. Press q, then open it again and answer y.";

#[derive(Default)]
struct Plugin {
    program: Program,
    folder: Folder,
    tab: Tab,
    theme: Theme,
    session: String,
    /// Where zellij launched the plugin: what it follows in a tab with no terminal.
    dir: String,
    granted: bool,
    /// Columns and rows.
    size: (usize, usize),
    rows: Vec<Row>,
    /// Covers the rows until a frame succeeds.
    problem: Option<String>,
    state: String,
    /// The inputs for the next frame.
    queue: Vec<Value>,
    /// The focus and the locations of the terminals that a frame was last given.
    focus: Value,
    locations: Value,
    /// Whether the rows may be out of date.
    stale: bool,
    frame_in_flight: bool,
    /// The cursor and the file of the pending wait.
    waiting: Option<(String, String)>,
    retry_is_set: bool,
}

register_plugin!(Plugin);

impl ZellijPlugin for Plugin {
    fn load(&mut self, configuration: BTreeMap<String, String>) {
        let ids = get_plugin_ids();
        self.program = Program::new(&configuration);
        self.folder = Folder::new(&ids);
        self.folder.publish(false, &self.tab);
        self.tab = Tab::new(ids.plugin_id, configuration.get("beside"));
        self.theme.colour = !configuration.contains_key("NO_COLOR");
        self.dir = ids.initial_cwd.to_string_lossy().into_owned();
        subscribe(&[
            EventType::BeforeClose,
            EventType::Key,
            EventType::ListClients,
            EventType::ModeUpdate,
            EventType::Mouse,
            EventType::PaneClosed,
            EventType::PaneUpdate,
            EventType::PermissionRequestResult,
            EventType::RunCommandResult,
            EventType::TabUpdate,
            EventType::Timer,
            EventType::Visible,
        ]);
        std::thread::sleep(TIME_TO_ADD_PANE);
        request_permission(&[PermissionType::RunCommands, PermissionType::ReadApplicationState]);
    }

    fn update(&mut self, event: Event) -> bool {
        let repaint = self.handle(event);
        if self.tab.lost_last_terminal() || self.folder.is_asked_to_close() {
            self.close();
        }
        self.ask_for_frame();
        repaint
    }

    fn render(&mut self, rows: usize, columns: usize) {
        if self.size != (columns, rows) {
            (self.size, self.stale) = ((columns, rows), true);
            // Commands to zellij travel on stdout too, so this comes before any printing.
            self.ask_for_frame();
        }
        match &self.problem {
            Some(problem) => print!("{}", self.theme.paint(&paint::notice(problem, columns), rows)),
            None => print!("{}", self.theme.paint(&self.rows, rows)),
        }
    }
}

impl Plugin {
    /// Returns whether the picture has changed.
    fn handle(&mut self, event: Event) -> bool {
        match event {
            Event::PermissionRequestResult(status) => {
                self.granted = status == PermissionStatus::Granted;
                self.problem = (!self.granted).then(|| REFUSED.into());
                self.publish_tab();
                return true;
            }
            Event::ModeUpdate(mode) => {
                self.session = mode.session_name.unwrap_or_default();
                return self.theme.styling.replace(mode.style.colors) != Some(mode.style.colors);
            }
            Event::RunCommandResult(code, stdout, stderr, context) => {
                let purpose = Purpose::of(&context);
                let result = self.program.failure(purpose, code, &stderr).map_or(Ok(stdout), Err);
                match purpose {
                    Purpose::Frame => return self.take_frame(result),
                    Purpose::Wait(wait_file) => self.end_wait(wait_file, result.is_ok()),
                    Purpose::Open => {
                        return result.map_err(|why| self.fail(why, TIME_TO_READ)).is_err();
                    }
                }
            }
            Event::PaneUpdate(_)
            | Event::TabUpdate(_)
            | Event::PaneClosed(_)
            | Event::Visible(_)
            | Event::ListClients(_) => {
                self.tab.handle(event);
                if self.tab.take_unsure() {
                    list_clients();
                }
                if self.granted {
                    self.publish_tab();
                }
            }
            Event::Key(key) if input::quits(&key, self.problem.is_some()) => self.close(),
            Event::Key(key) if self.problem.is_none() => self.queue.extend(input::key(&key)),
            Event::Mouse(mouse) if self.problem.is_none() => self.queue.extend(input::mouse(mouse)),
            Event::Timer(_) => (self.retry_is_set, self.stale) = (false, true),
            Event::BeforeClose => self.stop(),
            _ => {}
        }
        false
    }

    fn publish_tab(&mut self) {
        self.folder.publish(!self.granted, &self.tab);
    }

    fn ask_for_frame(&mut self) {
        if !self.granted || self.frame_in_flight || self.size.0 == 0 || self.size.1 == 0 {
            return;
        }
        let focus = match self.tab.followed() {
            Some(id) => json!({"pane": {"zellij": [self.session, id.to_string()]}}),
            None if self.tab.is_known() => json!({"dir": self.dir}),
            None => return,
        };
        // A first frame has no state to remember these in.
        let is_first = self.stale && self.state.is_empty();
        let locations = self.tab.locations(&self.session);
        for (name, now, given) in
            [("focus", focus, &mut self.focus), ("locations", locations, &mut self.locations)]
        {
            if now != *given || is_first {
                self.queue.push(json!({name: now}));
                *given = now;
            }
        }
        if std::mem::take(&mut self.stale) || !self.queue.is_empty() {
            self.frame_in_flight = true;
            self.program.frame(self.size, &self.state, &std::mem::take(&mut self.queue));
        }
    }

    fn take_frame(&mut self, printed: Result<Vec<u8>, String>) -> bool {
        self.frame_in_flight = false;
        let frame = match printed.and_then(|printed| Frame::parse(&printed)) {
            Ok(frame) => frame,
            Err(why) => {
                // An upgrade may have made the state unreadable; the next frame starts afresh.
                self.state = String::new();
                self.fail(why, RETRY);
                return true;
            }
        };
        for effect in frame.effects {
            match effect {
                Effect::Quit => self.close(),
                Effect::Open { argv } => self.program.open(&argv),
                Effect::Unknown => {}
            }
        }
        // Most keys leave the cursor as it was, and then the pending wait still serves.
        if self.granted && self.waiting.as_ref().is_none_or(|(cursor, _)| *cursor != frame.cursor) {
            let wait_file = self.folder.new_wait_file();
            self.program.wait(&frame.cursor, &wait_file);
            self.waiting = Some((frame.cursor, wait_file));
        }
        let changed = self.problem.take().is_some() || self.rows != frame.rows;
        (self.rows, self.state) = (frame.rows, frame.state);
        changed
    }

    fn end_wait(&mut self, wait_file: &str, succeeded: bool) {
        if self.waiting.take_if(|(_, pending)| pending == wait_file).is_some() {
            // Where changes cannot be watched, this amounts to polling once a second.
            if succeeded { self.stale = true } else { self.retry_after(RETRY) }
        }
    }

    fn fail(&mut self, why: String, seconds: f64) {
        self.problem = Some(why);
        self.retry_after(seconds);
    }

    fn retry_after(&mut self, seconds: f64) {
        if !std::mem::replace(&mut self.retry_is_set, true) {
            set_timeout(seconds);
        }
    }

    fn close(&mut self) {
        if self.folder.is_open() {
            self.stop();
            close_self();
        }
    }

    /// Ends the pending wait, and starts nothing more.
    fn stop(&mut self) {
        self.granted = false;
        self.folder.clear();
    }
}
