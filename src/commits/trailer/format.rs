//! The text of the `Skill-Audit:` and `Skill-Audit-Accept:` trailers. Values are quoted as in a shell.

use std::fmt;

use crate::hosts::install::bundle::quoted;
use crate::render::cells::escaped;

pub const KEY: &str = "Skill-Audit:";
pub const ACCEPT_KEY: &str = "Skill-Audit-Accept:";
/// Flags are named until their line is this long. The others are only counted.
const LONGEST: usize = 200;

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Broken,
    Unknown,
    Accepted,
}

impl Verdict {
    const ALL: [Verdict; 3] = [Verdict::Broken, Verdict::Unknown, Verdict::Accepted];

    pub fn name(self) -> &'static str {
        match self {
            Verdict::Broken => "broken",
            Verdict::Unknown => "unknown",
            Verdict::Accepted => "accepted",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Flag {
    pub verdict: Verdict,
    /// Empty if the flag is not about one file.
    pub file: String,
    pub why: String,
}

impl Flag {
    pub fn unknown(why: impl Into<String>) -> Self {
        Flag { verdict: Verdict::Unknown, file: String::new(), why: why.into() }
    }
}

/// What one machine's logs said of a commit when it was made.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Trailer {
    pub skills: String,
    pub tests: String,
    /// A hash of the rules files.
    pub rules: String,
    /// The start of the commit's patch id. An acceptance names it, also after a rebase or squash.
    pub patch: String,
    /// Names the machine, which may replace only its own trailer.
    pub by: String,
    pub flags: Vec<Flag>,
}

impl Trailer {
    pub fn is_broken(&self) -> bool {
        self.flags.iter().any(|flag| flag.verdict == Verdict::Broken)
    }
}

impl fmt::Display for Trailer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Trailer { skills, tests, rules, patch, by, flags } = self;
        let skills = word(skills);
        write!(f, "{KEY} skills={skills} tests={tests} rules={rules} patch={patch} by={by}")?;
        let (mut line, mut flags) = (String::new(), flags.iter().peekable());
        while let Some(Flag { verdict, file, why }) = flags.next_if(|_| line.len() < LONGEST) {
            line += &format!(" {} {} {}", verdict.name(), word(file), word(why));
        }
        for verdict in Verdict::ALL {
            let more = flags.clone().filter(|flag| flag.verdict == verdict).count();
            if more > 0 {
                line += &format!(" {} '' '{more} more'", verdict.name());
            }
        }
        if line.is_empty() { Ok(()) } else { write!(f, "\n{KEY}{line}") }
    }
}

fn word(text: &str) -> String {
    quoted(&escaped(text))
}

/// What follows `key` in a line. A squashed message indents its parts.
fn value<'l>(line: &'l str, key: &str) -> Option<&'l str> {
    Some(line.trim_start_matches([' ', '\t', '\u{feff}']).strip_prefix(key)?.trim())
}

/// Every trailer in a message; a squashed one has several. The error is a line that is damaged.
pub fn parse(message: &str) -> Result<Vec<Trailer>, &str> {
    let mut trailers = Vec::<Trailer>::new();
    for line in message.lines() {
        match (value(line, KEY), trailers.last_mut()) {
            (Some(text), _) if text.starts_with("skills=") => {
                trailers.push(parse_head(text).ok_or(line)?);
            }
            (Some(text), Some(last)) => last.flags.extend(parse_flags(text).ok_or(line)?),
            // Before any trailer, it is ordinary text, such as a subject.
            _ => {}
        }
    }
    Ok(trailers)
}

fn parse_head(text: &str) -> Option<Trailer> {
    let words = shlex::split(text)?;
    let field = |name| Some(words.iter().find_map(|word| word.strip_prefix(name))?.to_owned());
    Some(Trailer {
        skills: field("skills=")?,
        tests: field("tests=")?,
        rules: field("rules=")?,
        patch: field("patch=")?,
        by: field("by=")?,
        flags: Vec::new(),
    })
}

fn parse_flags(text: &str) -> Option<Vec<Flag>> {
    let flag = |words: &[String]| {
        let [name, file, why] = words else { return None };
        let verdict = Verdict::ALL.into_iter().find(|verdict| verdict.name() == name)?;
        Some(Flag { verdict, file: file.clone(), why: why.clone() })
    };
    shlex::split(text)?.chunks(3).map(flag).collect()
}

/// A message without the trailers that the machine `by` wrote. It need not be UTF-8.
pub fn without(message: &[u8], by: &str) -> Vec<u8> {
    let mut is_ours = false;
    let stays = |line: &&[u8]| {
        let line = String::from_utf8_lossy(line);
        let Some(text) = value(&line, KEY) else { return true };
        is_ours = parse_head(text).map_or(is_ours, |trailer| trailer.by == by);
        !is_ours
    };
    message.split_inclusive(|&byte| byte == b'\n').filter(stays).flatten().copied().collect()
}

pub fn acceptance(patch: &str, reason: &str) -> String {
    format!("{ACCEPT_KEY} {patch} {}", escaped(reason))
}

/// The patch and the reason of each acceptance in a message.
pub fn acceptances(message: &str) -> impl Iterator<Item = (&str, &str)> {
    message.lines().filter_map(|line| value(line, ACCEPT_KEY)?.split_once(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trailer(by: &str, files: &[&str]) -> Trailer {
        let flag = |file: &&str| Flag {
            verdict: Verdict::Broken,
            file: (*file).into(),
            why: "needs tdd".into(),
        };
        let flags = files.iter().map(flag).collect();
        Trailer { skills: "my skill,tdd".into(), by: by.into(), flags, ..Trailer::default() }
    }

    #[test]
    fn trailers_are_read_back_from_a_squashed_message_with_crlf() {
        let both = [trailer("a", &["it's \"$x\" #1.rs", "é\\.rs"]), trailer("b", &[])];
        let message = format!("Skill-Audit: set up\n\n{}\n\n* Two\n{}\n", both[0], both[1]);
        assert_eq!(parse(&message.replace('\n', "\r\n    ")).unwrap(), both);
        let left = String::from_utf8(without(message.as_bytes(), "a")).unwrap();
        assert_eq!(left, format!("Skill-Audit: set up\n\n\n* Two\n{}\n", both[1]));
    }

    #[test]
    fn many_flags_or_a_name_with_a_line_break_still_take_two_lines() {
        let text = trailer("a", &["a\nSkill-Audit-Accept: 1 x"; 50]).to_string();
        assert_eq!((text.lines().count(), acceptances(&text).count()), (2, 0));
        let flags = parse(&text).unwrap().remove(0).flags;
        assert_eq!(flags.last().unwrap().why, format!("{} more", 51 - flags.len()));
    }

    #[test]
    fn a_line_that_was_cut_is_an_error() {
        let text = trailer("a", &["a.rs"]).to_string();
        for cut in [" tdd'", " 'needs", " patch="] {
            assert!(parse(text.split(cut).next().unwrap()).is_err(), "{cut}");
        }
    }
}
