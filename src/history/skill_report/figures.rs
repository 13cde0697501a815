//! A skill's figures, over all its runs or over those of one version.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde::Serialize;

use super::observe::{Fact, PathEdit, Record};
use crate::event::{Millis, SessionId};
use crate::render::cells::file_name;
use crate::steps::Verdict;

/// With fewer cases than this, a rate would say more than is known.
const FEWEST_FOR_A_RATE: usize = 10;
const MOST_PROMPTS: usize = 10;

/// A count out of a total, such as 3 of 4.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Share {
    pub count: usize,
    pub of: usize,
    /// `None` for a handful of cases. It is 0 or 100 only if that is exact.
    pub percent: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Better,
    Worse,
}

impl Share {
    pub fn new(count: usize, of: usize) -> Share {
        let percent = (of >= FEWEST_FOR_A_RATE).then(|| {
            ((count * 100 + of / 2) / of)
                .clamp(usize::from(count > 0), 99 + usize::from(count == of))
        });
        Share { count, of, percent }
    }

    fn among(cases: impl Iterator<Item = bool>) -> Share {
        let (count, of) = cases.fold((0, 0), |(count, of), is| (count + usize::from(is), of + 1));
        Share::new(count, of)
    }

    /// Whether this rate differs from an earlier one by more than chance would explain. It is the
    /// usual test of two proportions, at 95% and with the correction for small counts.
    pub fn since(self, earlier: Share) -> Option<Change> {
        self.percent.and(earlier.percent)?;
        let [a, n, b, m] = [self.count, self.of, earlier.count, earlier.of].map(|it| it as f64);
        let (gain, pooled, spread) = (a / n - b / m, (a + b) / (n + m), 1.0 / n + 1.0 / m);
        let is_clear = gain.abs() - spread / 2.0 > 1.96 * (pooled * (1.0 - pooled) * spread).sqrt();
        is_clear.then_some(if gain > 0.0 { Change::Better } else { Change::Worse })
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub runs: usize,
    pub sessions: usize,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
    pub typed: Share,
    pub chosen: Share,
    /// The most frequent first.
    pub prompts: Vec<Prompt>,
    pub steps: Vec<StepFigures>,
    /// Of the compactions at which an agent held the skill.
    pub lost: Share,
    pub cut: Share,
    /// Of the subagents that an agent started while it held the skill.
    pub missing_in_subagents: Share,
    pub reads: Vec<FileUse>,
    /// Of the edits of its `paths`; `None` if it has none.
    pub edits_without: Option<Share>,
    /// Newest first.
    pub edited_without_in: Vec<SessionId>,
}

#[derive(Debug, Default, Serialize)]
pub struct Prompt {
    pub text: String,
    pub typed: usize,
    pub chosen: usize,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepFigures {
    pub name: String,
    /// Of the uses with a verdict: kept, broken or accepted.
    pub kept: Share,
    pub broken: usize,
    pub accepted: usize,
    pub pending: usize,
    pub unknown: usize,
    /// Against the version before.
    pub change: Option<Change>,
    /// Newest first.
    pub broken_in: Vec<Break>,
}

#[derive(Debug, Serialize)]
pub struct Break {
    pub session: SessionId,
    /// When the skill was invoked.
    pub ts: Timestamp,
    pub reason: String,
}

/// How often agents read a file of the skill's folder, and how often they ran it.
#[derive(Debug, Default, Serialize)]
pub struct FileUse {
    pub path: String,
    pub read: usize,
    pub ran: usize,
}

fn time(at: Millis) -> Timestamp {
    Timestamp::from_millisecond(at).unwrap_or_default()
}

impl Figures {
    /// Both lists are in time order. `files` are those in the skill's folder.
    pub(super) fn of(
        records: &[&Record],
        edits: Option<&[&PathEdit]>,
        files: &[String],
    ) -> Figures {
        let (mut runs, mut compactions, mut subagents) = (Vec::new(), Vec::new(), Vec::new());
        let mut reads: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        for &record in records {
            match &record.fact {
                Fact::Run(run) => runs.push((record, run)),
                Fact::Compaction { lost, cut } => compactions.push((*lost, *cut)),
                Fact::Subagent { missing } => subagents.push(*missing),
                Fact::Read(path) => reads.entry(path).or_default().0 += 1,
                Fact::Ran(name) => {
                    let own = files.iter().find(|file| file_name(file) == name);
                    own.into_iter().for_each(|file| reads.entry(file).or_default().1 += 1);
                }
            }
        }
        let mut prompts: IndexMap<&str, Prompt> = IndexMap::new();
        let mut steps: IndexMap<&str, StepFigures> = IndexMap::new();
        for (record, run) in runs.iter().rev() {
            if let Some(text) = &run.prompt {
                let prompt = prompts.entry(text).or_default();
                *(if run.typed { &mut prompt.typed } else { &mut prompt.chosen }) += 1;
            }
            for judged in run.steps.iter().filter(|step| !step.repeated) {
                let step = steps.entry(&judged.name).or_default();
                *match judged.verdict {
                    Verdict::Kept => &mut step.kept.count,
                    Verdict::Broken => &mut step.broken,
                    Verdict::Accepted => &mut step.accepted,
                    Verdict::Pending => &mut step.pending,
                    Verdict::Unknown => &mut step.unknown,
                } += 1;
                step.broken_in.extend((judged.verdict == Verdict::Broken).then(|| Break {
                    session: (*record.session).clone(),
                    ts: time(record.at),
                    reason: judged.reason.clone(),
                }));
            }
        }
        prompts.sort_by_key(|_, prompt| Reverse(prompt.typed + prompt.chosen));
        let prompts = prompts.into_iter().take(MOST_PROMPTS);
        let steps = steps.into_iter().map(|(name, step)| StepFigures {
            name: name.into(),
            kept: Share::new(step.kept.count, step.kept.count + step.broken + step.accepted),
            ..step
        });
        let reads =
            reads.into_iter().map(|(path, (read, ran))| FileUse { path: path.into(), read, ran });
        let without = edits.unwrap_or_default().iter().rev().filter(|edit| !edit.with_skill);
        let without: IndexSet<&SessionId> = without.map(|edit| &*edit.session).collect();
        Figures {
            runs: runs.len(),
            sessions: runs.iter().map(|(record, _)| &record.session).collect::<IndexSet<_>>().len(),
            first: runs.first().map(|(record, _)| time(record.at)),
            last: runs.last().map(|(record, _)| time(record.at)),
            typed: Share::among(runs.iter().map(|(_, run)| run.typed)),
            chosen: Share::among(runs.iter().map(|(_, run)| !run.typed)),
            prompts: prompts.map(|(text, counts)| Prompt { text: text.into(), ..counts }).collect(),
            steps: steps.collect(),
            lost: Share::among(compactions.iter().map(|(lost, _)| *lost)),
            cut: Share::among(compactions.iter().map(|(_, cut)| *cut)),
            missing_in_subagents: Share::among(subagents.into_iter()),
            reads: reads.collect(),
            edits_without: edits.map(|edits| Share::among(edits.iter().map(|it| !it.with_skill))),
            edited_without_in: without.into_iter().cloned().collect(),
        }
    }
}

#[test]
fn a_rate_needs_ten_cases_and_a_change_needs_a_clear_difference() {
    let percent = |count, of| Share::new(count, of).percent;
    assert_eq!([percent(9, 9), percent(0, 0), percent(7, 10)], [None, None, Some(70)]);
    assert_eq!(
        [(1, 999), (998, 999), (0, 10), (10, 10)].map(|(a, b)| percent(a, b)),
        [1, 99, 0, 100].map(Some)
    );
    let change = |[a, n, b, m]: [usize; 4]| Share::new(b, m).since(Share::new(a, n));
    assert_eq!(change([4, 12, 11, 12]), Some(Change::Better));
    assert_eq!(change([90, 100, 70, 100]), Some(Change::Worse));
    assert_eq!([[5, 10, 8, 10], [0, 9, 50, 50], [10, 10, 10, 10]].map(change), [None; 3]);
}
