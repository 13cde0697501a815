//! Drafts a project's first rules file from its history and its skills' `paths`.

mod folders;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::repository::Repository;
use super::skill_report::{Catalog, Known, Share};
use super::survey::{Session, Survey};
use crate::commands::is_known_test_command;
use crate::event::{CommandKind, Seen, SessionId};
use crate::render::cells::escaped;
use crate::render::counted;
use folders::Edited;

/// A script whose name has one of these may be the project's way to run its tests.
const TEST_WORDS: [&str; 3] = ["test", "check", "verify"];

const HEAD: &str = "\
# Drafted by `skill-audit rules init`. What breaks a rule or a step is flagged, and fails
# `skill-audit check`. Nothing is refused until you add `enforce = true` to it.
";
const STEP: &str = r#"
[[step]]
name = "tests pass before a commit"
need = "test pass"
since = "edit source"
before = "commit"
"#;

/// What the project's sessions did.
#[derive(Default)]
pub struct Past {
    pub sessions: Vec<SessionId>,
    edits: Vec<Edited>,
    skills: BTreeSet<String>,
    /// By label, how often each test command ran.
    tests: BTreeMap<String, usize>,
    /// The labels of other commands that may be test runs.
    scripts: BTreeSet<String>,
}

impl Past {
    pub fn of(survey: &Survey<'_>, repository: &Repository) -> Result<Past> {
        let mut all = Past::default();
        for one in survey.map(|session| Past::of_session(session, repository))? {
            let session = all.sessions.len();
            all.edits.extend(one.edits.into_iter().map(|edit| Edited { session, ..edit }));
            all.skills.extend(one.skills);
            for (label, runs) in one.tests {
                *all.tests.entry(label).or_default() += runs;
            }
            all.scripts.extend(one.scripts);
            all.sessions.extend(one.sessions);
        }
        Ok(all)
    }

    fn of_session(session: &Session<'_>, repository: &Repository) -> Past {
        let (timeline, mut past) = (session.timeline, Past::default());
        past.sessions.push(session.id.clone());
        past.skills.extend(session.invocations().map(|(_, skill)| timeline[skill.name].to_owned()));
        for entry in timeline.entries().iter().filter(|entry| !entry.undone) {
            if let Some(edit) = entry.edit().filter(|it| !it.scratch && it.seen != Seen::Possible) {
                if let Some((_, path)) = repository.locate_place(timeline, &edit.place) {
                    let skill = session.claimed_by(entry).into();
                    past.edits.push(Edited { path: path.into(), skill, session: 0 });
                }
            } else if let Some(command) = entry.what.command() {
                let label = &timeline[command.label];
                let is_script = command.kind == CommandKind::Other && label.contains(['.', '/']);
                if command.kind == CommandKind::Test && !command.elsewhere {
                    *past.tests.entry(label.into()).or_default() += 1;
                } else if is_script && TEST_WORDS.iter().any(|word| label.contains(word)) {
                    past.scripts.insert(label.into());
                }
            }
        }
        past
    }

    /// The text of the file; `None` if there is nothing to suggest.
    pub fn draft(&self, catalog: &Catalog) -> Option<String> {
        // A skill that all projects have may have nothing to do with this one.
        let is_used_here = |skill: &&Known| {
            !skill.loaded_by.is_empty()
                && !skill.is_injected
                && (skill.project.is_some() || self.skills.iter().any(|it| skill.answers_to(it)))
        };
        let with_paths = catalog.skills.iter().filter(|skill| skill.paths.is_some());
        let mut with_paths: Vec<&Known> = with_paths.filter(is_used_here).collect();
        with_paths.sort_by_key(|skill| skill.name());
        let mut text = String::new();
        for skill in &with_paths {
            let paths = skill.text.iter().flat_map(|text| &text.paths);
            text += &rule("These are the `paths` in the skill's SKILL.md.", paths, skill.name());
        }
        for owned in folders::owned(&self.edits) {
            let mut edits = self.edits.iter().filter(|edit| owned.claims(edit));
            let mut own = with_paths.iter().filter(|skill| skill.answers_to(owned.skill));
            let paths = own.find_map(|skill| skill.paths.as_ref());
            if !paths.is_some_and(|paths| edits.all(|edit| paths.cover(&edit.path))) {
                let share = Share::new(owned.under, owned.edits);
                let sessions = counted(owned.sessions, "session");
                let why = format!("Edits here that were under this skill: {share}, in {sessions}.");
                text += &rule(&why, [&owned.pattern()], owned.skill);
            }
        }
        text += &self.tests();
        (!text.is_empty()).then(|| format!("{HEAD}{text}"))
    }

    /// With no test run on record, the step would flag every commit, so it is left out.
    fn tests(&self) -> String {
        let mut seen: Vec<_> = self.tests.iter().collect();
        seen.sort_by_key(|(_, runs)| Reverse(**runs));
        if seen.is_empty() {
            return String::new();
        }
        let runs = seen.iter().map(|(label, runs)| format!("{label} ({})", counted(**runs, "run")));
        let runs = runs.collect::<Vec<_>>().join(", ");
        // A label may lack the option that made its command a test. As a pattern it would match more.
        let patterns = seen.iter().map(|(label, _)| *label).filter(|it| is_known_test_command(it));
        let mut text = format!("{STEP}\n[commands]\n# Seen: {}.\n", escaped(&runs));
        text += &format!("test = {}\n", list(patterns));
        if !self.scripts.is_empty() {
            text += &format!(
                "# Add any of these that runs the tests: {}\n",
                escaped(&list(&self.scripts))
            );
        }
        text
    }
}

fn rule<'p>(why: &str, paths: impl IntoIterator<Item = &'p String>, skill: &str) -> String {
    format!(
        "\n# {why}\n[[rule]]\npaths = {}\nskills = {}\n",
        list(paths),
        list([&skill.to_owned()])
    )
}

fn list<'t>(texts: impl IntoIterator<Item = &'t String>) -> String {
    toml::Value::from(texts.into_iter().cloned().collect::<Vec<_>>()).to_string()
}
