//! Finds the shell commands in the JavaScript that a model sends in Codex's code mode.
//!
//! The script is not run. Only its string literals are read, which is how models write commands.

use std::path::PathBuf;

use super::row::PATCH_START;
use crate::hosts::shared::skills::FILE_NAME;

/// Each command, with the directory that it names.
pub fn commands(source: &str) -> Vec<(String, PathBuf)> {
    let (mut commands, mut variables) = (Vec::<(String, PathBuf)>::new(), String::new());
    let mut dir = PathBuf::new();
    for (key, text) in literals(source) {
        let names_skill = text.contains(FILE_NAME) && !text.contains(PATCH_START);
        match &*key {
            "cmd" | "command" => commands.push((text, dir.clone())),
            "workdir" => {
                dir = text.into();
                commands.last_mut().into_iter().for_each(|(_, last)| last.clone_from(&dir));
            }
            // The script may loop over a list of commands, or of paths for `cat ${path}`.
            _ if names_skill && text.contains(' ') => commands.push((text, dir.clone())),
            _ if names_skill => {
                let value = shlex::try_quote(&text).unwrap_or_default();
                variables += &format!("path={value}; ");
            }
            _ => {}
        }
    }
    let uses_variable = |(command, _): &&mut (String, PathBuf)| command.contains("${");
    commands.iter_mut().filter(uses_variable).for_each(|(it, _)| it.insert_str(0, &variables));
    commands
}

/// Whether the script prints its command's output as it is, so that none of it is missing.
pub fn prints_all(source: &str) -> bool {
    source.contains(".output)") && source.matches(".output").count() == 1
}

/// Each string literal, with the key whose value it is, or else with an empty key.
fn literals(source: &str) -> Vec<(String, String)> {
    let (mut found, mut chars) = (Vec::new(), source.chars().peekable());
    // The latest word or string, and what that was at the latest `:`.
    let (mut word, mut key) = (String::new(), String::new());
    while let Some(next) = chars.next() {
        match next {
            '"' | '\'' | '`' => {
                word = literal(&mut chars, next);
                found.push((std::mem::take(&mut key), word.clone()));
            }
            '/' if chars.peek() == Some(&'/') => _ = chars.find(|&c| c == '\n'),
            ':' => key = std::mem::take(&mut word),
            _ if next.is_whitespace() => {}
            _ if next.is_alphanumeric() || next == '_' => word.push(next),
            _ => (word, key) = Default::default(),
        }
    }
    found
}

/// Reads up to the closing quote.
fn literal(chars: &mut impl Iterator<Item = char>, quote: char) -> String {
    let mut text = String::new();
    while let Some(next) = chars.next().filter(|&next| next != quote) {
        text.extend(match next {
            '\\' => chars.next().map(|escaped| match escaped {
                'n' => '\n',
                't' => '\t',
                other => other,
            }),
            plain => Some(plain),
        });
    }
    text
}

#[test]
fn commands_are_found_in_each_way_that_a_script_writes_them() {
    let found = |source| {
        let commands = commands(source).into_iter();
        commands.map(|(text, dir)| format!("{}> {text}", dir.display())).collect::<Vec<_>>()
    };
    let two = r#"// don't
        await tools.exec_command({"cmd": "echo \"a\"\nls", workdir: '/w'}); f({ cmd : `pwd` })"#;
    assert_eq!(found(two), ["/w> echo \"a\"\nls", "/w> pwd"]);
    assert_eq!(found("for (const cmd of ['cat a/SKILL.md']) f({cmd})"), ["> cat a/SKILL.md"]);
    let paths = "['a/SKILL.md'].map(p => f({cmd: `cat ${p}`}))";
    assert_eq!(found(paths), ["> path=a/SKILL.md; cat ${p}"]);
    assert!(found("tools.apply_patch('*** Begin Patch\\n*** Delete File: a/SKILL.md')").is_empty());
}
