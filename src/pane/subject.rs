//! What a row is about, and what its keys open.

use std::path::Path;

use super::diff;
use super::input::Opening;
use super::lines::Line;
use super::outline::Outline;
use super::scene::{Scene, Summary};
use super::state::{Fold, Level, View};
use crate::event::Edit;
use crate::render::Audit;
use crate::render::files::FileTotals;
use crate::render::layout::{Group, GroupKind, Section};
use crate::timeline::{Entry, Sym};

#[derive(Clone, Copy)]
pub enum Subject<'s> {
    /// The session that this one follows, as after `/clear`.
    Earlier(&'s Summary),
    Section(&'s Audit<'s>, &'s Section),
    /// With its index in the section.
    Group(&'s Audit<'s>, &'s Section, usize),
    /// With the indexes of the entries that share the row; at least one.
    Items(&'s Audit<'s>, &'s Group, &'s [u32]),
    File(&'s Audit<'s>, &'s FileTotals),
}

impl<'s> Subject<'s> {
    pub fn of(line: Line, view: View, outline: &'s Outline, scene: &'s Scene<'s>) -> Option<Self> {
        if view != View::Timeline {
            let file = outline.files.get(line.at.section as usize)?;
            return Some(Subject::File(
                scene.audits(view == View::Branch).get(file.latest.0)?,
                file,
            ));
        }
        let Some((section, index)) = line.at.place() else {
            return scene.earlier.map(Subject::Earlier);
        };
        let (audit, section) = (scene.audit()?, outline.layout.sections.get(section)?);
        Some(match line.at.level {
            Level::Section => Subject::Section(audit, section),
            Level::Group => Subject::Group(audit, section, index),
            Level::Item | Level::Remark => {
                let group = section.groups.get(index)?;
                let items = group.items.get(line.at.item as usize..)?.get(..line.count as usize)?;
                Subject::Items(audit, group, items)
            }
        })
    }

    /// The fold that the row heads.
    pub fn fold(&self) -> Option<Fold> {
        match *self {
            Subject::Section(audit, section) => {
                section.has_rows(audit).then(|| Fold::of_section(audit, section))
            }
            Subject::Group(audit, section, index) => {
                let is_subagent = |at, it: &Group| at != index && it.kind == GroupKind::Subagent;
                let has_any =
                    section.under(index).any(|(at, it)| is_subagent(at, it) || it.has_rows(audit));
                Fold::of_group(audit, &section.groups[index]).filter(|_| has_any)
            }
            Subject::Earlier(_) | Subject::Items(..) | Subject::File(..) => None,
        }
    }

    pub fn audit(&self) -> Option<&'s Audit<'s>> {
        match *self {
            Subject::Earlier(_) => None,
            Subject::Section(audit, _)
            | Subject::Group(audit, ..)
            | Subject::Items(audit, ..)
            | Subject::File(audit, _) => Some(audit),
        }
    }

    /// The groups under a heading.
    pub fn groups(&self) -> Vec<&'s Group> {
        match *self {
            Subject::Section(_, section) => section.groups.iter().collect(),
            Subject::Group(_, section, index) => section.under(index).map(|(_, it)| it).collect(),
            Subject::Earlier(_) | Subject::Items(..) | Subject::File(..) => Vec::new(),
        }
    }

    /// The indexes of the entries in the row or under it, in time order.
    pub fn items(&self) -> Vec<u32> {
        let mut items: Vec<u32> = match *self {
            Subject::Items(.., items) => items.to_vec(),
            _ => self.groups().iter().flat_map(|group| &group.items).copied().collect(),
        };
        items.sort_unstable();
        items
    }

    /// The indexes of the edits that the row stands for. For a prompt, those are all that it led
    /// to, also under later skills.
    pub fn edits(&self) -> Vec<u32> {
        let Some(timeline) = self.audit().map(|audit| audit.timeline) else { return Vec::new() };
        let mut items = match *self {
            Subject::Group(_, section, index) if section.groups[index].kind == GroupKind::Turn => {
                let turn = timeline.entry(section.groups[index].opener).turn;
                let entries = (0..).zip(timeline.entries());
                entries.filter_map(|(index, entry)| (entry.turn == turn).then_some(index)).collect()
            }
            _ => self.items(),
        };
        items.retain(|&item| timeline.entry(item).edit().is_some());
        items
    }

    /// The index of the latest edit, for a row that is about one file.
    pub fn file_edit(&self) -> Option<u32> {
        match *self {
            Subject::Items(audit, _, &[.., last]) => {
                audit.timeline.entry(last).edit().map(|_| last)
            }
            Subject::File(_, file) => Some(file.latest.1),
            _ => None,
        }
    }

    /// The diffs of the row's own edits.
    pub fn changes(&self) -> Option<Opening> {
        let (audit, wanted) = (self.audit()?, self.edits());
        let edits = (0..).zip(audit.timeline.entries()).filter(|(_, entry)| entry.edit().is_some());
        let mut edits: Vec<(u32, bool)> = edits
            .map(|(index, entry)| (entry.serial, wanted.binary_search(&index).is_ok()))
            .collect();
        edits.sort_unstable();
        // Ranges keep the command line short, however many edits there are.
        let stretches = edits.chunk_by(|a, b| a.1 == b.1).filter(|stretch| stretch[0].1);
        let edits: Vec<_> = stretches.map(|it| (it[0].0, it[it.len() - 1].0)).collect();
        (!edits.is_empty()).then(|| Opening::Changes { edits, session: audit.id.to_string() })
    }

    /// Git's diff of the row's file, since it was first edited.
    pub fn file_diff(&self) -> Option<Opening> {
        let (path, edit) = self.file()?;
        let is_of_file =
            |entry: &&Entry| entry.edit().is_some_and(|it| it.place.path == edit.place.path);
        let first = diff::began(self.audit()?.timeline.entries().iter().find(is_of_file)?);
        let since = if let Subject::File(_, file) = self { file.since.min(first) } else { first };
        Some(Opening::Diff { since, path })
    }

    pub fn editor(&self) -> Option<Opening> {
        self.file().map(|(path, edit)| Opening::Edit { line: edit.line.unwrap_or(1).max(1), path })
    }

    fn file(&self) -> Option<(String, &'s Edit<Sym>)> {
        let audit = self.audit()?;
        let edit = audit.timeline.entry(self.file_edit()?).edit()?;
        // Joined, so that a path is absolute and can never pass for an option.
        let path = Path::new("/").join(audit.cwd).join(&audit.timeline[edit.place.path]);
        Some((path.to_string_lossy().into_owned(), edit))
    }
}
