//! A diff as rows. It is the user's text, so a terminal gets nothing of it but text.

use super::row::{Row, Tone};

/// Changes to one file.
#[derive(Clone, Debug, PartialEq)]
pub struct Diff {
    /// The file's path, as views show it.
    pub name: String,
    /// What the reader must know first, such as that the change was discarded.
    pub notes: Vec<&'static str>,
    /// In unified format, with or without git's headers.
    pub text: String,
}

impl Diff {
    /// All of it, with the headers that a pager such as delta looks for.
    pub fn rows(&self) -> Vec<Row> {
        let mut rows: Vec<Row> = self.notes.iter().map(|note| Row::of(note, Tone::Warn)).collect();
        if self.text.starts_with("@@") {
            rows.extend(
                ["--- a", "+++ b"]
                    .map(|side| Row::of(&format!("{side}/{}", self.name), Tone::Title)),
            );
        } else if self.text.is_empty() {
            rows.insert(0, Row::of(&self.name, Tone::Title));
        }
        rows.extend(self.text.lines().map(row));
        rows
    }

    /// The rows from the first hunk on.
    pub fn hunks(&self) -> impl Iterator<Item = Row> {
        self.text.lines().skip_while(|line| !line.starts_with("@@")).map(row)
    }
}

fn row(line: &str) -> Row {
    let tone = match line.as_bytes().first() {
        _ if ["--- a/", "+++ b/", "diff "].iter().any(|start| line.starts_with(start)) => {
            Tone::Title
        }
        Some(b'+') => Tone::Added,
        Some(b'-') => Tone::Removed,
        Some(b'@') => Tone::Skill,
        _ => Tone::Plain,
    };
    Row::of(&line.replace('\t', "    "), tone)
}
