//! Finds the folders that are nearly always edited under one skill.

use std::collections::{BTreeMap, BTreeSet};

use crate::event::same_skill;

const FEWEST_EDITS: usize = 10;
const FEWEST_SESSIONS: usize = 3;
const LEAST_PERCENT: usize = 90;
/// This many edits of a subfolder, most of them not under the skill, show that it is not the skill's.
const ENOUGH_TO_DIFFER: usize = 3;

pub struct Edited {
    /// Relative to the repository's root.
    pub path: String,
    /// Empty for none.
    pub skill: String,
    pub session: usize,
}

pub struct Owned<'e> {
    /// With a `/` at its end.
    folder: &'e str,
    pub skill: &'e str,
    pub edits: usize,
    /// How many of those were under the skill, and in how many sessions.
    pub under: usize,
    pub sessions: usize,
}

impl Owned<'_> {
    /// Whether the edit is in the folder and under its skill.
    pub fn claims(&self, edit: &Edited) -> bool {
        edit.path.starts_with(self.folder) && same_skill(self.skill, &edit.skill)
    }

    /// The folder as a pattern for a rule, escaped because it may have a name such as `[id]`.
    pub fn pattern(&self) -> String {
        let plain = |c: char| "\\*?[]{}!# ".contains(c).then_some('\\').into_iter().chain([c]);
        self.folder.chars().flat_map(plain).chain("**".chars()).collect()
    }
}

pub fn owned(edits: &[Edited]) -> Vec<Owned<'_>> {
    below(0, &edits.iter().collect::<Vec<_>>())
}

/// The owned folders below the one that all these edits are in, whose name has this `length`.
fn below<'e>(length: usize, edits: &[&'e Edited]) -> Vec<Owned<'e>> {
    let each = subfolders(length, edits).into_iter().flat_map(|(folder, edits)| {
        owner(folder, &edits).map_or_else(|| below(folder.len(), &edits), |owned| vec![owned])
    });
    each.collect()
}

fn subfolders<'e>(length: usize, edits: &[&'e Edited]) -> BTreeMap<&'e str, Vec<&'e Edited>> {
    let mut folders: BTreeMap<&str, Vec<&Edited>> = BTreeMap::new();
    for &edit in edits {
        if let Some(end) = edit.path[length..].find('/') {
            folders.entry(&edit.path[..=length + end]).or_default().push(edit);
        }
    }
    folders
}

fn owner<'e>(folder: &'e str, edits: &[&'e Edited]) -> Option<Owned<'e>> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    let claimed = edits.iter().filter(|edit| !edit.skill.is_empty());
    claimed.for_each(|edit| *counts.entry(&edit.skill).or_default() += 1);
    let (skill, _) = counts.into_iter().max_by_key(|(_, count)| *count)?;
    let is_under = |edit: &&&Edited| same_skill(skill, &edit.skill);
    let under = edits.iter().filter(is_under).count();
    let sessions: BTreeSet<_> = edits.iter().filter(is_under).map(|edit| edit.session).collect();
    // If one subfolder has all of the skill's edits, nothing is known of the rest of the folder.
    let is_too_wide = subfolders(folder.len(), edits).values().any(|inner| {
        let theirs = inner.iter().filter(is_under).count();
        theirs == under || (inner.len() >= ENOUGH_TO_DIFFER && theirs * 2 < inner.len())
    });
    let is_owned = under >= FEWEST_EDITS
        && sessions.len() >= FEWEST_SESSIONS
        && under * 100 >= edits.len() * LEAST_PERCENT;
    let (edits, sessions) = (edits.len(), sessions.len());
    (is_owned && !is_too_wide).then_some(Owned { folder, skill, edits, under, sessions })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::globs::Globs;

    /// Each group is a folder, a skill, a number of edits, and the number of sessions they are in.
    fn found(groups: &[(&str, &str, usize, usize)]) -> Vec<String> {
        let edits = groups.iter().flat_map(|&(folder, skill, edits, sessions)| {
            (0..edits).map(move |n| Edited {
                path: format!("{folder}f{n}"),
                skill: skill.into(),
                session: n % sessions,
            })
        });
        let edits: Vec<_> = edits.collect();
        owned(&edits).iter().map(|it| format!("{} {}", it.pattern(), it.skill)).collect()
    }

    #[test]
    fn a_folder_needs_enough_edits_and_sessions_and_nine_in_ten() {
        assert_eq!(found(&[("db/", "m", 18, 3), ("db/", "", 2, 1)]), ["db/** m"]);
        assert_eq!(found(&[("db/", "p:m", 6, 3), ("db/", "m", 5, 1)]), ["db/** p:m"]);
        assert!(found(&[("db/", "m", 17, 3), ("db/", "other", 2, 1)]).is_empty());
        assert!(
            found(&[("a/", "m", 9, 3), ("b/", "m", 50, 2), ("c/", "", 50, 5), ("", "m", 50, 5)])
                .is_empty()
        );
    }

    #[test]
    fn a_rule_reaches_no_further_than_the_edits_show() {
        assert_eq!(found(&[("db/sql/", "m", 30, 3), ("db/", "", 1, 1)]), ["db/sql/** m"]);
        let both = [("src/a/", "m", 30, 3), ("src/b/", "m", 30, 3), ("src/ui/", "", 3, 1)];
        assert_eq!(found(&both[..2]), ["src/** m"]);
        assert_eq!(found(&both), ["src/a/** m", "src/b/** m"]);
    }

    #[test]
    fn a_folders_name_is_no_pattern() {
        let rule = &found(&[("!app/[id] {a}/", "m", 10, 3)])[0];
        let paths = Globs::new(rule.strip_suffix(" m")).unwrap();
        assert!(paths.cover("!app/[id] {a}/page.ts") && !paths.cover("!app/i a/page.ts"));
    }
}
