//! Direct edits that are under way: no command is blamed for them, and a failed patch is recorded.

use std::path::PathBuf;

use anyhow::Context;

use super::Observer;
use super::calls::{CallKind, Key};
use super::open_call::{OpenCall, Stamped};
use crate::action::{Call, FileEdit};
use crate::changes::Stamp;
use crate::event::Change;
use crate::hosts;
use crate::project::resolve;
use crate::record::Recording;

pub fn is_patch(tool: &str) -> bool {
    hosts::listed_by_any(|host| host.patch_tools).any(|name| name == tool)
}

impl Observer<'_, '_> {
    pub(super) fn begin_edit(&mut self, call: &Call, edits: &[FileEdit]) {
        let edit = OpenCall { files: self.stamped(edits), ..self.opened(call) };
        self.note_edit(self.key("", CallKind::Edit), Some(&edit));
    }

    pub(super) fn end_edit(&mut self, call: &Call, edits: &[FileEdit], ok: bool) {
        let key = self.key("", CallKind::Edit);
        let begun = self.calls.read(key).filter(|edit| edit.is(call));
        if ok {
            let before = begun.as_ref().map_or(&[][..], |edit| &edit.files);
            self.share_edit(key.agent, before, |observer| observer.stamped(edits));
        }
        match begun {
            Some(_) if ok => self.note_edit(key, None),
            Some(_) => self.record_failed_edit(key),
            None => {} // The agent has begun another.
        }
    }

    /// An edit that failed changed nothing, but a patch may have applied its first files.
    pub(super) fn record_failed_edit(&mut self, key: Key) {
        let Some(edit) = self.calls.read(key) else { return };
        if is_patch(&edit.tool) {
            let applied: Vec<FileEdit> = edit.files.iter().filter_map(applied).collect();
            let events = self.edits(&edit, &applied);
            self.append_as(&edit, events);
            self.share_edit(key.agent, &edit.files, |observer| observer.stamped(&applied));
        }
        self.note_edit(key, None);
    }

    fn note_edit(&mut self, key: Key, edit: Option<&OpenCall>) {
        self.recording.note(self.calls.note_edit(key, edit).context("cannot note an open edit"));
    }

    fn stamped(&mut self, edits: &[FileEdit]) -> Vec<Stamped> {
        let Recording { step, places, .. } = &mut *self.recording;
        let real = |edit: &FileEdit| -> PathBuf {
            let (path, _) = places.of_file(&step.cwd.join(&edit.path));
            // An edit through a symlink changes the file that it points to.
            if path.is_symlink() { resolve(&path) } else { path }
        };
        let stamp = |path: PathBuf| (Stamp::at(&path), path);
        edits.iter().map(real).map(stamp).map(|(stamp, path)| (path, stamp)).collect()
    }
}

/// What has become of a file since it was stamped.
fn applied((path, before): &Stamped) -> Option<FileEdit> {
    let change = match (before, &Stamp::at(path)) {
        (before, after) if before == after => return None,
        (None, _) => Change::Create,
        (_, None) => Change::Delete,
        _ => Change::Modify,
    };
    Some(FileEdit { path: path.clone(), change: Some(change), ..FileEdit::default() })
}
