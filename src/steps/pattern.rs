//! The events that a step names, such as `test pass` or `edit src/**`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::fact::Fact;
use super::file::nearest;
use super::tracker::{Doubt, Known};
use crate::commands::FileKind;
use crate::event::{CommandKind, CommandResult, Seen, Stop, same_skill, typed_name};
use crate::globs::Globs;

const WORDS: [&str; 13] = [
    "edit", "test", "lint", "build", "run", "commit", "push", "read", "skill", "subagent",
    "prompt", "stop", "end",
];

/// Any one of these.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Patterns(pub Vec<Pattern>);

#[derive(Debug, Serialize, Deserialize)]
pub enum Pattern {
    AnyEdit,
    EditKind(FileKind),
    EditPath(Globs),
    Command(CommandKind, Option<CommandResult>),
    /// By the first words of its label.
    Run(String, Option<CommandResult>),
    Read(Globs),
    Skill(String),
    Subagent,
    Prompt,
    Stop,
    End,
}

/// What a match would mean, which decides the cases in between.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// `need`, `unless` and `until`: it works for the agent.
    Keeps,
    /// `when`: it makes the step apply.
    Starts,
    /// `since`: it makes the need start over.
    Resets,
    /// `before` and `never`: the step can break here.
    Breaks,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        let (word, rest) = (word.to_lowercase(), rest.trim());
        let glob = || Globs::new([rest]).map_err(|(_, cause)| cause);
        let result_in = |word: &str| match word.to_lowercase().as_str() {
            "pass" => Some(CommandResult::Pass),
            "fail" => Some(CommandResult::Fail),
            _ => None,
        };
        let command = |kind| match result_in(rest) {
            None if !rest.is_empty() => {
                Err(format!("{rest:?} is no result{}", nearest(rest, &["pass", "fail"])))
            }
            result => Ok(Pattern::Command(kind, result)),
        };
        let alone = |pattern| {
            if rest.is_empty() {
                Ok(pattern)
            } else {
                Err(format!("{word} takes nothing after it, but has {rest:?}"))
            }
        };
        match (word.as_str(), rest) {
            ("edit", "") => Ok(Pattern::AnyEdit),
            ("edit", _) => {
                match FileKind::NAMED.iter().find(|(name, _)| rest.eq_ignore_ascii_case(name)) {
                    Some((_, kind)) => Ok(Pattern::EditKind(*kind)),
                    // As a pattern, a mistyped kind would match nothing, and nobody would notice.
                    None if rest.chars().all(|c| c.is_ascii_lowercase()) => Err(format!(
                        "{rest:?} is no kind of file{} For a folder, write \"{rest}/\"",
                        nearest(rest, &FileKind::NAMED.map(|(name, _)| name))
                    )),
                    None => glob().map(Pattern::EditPath),
                }
            }
            ("test", _) => command(CommandKind::Test),
            ("lint", _) => command(CommandKind::Lint),
            ("build", _) => command(CommandKind::Build),
            ("run", "") => Err("run needs a command's label, as in \"run cargo fmt\"".into()),
            ("run", _) => Ok(
                match rest
                    .rsplit_once(' ')
                    .and_then(|(label, last)| Some((label, result_in(last)?)))
                {
                    Some((label, result)) => Pattern::Run(label.trim().into(), Some(result)),
                    None => Pattern::Run(rest.into(), None),
                },
            ),
            ("read", "") => Err("read needs a file or pattern, as in \"read docs/*.md\"".into()),
            ("read", _) => glob().map(Pattern::Read),
            ("skill", "") => Err("skill needs a name, as in \"skill tdd\"".into()),
            ("skill", _) => Ok(Pattern::Skill(typed_name(rest).into())),
            ("commit", _) => {
                alone(Pattern::Command(CommandKind::Commit, Some(CommandResult::Pass)))
            }
            ("push", _) => alone(Pattern::Command(CommandKind::Push, Some(CommandResult::Pass))),
            ("subagent", _) => alone(Pattern::Subagent),
            ("prompt", _) => alone(Pattern::Prompt),
            ("stop", _) => alone(Pattern::Stop),
            ("end", _) => alone(Pattern::End),
            _ => Err(format!("{word:?} is no event{}", nearest(&word, &WORDS))),
        }
    }

    fn matches(&self, fact: &Fact<'_>, role: Role) -> Known {
        let is_edit =
            matches!(self, Pattern::AnyEdit | Pattern::EditKind(_) | Pattern::EditPath(_));
        match (self, fact) {
            (_, Fact::Fork) if role == Role::Keeps => Known::Maybe(Doubt::Untracked),
            (_, Fact::Untracked) if is_edit => Known::Maybe(Doubt::Untracked),
            (_, Fact::Edit { path, kind, adds_test, seen }) if is_edit => {
                let covered = self.covers(path, *kind, *adds_test, role);
                if *seen == Seen::Possible {
                    covered.min(Known::Maybe(Doubt::Untracked))
                } else {
                    covered
                }
            }
            (Pattern::Command(_, Some(_)), Fact::Command { outweighed: true, .. }) => Known::No,
            (Pattern::Command(wanted, outcome), Fact::Command { kind, result, .. })
                if wanted == kind =>
            {
                has_result(*outcome, *result)
            }
            // A script that we do not know may be the project's way to run its tests.
            (
                Pattern::Command(CommandKind::Test, outcome),
                Fact::Command { kind: CommandKind::Other, label, result, .. },
            ) if role == Role::Keeps && label.contains(['.', '/']) => {
                has_result(*outcome, *result).min(Known::Maybe(Doubt::Script))
            }
            (Pattern::Run(wanted, outcome), Fact::Command { label, result, .. })
                if has_label(label, wanted) =>
            {
                has_result(*outcome, *result)
            }
            // Its first folders may be anything, so that a file in a skill's folder is found too.
            (Pattern::Read(globs), Fact::Read(path)) => {
                path.match_indices('/').any(|(at, _)| globs.cover(&path[at + 1..])).into()
            }
            (Pattern::Skill(wanted), Fact::Skill { name, alias, .. }) => {
                (same_skill(wanted, name) || same_skill(wanted, alias)).into()
            }
            (Pattern::Subagent, Fact::Subagent { .. })
            | (Pattern::Prompt, Fact::Prompt | Fact::Answer)
            | (Pattern::Stop, Fact::Stop(Stop::Done))
            | (Pattern::End, Fact::End) => Known::Yes,
            _ => Known::No,
        }
    }

    fn covers(&self, path: &str, kind: FileKind, adds_test: bool, role: Role) -> Known {
        match self {
            Pattern::EditKind(FileKind::Test) if adds_test && role != Role::Breaks => Known::Yes,
            // The edit may have added nothing but the test.
            Pattern::EditKind(FileKind::Source) if adds_test && kind == FileKind::Source => {
                match role {
                    Role::Breaks => Known::No,
                    Role::Starts => Known::Maybe(Doubt::Untracked),
                    Role::Keeps | Role::Resets => Known::Yes,
                }
            }
            Pattern::EditKind(wanted) => (*wanted == kind).into(),
            Pattern::EditPath(globs) => globs.cover(path).into(),
            _ => Known::Yes,
        }
    }
}

fn has_result(wanted: Option<CommandResult>, result: CommandResult) -> Known {
    match wanted {
        Some(_) if result == CommandResult::Unknown => Known::Maybe(Doubt::Result),
        wanted => wanted.is_none_or(|wanted| wanted == result).into(),
    }
}

/// `cargo` and `cargo fmt` both name `cargo fmt`, and `gen.py` names `python gen.py`.
fn has_label(label: &str, wanted: &str) -> bool {
    let (label, wanted) = (label.to_lowercase(), wanted.trim_start_matches("./").to_lowercase());
    let words = format!(" {} ", label.replace("./", ""));
    words.contains(&format!(" {wanted} "))
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, fact: &Fact<'_>, role: Role) -> Known {
        self.0.iter().map(|pattern| pattern.matches(fact, role)).max().unwrap_or_default()
    }

    /// Whether the fact is the failure of a command that these want to pass.
    pub fn are_failed_by(&self, fact: &Fact<'_>) -> bool {
        let Fact::Command { kind, label, result: CommandResult::Fail, .. } = fact else {
            return false;
        };
        self.0.iter().any(|pattern| match pattern {
            Pattern::Command(CommandKind::Commit | CommandKind::Push, _) => false,
            Pattern::Command(wanted, Some(CommandResult::Pass)) => wanted == kind,
            Pattern::Run(wanted, Some(CommandResult::Pass)) => has_label(label, wanted),
            _ => false,
        })
    }

    pub fn name_a_stop(&self) -> bool {
        self.0.iter().any(|pattern| matches!(pattern, Pattern::Stop | Pattern::End))
    }
}

/// As words that follow "a" or "no": `passing test run or build`.
impl fmt::Display for Patterns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let with = |result: &Option<CommandResult>, noun: &str| match result {
            Some(CommandResult::Pass) => format!("passing {noun}"),
            Some(CommandResult::Fail) => format!("failing {noun}"),
            Some(CommandResult::Unknown) | None => noun.to_owned(),
        };
        let phrase = |pattern: &Pattern| match pattern {
            Pattern::AnyEdit => "change".into(),
            Pattern::EditKind(kind) => format!(
                "{} edit",
                FileKind::NAMED.iter().find(|it| it.1 == *kind).map_or("", |it| it.0)
            ),
            Pattern::EditPath(globs) => format!("change of {globs}"),
            Pattern::Command(CommandKind::Commit, _) => "commit".into(),
            Pattern::Command(CommandKind::Push, _) => "push".into(),
            Pattern::Command(CommandKind::Test, result) => with(result, "test run"),
            Pattern::Command(CommandKind::Lint, result) => with(result, "lint run"),
            Pattern::Command(CommandKind::Build | CommandKind::Other, result) => {
                with(result, "build")
            }
            Pattern::Run(label, result) => with(result, &format!("run of {label}")),
            Pattern::Read(globs) => format!("read of {globs}"),
            Pattern::Skill(name) => format!("use of {name}"),
            Pattern::Subagent => "subagent".into(),
            Pattern::Prompt => "reply from the user".into(),
            Pattern::Stop | Pattern::End => "stop".into(),
        };
        f.write_str(&self.0.iter().map(phrase).collect::<Vec<String>>().join(" or "))
    }
}
