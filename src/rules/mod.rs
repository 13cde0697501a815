//! A project's `.skill-audit.toml`: which skills must come before edits of which files.

mod invocations;
mod verdicts;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;
use toml::Spanned;

pub use invocations::Invocations;
pub use verdicts::Verdicts;

use crate::settings::{line_at, toml_problem};
pub use crate::text::relative;

pub const FILE_NAME: &str = ".skill-audit.toml";

#[derive(Debug, Default)]
pub struct Rules {
    pub trail: bool,
    pub rules: Vec<Arc<Rule>>,
}

#[derive(Debug)]
pub struct Rule {
    /// Where its `paths` stand in the file.
    pub line: usize,
    /// Any one of these keeps the rule.
    pub skills: Vec<String>,
    pub within: Within,
    pub enforce: bool,
    paths: Vec<String>,
    /// Compiled at the first path that may match, because that takes longer than the rest of a hook.
    matcher: OnceLock<Gitignore>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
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
}

impl Rules {
    /// The error starts with the line of the mistake.
    pub fn parse(text: &str) -> Result<Self, String> {
        let file: FileText = toml::from_str(text).map_err(|error| toml_problem(text, &error))?;
        let (mut line, mut counted) = (1, 0);
        let rules = file.rule.into_iter().map(|rule| {
            let start = rule.paths.span().start.max(counted);
            line += line_at(&text[counted..], start - counted) - 1;
            counted = start;
            let located = |(at, cause)| format!("line {}: {cause}", line_at(text, at));
            Rule::new(rule, line).map(Arc::new).map_err(located)
        });
        Ok(Rules { trail: file.trail, rules: rules.collect::<Result<_, _>>()? })
    }

    pub fn enforces(&self) -> bool {
        self.rules.iter().any(|rule| rule.enforce)
    }
}

impl Rule {
    /// An error comes with its byte offset.
    fn new(text: RuleText, line: usize) -> Result<Self, (usize, String)> {
        let within = match &text.within {
            None => Within::Session,
            Some(word) if word.as_ref().eq_ignore_ascii_case("session") => Within::Session,
            Some(word) if word.as_ref().eq_ignore_ascii_case("turn") => Within::Turn,
            Some(word) => {
                let cause = format!("within is {:?}, not \"session\" or \"turn\"", word.as_ref());
                return Err((word.span().start, cause));
            }
        };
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
        Ok(Rule { line, skills, within, enforce: text.enforce, paths, matcher: OnceLock::new() })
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

    /// Its skills as a phrase: `a or b`.
    pub fn wanted(&self) -> String {
        self.skills.join(" or ")
    }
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
