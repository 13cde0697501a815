//! A project's `.skill-audit.toml`: which skills must come before edits of which files.

mod holdings;
mod verdicts;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};
use toml::Spanned;

pub use holdings::{Holdings, Missing, is_same};
pub use verdicts::{Breach, Setting, Verdicts};

use crate::settings::{line_at, toml_problem};
pub use crate::text::relative;

pub const FILE_NAME: &str = ".skill-audit.toml";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Rules {
    pub trail: bool,
    pub reload_skills: Reload,
    pub rules: Vec<Arc<Rule>>,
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
    paths: Vec<String>,
    /// Compiled at the first path that may match, because that takes longer than the rest of a hook.
    #[serde(skip)]
    matcher: OnceLock<Gitignore>,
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
        Ok(Rules { trail: file.trail, reload_skills, rules: rules.collect::<Result<_, _>>()? })
    }

    /// Tells the rules where their file is, for messages.
    pub fn set_folder(&self, folder: &str) {
        let folder: Arc<str> = folder.into();
        self.rules.iter().for_each(|rule| drop(rule.folder.set(Arc::clone(&folder))));
    }

    /// These rules, and those of `other` that ask for anything else.
    pub fn with_those_of(mut self, mut other: Rules) -> Self {
        let asks =
            |rule: &Arc<Rule>| (rule.paths.clone(), rule.skills.clone(), rule.within, rule.inherit);
        let own: Vec<_> = self.rules.iter().map(asks).collect();
        other.rules.retain(|rule| !own.contains(&asks(rule)));
        self.rules.append(&mut other.rules);
        self
    }

    pub fn enforces(&self) -> bool {
        self.rules.iter().any(|rule| rule.enforce)
    }
}

impl Rule {
    /// An error comes with its byte offset.
    fn new(text: RuleText, line: usize) -> Result<Self, (usize, String)> {
        let choices = [("session", Within::Session), ("turn", Within::Turn)];
        let within = one_of("within", text.within, &choices)?;
        let (mut paths, mut check) = (Vec::new(), GitignoreBuilder::new("."));
        for path in text.paths.as_ref() {
            let pattern = anchored(path.as_ref().trim());
            check.add_line(None, &pattern).map_err(|e| (path.span().start, e.to_string()))?;
            paths.push(pattern);
        }
        if paths.iter().all(|pattern| pattern.is_empty() || pattern.starts_with(['!', '#'])) {
            return Err((
                text.paths.span().start,
                "paths has no pattern that selects a file".into(),
            ));
        }
        let name = |skill: &String| skill.trim().trim_start_matches(['/', '$']).to_owned();
        let skills: Vec<String> = text.skills.as_ref().iter().map(name).collect();
        if skills.is_empty() || skills.iter().any(String::is_empty) {
            return Err((text.skills.span().start, "skills needs the name of a skill".into()));
        }
        let (enforce, inherit, folder, matcher) =
            (text.enforce, text.inherit, OnceLock::new(), OnceLock::new());
        Ok(Rule { folder, line, skills, within, enforce, inherit, paths, matcher })
    }

    /// Whether the rule is about this path, which is relative to the project's root.
    pub fn covers(&self, path: &str) -> bool {
        if !self.paths.iter().any(|pattern| could_select(pattern, path)) {
            return false;
        }
        let matcher = self.matcher.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(".");
            // Each pattern was accepted when the file was read.
            self.paths.iter().for_each(|pattern| drop(builder.add_line(None, pattern)));
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        });
        matcher.matched_path_or_any_parents(Path::new(path), false).is_ignore()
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

/// Turns `./src`, which people write and gitignore never matches, into `/src`.
fn anchored(pattern: &str) -> String {
    let (negation, rest) = pattern.split_at(usize::from(pattern.starts_with('!')));
    format!("{negation}{}", if rest.starts_with("./") { &rest[1..] } else { rest })
}

/// Rules out most paths quickly: a path can only match if it holds each literal part of the pattern.
fn could_select(pattern: &str, path: &str) -> bool {
    let plain = pattern.split(['[', '{', '\\']).next().unwrap_or_default();
    !pattern.starts_with('!') && plain.split(['*', '?', '/']).all(|piece| path.contains(piece))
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
