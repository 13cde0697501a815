//! Splits a skill's figures by the text that its SKILL.md had.

use indexmap::IndexMap;
use serde::Serialize;

use super::figures::Figures;
use super::observe::{Fact, PathEdit, Record};
use super::{Known, runs};
use crate::event::Millis;
use crate::hosts::SkillText;

/// The runs that loaded one text of the SKILL.md.
#[derive(Debug, Serialize)]
pub struct Version {
    /// `None` for the runs whose text was not recorded.
    pub version: Option<String>,
    /// Whether the file on this disk has that text.
    pub current: bool,
    pub tokens: Option<u32>,
    #[serde(flatten)]
    pub figures: Figures,
}

/// The arguments are those of [`Figures::of`], and the skill as it is on this disk.
pub(super) fn versions(
    records: &[&Record],
    edits: Option<&[&PathEdit]>,
    files: &[String],
    known: Option<&Known>,
) -> Vec<Version> {
    let on_disk = known.iter().flat_map(|known| &known.files).filter_map(|it| SkillText::of(it));
    let on_disk: Vec<String> = on_disk.map(|text| text.version).collect();
    let mut groups: IndexMap<&String, Vec<&Record>> = IndexMap::new();
    records.iter().for_each(|record| groups.entry(&record.version).or_default().push(record));
    groups.retain(|_, records| runs(records).next().is_some());
    // An edit without the skill names no version. It counts for one only if the runs before and
    // after it had that one. After the last run, the file on this disk stands in for the next.
    let is_run = |record: &&&Record| matches!(record.fact, Fact::Run(_));
    let all_runs: Vec<&Record> = records.iter().filter(is_run).copied().collect();
    let is_under = |version: &String, at: Millis| {
        let (before, after) = all_runs.split_at(all_runs.partition_point(|run| run.at <= at));
        before.last().is_some_and(|run| run.version == *version)
            && after.first().map_or(on_disk.contains(version), |run| run.version == *version)
    };
    let mut versions: Vec<Version> = Vec::new();
    for (version, records) in groups {
        let own = |edit: &&&PathEdit| is_under(version, edit.at);
        let edits = edits.map(|edits| edits.iter().filter(own).copied().collect::<Vec<_>>());
        let mut figures = Figures::of(&records, edits.as_deref(), files);
        // Runs of an unknown text may be of this very one, so nothing is compared with them.
        let before = versions.iter().rfind(|it| it.version.is_some() && !version.is_empty());
        for step in &mut figures.steps {
            let mut earlier = before.iter().flat_map(|it| &it.figures.steps);
            step.change =
                earlier.find(|it| it.name == step.name).and_then(|it| step.kept.since(it.kept));
        }
        versions.push(Version {
            version: (!version.is_empty()).then(|| version.clone()),
            current: on_disk.contains(version),
            tokens: runs(&records).rev().find_map(|(_, run)| run.tokens),
            figures,
        });
    }
    versions
}
