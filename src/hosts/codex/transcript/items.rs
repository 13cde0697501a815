//! Turns a patch or a command that has ended into steps.

use std::path::Path;

use percent_encoding::percent_decode_str;

use super::output::{self, Output};
use super::reader::Reader;
use super::row::{self, Node};
use crate::action::{Action, Call, FileEdit, Finished, Intent, Outcome};
use crate::commands::Exit;
use crate::event::Source;
use crate::hosts::codex::skills;
use crate::hosts::shared::skills::load;

impl Reader<'_> {
    /// `None` for a damaged item.
    pub(super) fn command_item(&mut self, item: &Node<'_>, started: Option<i64>) -> Option<()> {
        let command = item.command.as_ref().and_then(row::script)?;
        let dir = match item.cwd.strip_prefix("file://") {
            Some(url) => percent_decode_str(url).decode_utf8_lossy(),
            None => (*item.cwd).into(),
        };
        let (id, dir) = (item.call_id.present().or(item.id.present()), Path::new(&*dir));
        if &*item.status == "declined" {
            let intent = Intent::Shell { command, background: false };
            let call = Call { id, tool: "Bash".into(), intent };
            self.push_in(dir, Action::After(call, Outcome::Refused));
            return Some(());
        }
        if item.source.is_some_and(|source| source.get() == "\"user_shell\"") {
            // The user's own `!command` is not the agent's work, but the model gets its output.
            self.note_reads(id, &command, dir, item.exit_code == Some(0));
            self.show_unseen();
            return Some(());
        }
        // Most output is that of files being read, and decoding it would be most of a scan's work.
        let output = match item.only_reads() {
            true => Output { code: item.exit_code, cut: true, ..Output::default() },
            false => Output::plain(item.exit_code, output::texts(item.aggregated_output).concat()),
        };
        let took = started.and_then(|at| self.here.at.checked_sub(at)?.try_into().ok());
        self.ran(output.finished(id, command, took), dir, false);
        Some(())
    }

    pub(super) fn patched(&mut self, id: Option<String>, edits: Vec<FileEdit>, dir: &Path) {
        let call = Call { id, tool: "apply_patch".into(), intent: Intent::Edit(edits) };
        self.push_in(dir, Action::After(call, Outcome::ran(true)));
    }

    /// `did_read` says that its files were there, although its exit code does not.
    pub(super) fn ran(&mut self, finished: Finished, dir: &Path, did_read: bool) {
        let ok = did_read || finished.exit == Exit::Code(0);
        self.note_reads(finished.id.clone(), &finished.command, dir, ok);
        self.push_in(dir, Action::Finished(Box::new(finished)));
    }

    fn note_reads(&mut self, id: Option<String>, command: &str, dir: &Path, ok: bool) {
        let read = skills::read_by(command, &self.here.step.cwd.join(dir), ok, self.settings);
        self.unseen.extend(read.skills.into_iter().map(|name| (name, id.clone())));
        if !read.files.is_empty() {
            self.push_in(dir, Action::Viewed(id, read.files));
        }
    }

    /// The outputs so far go to the model. Only now does it hold a skill that it read: an edit by
    /// the same script was written without it.
    pub fn show_unseen(&mut self) {
        for (name, id) in std::mem::take(&mut self.unseen) {
            self.push(self.now().with(load(name, Source::Read, id)));
        }
    }

    fn push_in(&mut self, dir: &Path, action: Action) {
        let mut past = self.now().with(action);
        if !dir.as_os_str().is_empty() {
            past.step.cwd.push(dir);
        }
        self.push(past);
    }
}
