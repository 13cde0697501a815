//! Which rules count for a commit: those at the base, and today's unless they came after it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::diff::{self, Commit};
use super::selection::Span;
use crate::error::hinted;
use crate::git::Checkout;
use crate::rules::{self, FILE_NAME, Rule, Rules};
use crate::steps::{Checked, Mode};
use crate::store::files::stamp;
use crate::store::rulebook;
use crate::store::state::Enforced;

/// By folder in the repository, what one commit's rules files say. The root's name is empty.
type Files = BTreeMap<String, Rules>;

pub struct InForce<'s> {
    /// Whether every edit needs some skill, as on a branch with no rules.
    pub wants_any_skill: bool,
    span: &'s Span,
    /// Every rule that counts for any of the commits.
    all: Files,
    at_bases: Vec<Files>,
    /// The later commits that changed a rules file, oldest first.
    changes: Vec<(Commit, Files)>,
}

impl<'s> InForce<'s> {
    /// The rules for these paths. `enforced` are the files that sessions kept copies of.
    /// If an agent has edited a rules file, no rule that the commits drop is let go.
    pub fn read<'p>(
        git: Checkout<'_>,
        span: &'s Span,
        paths: impl Iterator<Item = &'p str>,
        enforced: &[(String, Enforced)],
        agent_edited_them: bool,
    ) -> Result<Self> {
        let mut all = Files::new();
        for folder in paths.flat_map(folders_above).map(|(folder, _)| folder).chain([""]) {
            if !all.contains_key(folder) {
                let now = rulebook::load(&git.root.join(folder), None);
                all.insert(
                    folder.into(),
                    now.map_err(|problem| hinted(problem, rulebook::FIX_IT))?,
                );
            }
        }
        let names: Vec<PathBuf> =
            all.keys().map(|folder| Path::new(folder).join(FILE_NAME)).collect();
        let names: Vec<&Path> = names.iter().map(PathBuf::as_path).collect();
        // A mistake in a file that is already committed must not block the commit that fixes it.
        let at = |commit: &str| -> Files {
            let there = git.sizes(commit, &names);
            let read = |name: &&Path| {
                let bytes = there.get(*name).and_then(|_| git.content(commit, name))?;
                let rules = Rules::parse(&encoding_rs::UTF_8.decode(&bytes).0).ok()?;
                Some((name.parent()?.to_str()?.to_owned(), rules))
            };
            names.iter().filter_map(read).collect()
        };
        let (tips, mut args) = (span.tips(), vec!["--ignore-missing", "--full-history", "HEAD"]);
        args.extend(tips.iter().copied().chain(["--not"]).chain(span.bases()).chain(["--"]));
        args.extend(names.iter().filter_map(|name| name.to_str()));
        let (changes, at_bases): (_, Vec<Files>) =
            rayon::join(|| diff::log(git, &args), || span.bases().map(at).collect());
        let changes = changes?.into_iter().map(|it| (at(&it.hash), it));
        let changes: Vec<_> = changes.map(|(files, commit)| (commit, files)).collect();
        // What is pushed need not be checked out.
        let at_tips: Vec<Files> =
            tips.into_iter().filter(|_| !changes.is_empty()).map(at).collect();
        let dropped = changes.iter().filter(|_| agent_edited_them).map(|(_, files)| files);
        for (folder, rules) in &mut all {
            let dir = git.root.join(folder);
            let kept = enforced.iter().filter(|(at, file)| {
                Path::new(at) == dir && file.stamp == stamp(&dir.join(FILE_NAME))
            });
            let kept = kept.filter_map(|(_, file)| Rules::parse(file.before_agent.as_ref()?).ok());
            let committed = at_bases.iter().chain(&at_tips).chain(dropped.clone());
            for other in committed.filter_map(|files| files.get(folder).cloned()).chain(kept) {
                *rules = strictest(other, std::mem::take(rules));
            }
        }
        Ok(InForce { wants_any_skill: false, span, all, at_bases, changes })
    }

    /// The root's file, which has the steps.
    pub fn project(&self) -> &Rules {
        &self.all[""]
    }

    pub fn asks_anything(&self) -> bool {
        self.all.values().any(Rules::asks_anything)
    }

    /// The rules for a path in the repository.
    pub fn applying(&self, path: &str) -> Vec<Arc<Rule>> {
        let of = |(folder, below)| Some(rules::applying(self.all.get(folder)?, below));
        folders_above(path).filter_map(of).flatten().collect()
    }

    /// Whether a rule for `path` counts for the commit with this index.
    pub fn has_rule(&self, commit: usize, rule: &Rule, path: &str) -> bool {
        self.had(commit, |files| {
            let mut above = folders_above(path).filter_map(|(folder, _)| files.get(folder));
            above.any(|file| file.rules.iter().any(|other| other.asks_the_same(rule)))
        })
    }

    /// The same for a step.
    pub fn has_step(&self, commit: usize, step: &Checked<'_>) -> bool {
        let adopts = |file: &Rules| {
            let own = &step.adopted.step;
            file.steps.iter().any(|it| (&it.name, &it.skill) == (&own.name, &own.skill))
                || step.skill.is_some_and(|skill| file.mode_of(skill) >= Some(Mode::Check))
        };
        step.adopted.counts() && self.had(commit, |files| files.get("").is_some_and(adopts))
    }

    /// Whether the first files that `have` something came before the commit, or were never committed.
    fn had(&self, commit: usize, have: impl Fn(&Files) -> bool) -> bool {
        let commits = &self.span.commits;
        let is_earlier = |(first, _): &(Commit, Files)| match commits
            .iter()
            .position(|it| it.hash == first.hash)
        {
            Some(position) => position < commit,
            None => first.authored < commits[commit].authored,
        };
        // A staged commit that adopts rules gets the verdict that it will have once it is made.
        let adopts_them = self.span.is_staged
            && commits[commit].files.iter().any(|file| file.path.ends_with(FILE_NAME));
        let first = self.changes.iter().find(|(_, files)| have(files));
        self.at_bases.iter().any(&have) || first.map_or(!adopts_them, is_earlier)
    }
}

/// All that either file asks for. Where both have a step of one name, it is the `earlier` one's.
fn strictest(earlier: Rules, later: Rules) -> Rules {
    let mut skills = [earlier.skills.clone(), later.skills.clone()].concat();
    skills.sort_by_key(|(_, mode)| std::cmp::Reverse(*mode));
    let (files, commands) = match earlier.speaks_for_project() {
        true => (earlier.files.clone(), earlier.commands.clone()),
        false => (later.files.clone(), later.commands.clone()),
    };
    Rules { skills, files, commands, ..earlier.with_those_of(later) }
}

/// Each folder above a path, from the root down, with the rest of the path.
fn folders_above(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let nested = path.match_indices('/').map(|(end, _)| (&path[..end], &path[end + 1..]));
    [("", path)].into_iter().chain(nested)
}
