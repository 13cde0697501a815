//! The report on a skill: how it is used, whether its steps are kept, and why it may never fire.
//!
//! | file | its job |
//! |---|---|
//! | `catalog` | the skills on this disk, and what keeps each from firing |
//! | `observe` | notes what each session shows about a skill |
//! | `figures` | counts those notes |
//! | `versions` | splits them at each change of the SKILL.md |
//! | `view` | the report as text |

mod catalog;
mod figures;
mod observe;
mod versions;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use catalog::FoundCause;
pub use catalog::{Catalog, Known};
use figures::Figures;
pub use figures::Share;
pub use observe::Observations;
use observe::{Fact, PathEdit, Record, Run};
use versions::{Version, versions};

use super::filter::Filter;
use super::survey::{Session, Survey};
use crate::event::{Millis, bare_name, same_skill};
use crate::host::Host;
use crate::hosts::{self, Cause};

pub struct Question<'q> {
    pub catalog: &'q Catalog,
    pub filter: &'q Filter,
    /// `None` asks about the filter's skill, or else about all.
    pub name: Option<&'q str>,
}

#[derive(Debug, Serialize)]
pub struct SkillReport {
    pub name: String,
    /// Its names in the logs, such as `tdd` and `pack:tdd`.
    pub names: Vec<String>,
    pub status: Status,
    /// Its SKILL.md on this disk, with the size and the `paths` that it has now.
    pub file: Option<String>,
    pub tokens: Option<u32>,
    pub paths: Vec<String>,
    pub causes: Vec<FoundCause>,
    /// The files of its folder that no agent read or ran; `None` if that cannot be known.
    pub unread: Option<Vec<String>>,
    pub total: Figures,
    /// In the order of their first use.
    pub versions: Vec<Version>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Used,
    Unused,
    /// It was never invoked, but a SessionStart hook puts it into the context.
    Injected,
}

impl Question<'_> {
    /// Reads the sessions, and gives [`Observations::reports`].
    pub fn ask(&self, survey: &Survey<'_>) -> Result<Vec<SkillReport>> {
        let take = |seen: &mut Observations, session: &Session<'_>| seen.take(session, self);
        Ok(survey.sum(take, Observations::merge)?.reports(self))
    }

    fn name(&self) -> Option<&str> {
        self.name.or(self.filter.skill.as_deref())
    }

    /// Tells whether a name is that of a skill in question.
    fn wanted(&self) -> impl Fn(&str) -> bool {
        let known = self.catalog.skills.iter();
        let known = known.filter(|skill| self.name().is_some_and(|name| skill.answers_to(name)));
        let names: Vec<&str> =
            known.flat_map(|skill| &skill.names).map(String::as_str).chain(self.name()).collect();
        move |name| {
            !name.is_empty() && (names.is_empty() || names.iter().any(|it| same_skill(it, name)))
        }
    }
}

impl Observations {
    /// The most used first, and then the installed skills that never fired.
    pub fn reports(&self, question: &Question<'_>) -> Vec<SkillReport> {
        let Question { catalog, filter, .. } = question;
        let installed = catalog.skills.iter().map(Known::name);
        let all: BTreeSet<&str> = installed.chain(self.records.keys().map(|it| &**it)).collect();
        let mut logged_names: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for name in self.records.keys() {
            // A bare name stands for the one skill that has it with a prefix.
            let prefixed = all.iter().filter(|full| *full != name && bare_name(full) == name);
            let full = match prefixed.collect::<Vec<_>>()[..] {
                [full] if catalog.get(name).is_none() => full,
                _ => &**name,
            };
            logged_names.entry(catalog.get(full).map_or(full, Known::name)).or_default().push(name);
        }
        for skill in &catalog.skills {
            let is_asked = question.name().is_none_or(|name| skill.answers_to(name));
            let is_there = filter.host.is_none_or(|host| skill.is_found_by(host));
            if is_asked && (is_there || question.name.is_some()) {
                logged_names.entry(skill.name()).or_default();
            }
        }
        let report = |(name, logged)| self.report(name, logged, question);
        let mut reports: Vec<SkillReport> = logged_names.into_iter().map(report).collect();
        reports.sort_by_key(|report| std::cmp::Reverse(report.total.runs));
        reports
    }

    fn report(&self, name: &str, mut logged: Vec<&str>, question: &Question<'_>) -> SkillReport {
        logged.sort_unstable();
        let known = question.catalog.get(name);
        let text = known.and_then(|known| known.text.as_ref());
        let mut records: Vec<&Record> = logged.iter().flat_map(|it| &self.records[*it]).collect();
        records.sort_by_key(|&record| (record.at, &record.session));
        // Nothing says whether an agent held an injected skill.
        let edits = known.filter(|known| known.paths.is_some() && !known.is_injected).map(|_| {
            let mut edits: Vec<&PathEdit> = self.edits.get(name).into_iter().flatten().collect();
            edits.sort_by_key(|&edit| (edit.at, &edit.session));
            edits
        });
        let folder = known.and_then(|known| known.folders().next());
        let files = folder.map(files_in).unwrap_or_default();
        let total = Figures::of(&records, edits.as_deref(), &files);
        let is_unread = |file: &&String| total.reads.iter().all(|read| read.path != **file);
        let has_reads = folder.is_some() && runs(&records).any(|(_, run)| run.has_reads);
        let aliases = runs(&records).map(|(_, run)| &*run.alias).filter(|it| !it.is_empty());
        let names: BTreeSet<&str> = aliases.chain(logged).collect();
        SkillReport {
            name: name.into(),
            names: names.into_iter().map(Into::into).collect(),
            status: match known {
                _ if total.runs > 0 => Status::Used,
                Some(known) if known.is_injected => Status::Injected,
                _ => Status::Unused,
            },
            file: known.map(|known| known.files[0].to_string_lossy().into_owned()),
            tokens: text.and_then(|text| text.tokens),
            paths: text.map(|text| text.paths.clone()).unwrap_or_default(),
            causes: known.map(|it| self.causes(it, &records, question.filter)).unwrap_or_default(),
            unread: has_reads.then(|| files.iter().filter(is_unread).cloned().collect()),
            versions: versions(&records, edits.as_deref(), &files, known),
            total,
        }
    }

    /// The causes on each host that is in use, unless its model did choose the skill.
    fn causes(&self, known: &Known, records: &[&Record], filter: &Filter) -> Vec<FoundCause> {
        let is_found = Host::all().any(|host| known.is_found_by(host));
        let is_in_use = |host: &Host| match filter.host {
            Some(only) => only == *host,
            None if self.hosts.is_empty() => !is_found || known.is_found_by(*host),
            None => self.hosts.contains(host),
        };
        let name = known.name();
        let was_matched = self.edits.contains_key(name) || self.paths_read.contains(name);
        let mut causes = Vec::new();
        for host in Host::all().filter(is_in_use) {
            let was_chosen = runs(records).any(|(_, run)| !run.typed && run.host == Some(host));
            let works = was_chosen || known.is_injected;
            // The runs of a hidden skill are those of the one that hides it.
            let found = known.causes(host, was_matched).into_iter();
            causes.extend(found.filter(|cause| !works || cause.kind == Cause::Hidden));
        }
        causes
    }
}

fn runs<'r>(records: &[&'r Record]) -> impl DoubleEndedIterator<Item = (Millis, &'r Run)> {
    records.iter().filter_map(|record| match &record.fact {
        Fact::Run(run) => Some((record.at, &**run)),
        _ => None,
    })
}

/// The files that come with a skill, as far as a read of them would be recorded.
fn files_in(folder: &Path) -> Vec<String> {
    let is_among_skills = folder.iter().any(|part| part == "skills");
    let files = hosts::files_under(folder, 8).filter(|file| file.is_file());
    let files = files.filter_map(|file| Some(file.strip_prefix(folder).ok()?.to_str()?.to_owned()));
    let is_recorded =
        |file: &str| file.ends_with(".md") || (is_among_skills && file.split('/').count() <= 3);
    let is_for_agent = |file: &str| file != "SKILL.md" && file != crate::steps::FILE_NAME;
    Vec::from_iter(BTreeSet::from_iter(files.filter(|it| is_recorded(it) && is_for_agent(it))))
}
