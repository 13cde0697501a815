//! A project's `.skill-audit.toml`: its rules, its steps, and what it calls its tests.

mod evidence;
mod holdings;
mod testing;
mod verdicts;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use toml::Spanned;

pub use evidence::Evidence;
pub use holdings::{Holdings, Missing};
pub use testing::{Testing, Tests};
pub use verdicts::{Breach, Setting, Verdicts, all_of};

use crate::commands::{CommandPatterns, FileKind, FilePatterns};
use crate::event::{same_skill, typed_name};
use crate::globs::Globs;
use crate::handwritten::{line_at, toml_problem};
use crate::steps::{self, Adopted, Mode, Step, overridden};
pub use crate::text::relative;

pub const FILE_NAME: &str = ".skill-audit.toml";

/// The reason of the flag for a command that changed a file with enforced rules.
pub const CHANGED_BY_AGENT: &str =
    "the agent changed enforced rules, so the earlier ones stay in force";

/// The folder of a rules file; `None` for any other file.
pub fn folder_of(file: &str) -> Option<&str> {
    file.strip_suffix(FILE_NAME)?.strip_suffix('/')
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rules {
    pub trail: bool,
    pub reload_skills: Reload,
    pub rules: Vec<Arc<Rule>>,
    pub steps: Vec<Arc<Step>>,
    /// How far the steps of each of these skills are adopted.
    pub skills: Vec<(String, Mode)>,
    pub files: FilePatterns,
    pub commands: CommandPatterns,
}

/// Which skills the agent is told to load again after a compaction has dropped them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reload {
    /// Those that a rule names.
    #[default]
    Ruled,
    All,
    Off,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rule {
    /// The folder of its file, once that is known.
    #[serde(skip)]
    folder: OnceLock<Arc<str>>,
    /// Where its `paths` stand in the file.
    pub line: usize,
    /// Any one of these keeps the rule.
    pub skills: Vec<String>,
    pub within: Within,
    pub enforce: bool,
    /// Whether a skill of the agent that started a subagent counts for that subagent.
    pub inherit: bool,
    paths: Globs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Within {
    Session,
    Turn,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileText {
    #[serde(default)]
    trail: bool,
    reload_skills: Option<Spanned<String>>,
    #[serde(default)]
    rule: Vec<RuleText>,
    #[serde(default)]
    step: Vec<steps::file::Table>,
    #[serde(default)]
    skills: BTreeMap<String, SkillText>,
    #[serde(default)]
    files: BTreeMap<Spanned<String>, Vec<Spanned<String>>>,
    #[serde(default)]
    commands: CommandPatterns,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SkillText {
    steps: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleText {
    paths: Spanned<Vec<Spanned<String>>>,
    skills: Spanned<Vec<String>>,
    within: Option<Spanned<String>>,
    #[serde(default)]
    enforce: bool,
    #[serde(default)]
    inherit: bool,
}

impl Rules {
    /// The error starts with the line of the mistake.
    pub fn parse(text: &str) -> Result<Self, String> {
        let file: FileText = toml::from_str(text).map_err(|error| toml_problem(text, &error))?;
        let located = |(at, cause)| format!("line {}: {cause}", line_at(text, at));
        let choices = [("ruled", Reload::Ruled), ("all", Reload::All), ("off", Reload::Off)];
        let reload_skills =
            one_of("reload_skills", file.reload_skills, &choices).map_err(located)?;
        let (mut line, mut counted) = (1, 0);
        let rules = file.rule.into_iter().map(|rule| {
            let start = rule.paths.span().start.max(counted);
            line += line_at(&text[counted..], start - counted) - 1;
            counted = start;
            Rule::new(rule, line).map(Arc::new).map_err(located)
        });
        let rules = rules.collect::<Result<_, _>>()?;
        let skills = file.skills.into_iter().map(|(name, skill)| {
            Ok((typed_name(name.trim()).to_owned(), one_of("steps", skill.steps, &Mode::NAMED)?))
        });
        let skills = skills.collect::<Result<_, _>>().map_err(located)?;
        let steps = steps::file::read(&file.step, None).map_err(located)?;
        let mut files = FilePatterns::default();
        for (kind, patterns) in &file.files {
            let kinds = FileKind::NAMED;
            files.add(
                one_of("a kind of file", Some(kind.clone()), &kinds).map_err(located)?,
                globs(patterns).map_err(located)?,
            );
        }
        Ok(Rules {
            trail: file.trail,
            reload_skills,
            rules,
            steps,
            skills,
            files,
            commands: file.commands,
        })
    }

    /// Tells the rules where their file is, for messages.
    pub fn set_folder(&self, folder: &str) {
        let folder: Arc<str> = folder.into();
        self.rules.iter().for_each(|rule| drop(rule.folder.set(Arc::clone(&folder))));
    }

    /// These rules, and those of `other` that ask for anything else.
    pub fn with_those_of(mut self, mut other: Rules) -> Self {
        other.rules.retain(|rule| !self.rules.iter().any(|own| own.asks_the_same(rule)));
        self.rules.append(&mut other.rules);
        other.steps.retain(|new| {
            !self.steps.iter().any(|step| (&step.skill, &step.name) == (&new.skill, &new.name))
        });
        self.steps.append(&mut other.steps);
        self
    }

    pub fn enforces(&self) -> bool {
        self.rules.iter().any(|rule| rule.enforce) || self.enforces_steps()
    }

    pub fn enforces_steps(&self) -> bool {
        self.steps.iter().any(|step| step.enforce)
            || self.skills.iter().any(|(_, mode)| *mode == Mode::Enforce)
    }

    /// Whether `check` has anything to go by.
    pub fn asks_anything(&self) -> bool {
        !self.rules.is_empty()
            || !self.steps.is_empty()
            || self.skills.iter().any(|(_, mode)| *mode >= Mode::Check)
    }

    /// Whether it has settings that count only in the file at a project's root.
    pub fn speaks_for_project(&self) -> bool {
        !self.steps.is_empty()
            || !self.skills.is_empty()
            || !self.files.is_empty()
            || self.commands != CommandPatterns::default()
    }

    /// How far the project has adopted a skill's steps, if it says.
    pub fn mode_of(&self, skill: &str) -> Option<Mode> {
        self.skills.iter().find(|(name, _)| same_skill(name, skill)).map(|(_, mode)| *mode)
    }

    /// The steps that apply to every session.
    pub fn own_steps(&self) -> Vec<Adopted> {
        let own = self.steps.iter().filter(|step| step.skill.is_none());
        own.map(|step| Adopted {
            step: Arc::clone(step),
            mode: if step.enforce { Mode::Enforce } else { Mode::Check },
        })
        .collect()
    }

    /// [`Rules::adopt`] for a skill with two names, under the one that this file knows it by.
    pub fn adopt_either(&self, name: &str, alias: &str, theirs: Vec<Arc<Step>>) -> Vec<Adopted> {
        let named = self
            .steps
            .iter()
            .filter_map(|step| step.skill.as_ref())
            .chain(self.skills.iter().map(|(name, _)| name));
        let knows = |name: &str| named.clone().any(|known| same_skill(known, name));
        let by_alias = !alias.is_empty() && !knows(name) && knows(alias);
        self.adopt(if by_alias { alias } else { name }, theirs)
    }

    /// A skill's steps in this project. `theirs` are those that come with the skill.
    pub fn adopt(&self, skill: &str, theirs: Vec<Arc<Step>>) -> Vec<Adopted> {
        let is_for_it =
            |step: &&Arc<Step>| step.skill.as_ref().is_some_and(|name| same_skill(name, skill));
        let (own, chosen): (Vec<_>, _) =
            (self.steps.iter().filter(is_for_it).cloned().collect(), self.mode_of(skill));
        let adopted = overridden(theirs, own.clone()).into_iter().map(|step| {
            let mode = match chosen {
                Some(Mode::Off) => Mode::Off,
                _ if step.enforce => Mode::Enforce,
                _ if own.iter().any(|own| Arc::ptr_eq(own, &step)) => {
                    chosen.unwrap_or(Mode::Check).max(Mode::Check)
                }
                _ => chosen.unwrap_or(Mode::Show),
            };
            Adopted { step, mode }
        });
        adopted.filter(|adopted| adopted.mode != Mode::Off).collect()
    }
}

impl Rule {
    /// An error comes with its byte offset.
    fn new(text: RuleText, line: usize) -> Result<Self, (usize, String)> {
        let choices = [("session", Within::Session), ("turn", Within::Turn)];
        let within = one_of("within", text.within, &choices)?;
        let paths = globs(text.paths.as_ref())?;
        if paths.select_nothing() {
            return Err((
                text.paths.span().start,
                "paths has no pattern that selects a file".into(),
            ));
        }
        let name = |skill: &String| typed_name(skill.trim()).to_owned();
        let skills: Vec<String> = text.skills.as_ref().iter().map(name).collect();
        if skills.is_empty() || skills.iter().any(String::is_empty) {
            return Err((text.skills.span().start, "skills needs the name of a skill".into()));
        }
        let (enforce, inherit, folder) = (text.enforce, text.inherit, OnceLock::new());
        Ok(Rule { folder, line, skills, within, enforce, inherit, paths })
    }

    /// Whether both rules pass and fail the same edits.
    pub fn asks_the_same(&self, other: &Rule) -> bool {
        (&self.skills, self.within, self.inherit) == (&other.skills, other.within, other.inherit)
            && self.paths.to_string() == other.paths.to_string()
    }

    /// Whether the rule is about this path, which is relative to the project's root.
    pub fn covers(&self, path: &str) -> bool {
        self.paths.cover(path)
    }

    /// Its file, as a session that started in `cwd` would name it.
    pub fn file(&self, cwd: &str) -> String {
        let below = self.folder.get().and_then(|folder| relative(folder, cwd));
        below.map_or(FILE_NAME.into(), |folder| format!("{folder}/{FILE_NAME}"))
    }

    /// Its skills as a phrase: `a or b`.
    pub fn wanted(&self) -> String {
        self.skills.join(" or ")
    }
}

/// The choice that a key's value names, in any letter case; the first if the key is absent.
fn one_of<T: Copy>(
    key: &str,
    value: Option<Spanned<String>>,
    choices: &[(&str, T)],
) -> Result<T, (usize, String)> {
    let Some(value) = value else { return Ok(choices[0].1) };
    let chosen = choices.iter().find(|(name, _)| value.as_ref().trim().eq_ignore_ascii_case(name));
    chosen.map(|(_, choice)| *choice).ok_or_else(|| {
        let names: Vec<String> = choices.iter().map(|(name, _)| format!("{name:?}")).collect();
        (value.span().start, format!("{key} is {:?}, not {}", value.as_ref(), names.join(" or ")))
    })
}

fn globs(patterns: &[Spanned<String>]) -> Result<Globs, (usize, String)> {
    Globs::new(patterns.iter().map(|pattern| pattern.as_ref().as_str()))
        .map_err(|(position, cause)| (patterns[position].span().start, cause))
}

/// The rules that apply to a file, whose `path` is relative to the folder of the rules file.
pub fn applying(rules: &Rules, path: &str) -> Vec<Arc<Rule>> {
    rules.rules.iter().filter(|rule| rule.covers(path)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covered(paths: &str, path: &str) -> bool {
        let rules = Rules::parse(&format!("[[rule]]\npaths = {paths}\nskills = ['x']")).unwrap();
        rules.rules[0].covers(path)
    }

    #[test]
    fn patterns_are_gitignore_style() {
        let source = "['src/**', '!src/generated/**']";
        assert!(covered(source, "src/a/b.rs"));
        assert!(!covered(source, "src/generated/b.rs"));
        assert!(!covered(source, "other/src/b.rs"));
        assert!(covered("['*.[rc]s']", "deep/down/b.rs"));
        assert!(covered("['migrations/']", "db/migrations/1.sql"));
        assert!(covered("['./src']", "src/b.rs") && !covered("['./src']", "a/src/b.rs"));
    }

    #[test]
    fn a_mistake_is_reported_with_its_line() {
        for (rule, problem) in [
            ("paths = ['a']\nskills = ['x']\nenforced = true", "line 5: unknown field `enforced`"),
            ("paths = ['a']\nskills = ['x']\nwithin = 'day'", "line 5: within is \"day\""),
            ("paths = [\n'a',\n'{b',\n]\nskills = ['x']", "line 5: error parsing glob"),
            ("paths = ['!a']\nskills = ['x']", "line 3: paths has no pattern"),
            ("paths = ['a']\nskills = []", "line 4: skills needs"),
            ("paths = 'a'\nskills = ['x']", "line 3: invalid type"),
        ] {
            let found = Rules::parse(&format!("trail = true\n[[rule]]\n{rule}")).unwrap_err();
            assert!(found.starts_with(problem), "{found}");
        }
    }
}
