//! Reads the small files that people write by hand, and says where a mistake in one is.

use std::io;
use std::path::Path;

/// Reads a small file that people write by hand; `None` if there is none.
pub fn read_typed(path: &Path) -> io::Result<Option<String>> {
    const LIMIT: u64 = 1 << 20;
    match std::fs::metadata(path) {
        Err(e) if matches!(e.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
        // Opening a FIFO would hold up the agent.
        Ok(file) if !file.is_file() => Err(io::Error::other("not a regular file")),
        Ok(file) if file.len() > LIMIT => Err(io::Error::other("larger than the limit of 1 MB")),
        Ok(_) => Ok(Some(encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.into_owned())),
    }
}

/// The line of `text` that holds byte `offset`, from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// A TOML error on one line, with its line number.
pub fn toml_problem(text: &str, error: &toml::de::Error) -> String {
    let line = line_at(text, error.span().map_or(0, |span| span.start));
    let problem = format!("line {line}: {}", error.message().trim().replace('\n', "; "));
    let mut characters = text.lines().nth(line - 1).unwrap_or_default().chars();
    match characters.find_map(|c| Some((look_alike(c)?, u32::from(c)))) {
        // In a file that is valid TOML, the character is part of a string or a comment.
        Some((name, code)) if text.parse::<toml::Table>().is_err() => {
            format!("{problem}; the line has {name} (U+{code:04X})")
        }
        _ => problem,
    }
}

/// Names a character that comes with pasted text and is hard to tell from what TOML expects.
fn look_alike(c: char) -> Option<&'static str> {
    match c {
        '‘' | '’' | '“' | '”' => Some("a curly quote"),
        '\u{200b}' | '\u{2060}' | '\u{feff}' => Some("an invisible character"),
        _ if c.is_whitespace() && !c.is_ascii() => Some("a special kind of space"),
        _ => None,
    }
}

#[test]
fn a_character_that_only_looks_right_is_named() {
    let problem = |line: &str| {
        let text = format!("first = 'no\u{a0}mistake'\n{line}\nlast = '“nor here”'\n");
        toml_problem(&text, &text.parse::<toml::Table>().unwrap_err())
    };
    for (line, named) in [
        ("mode =\u{a0}'warn'", "a special kind of space (U+00A0)"),
        ("mode\u{a0}= 'warn'", "a special kind of space (U+00A0)"),
        ("\u{a0}\u{a0}mode = 'warn'", "a special kind of space (U+00A0)"),
        ("mode = 'warn'\u{3000}", "a special kind of space (U+3000)"),
        ("paths = ['a',\u{a0}'b']", "a special kind of space (U+00A0)"),
        ("\u{a0}", "a special kind of space (U+00A0)"),
        ("mode = “warn”", "a curly quote (U+201C)"),
        ("mode = \"warn”", "a curly quote (U+201D)"),
        ("\u{200b}mode = 'warn'", "an invisible character (U+200B)"),
    ] {
        let said = problem(line);
        assert!(said.starts_with("line 2: ") && said.ends_with(named), "{line:?}: {said}");
    }
    assert!(!problem("mode = warn").contains("U+"));
    let valid = "count = 'it’s three'";
    let wrong_type = toml::from_str::<std::collections::BTreeMap<String, u8>>(valid).unwrap_err();
    assert!(!toml_problem(valid, &wrong_type).contains("U+"));
}
