//! What every command starts from: the settings, the store, the output, and which session is meant.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::error::hinted;
use crate::event::{Millis, SessionId};
use crate::hosts;
use crate::render::cells::escaped;
use crate::render::clock::Clock;
use crate::render::row::Row;
use crate::render::text::Page;
use crate::review::Review;
use crate::settings::Settings;
use crate::store::Store;
use crate::store::catalog::Catalog;
use crate::store::focus::Focus;
use crate::when::{self, Edge};

pub type Out = BufWriter<StdoutLock<'static>>;

pub struct Context {
    pub settings: Settings,
    pub store: Store,
}

impl Context {
    pub fn load() -> Self {
        let settings = Settings::load();
        Context { store: Store::new(&settings.dir), settings }
    }

    pub fn check_settings(&self) -> Result<()> {
        match self.settings.problems.first() {
            Some(problem) => {
                Err(hinted(problem, "until that is fixed, hooks store no prompt text"))
            }
            None => Ok(()),
        }
    }

    /// Buffered stdout; flush it to hear of errors.
    pub fn out(&self) -> Out {
        BufWriter::with_capacity(64 * 1024, io::stdout().lock())
    }

    pub fn colour(&self) -> bool {
        io::stdout().is_terminal() && self.settings.var("NO_COLOR").is_none()
    }

    pub fn clock(&self) -> Clock {
        Clock::new(TimeZone::system())
    }

    pub fn page(&self) -> Page<'_, Out> {
        Page {
            out: self.out(),
            clock: self.clock(),
            home: &self.settings.home,
            colour: self.colour(),
        }
    }

    pub fn print(&self, rows: impl IntoIterator<Item = Row>) -> Result<()> {
        let (mut out, colour) = (self.out(), self.colour());
        rows.into_iter().try_for_each(|row| row.write(&mut out, colour))?;
        Ok(out.flush()?)
    }

    /// Prints one line of JSON.
    pub fn json(&self, value: &impl Serialize) -> Result<ExitCode> {
        let mut out = self.out();
        serde_json::to_writer(&mut out, value)?;
        writeln!(out)?;
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }

    /// Asks on `out`, and reads the answer. `done` is what would follow a yes, such as "deleted".
    pub fn confirm(&self, out: &mut impl Write, question: &str, done: &str) -> Result<bool> {
        write!(out, "{question} [y/N] ")?;
        out.flush()?;
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            writeln!(out)?;
            let cause = format!("no answer, so nothing was {done}");
            return Err(hinted(cause, "in a script, add --yes"));
        }
        Ok(matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes"))
    }

    pub fn cwd(&self) -> Result<PathBuf> {
        std::env::current_dir().context("cannot tell the current directory")
    }

    /// The bound that `--since` or `--before` gives; with none, all of time.
    pub fn bound(&self, text: Option<&str>, edge: Edge) -> Result<Millis> {
        match text {
            Some(text) => when::parse(text, edge, &ZonedDateTime::now()),
            None => Ok(if edge == Edge::Start { Millis::MIN } else { Millis::MAX }),
        }
    }

    /// The session given, else the one that this command runs inside, else this project's latest.
    pub fn session(&self, id: Option<&str>) -> Result<Option<SessionId>> {
        if let Some(id) = id {
            return self.store.find(id).map(Some);
        }
        if let Some(inside) = self.enclosing_session() {
            return Ok(Some(inside));
        }
        Catalog::new(self.store.clone(), self.settings.idle).choose(&self.focus())
    }

    pub fn enclosing_session(&self) -> Option<SessionId> {
        hosts::enclosing_session(&self.settings).filter(|id| self.store.knows(id))
    }

    /// The focus of a command that has no pane to go by: the current directory.
    pub fn focus(&self) -> Focus {
        Focus {
            dir: self.cwd().ok().map(|dir| dir.to_string_lossy().into_owned()),
            ..Focus::default()
        }
    }

    pub fn review(&self, id: SessionId) -> Result<Review> {
        Review::load(&self.store, id, &self.settings)
    }

    /// Says that there are no logs. With `--json`, that goes to stderr, and `empty` to stdout.
    pub fn no_logs(&self, empty: Option<serde_json::Value>) -> Result<ExitCode> {
        let words = format!(
            "skill-audit: no session logs in {}\nhint: run skill-audit install and restart your \
             agent; skill-audit doctor finds what is missing",
            escaped(&self.store.dir().to_string_lossy())
        );
        match empty {
            Some(empty) => {
                writeln!(io::stderr(), "{words}")?;
                self.json(&empty)
            }
            None => Ok(writeln!(io::stdout(), "{words}").map(|()| ExitCode::SUCCESS)?),
        }
    }
}
