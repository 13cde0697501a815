//! A line of toned text that knows its width in cells, and tables of those.

use std::io::{self, Write};

use serde::Serialize;

use super::cells;

/// What a piece of text means. Each surface picks the colour from its own theme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Plain,
    Dim,
    Title,
    Skill,
    Warn,
    Error,
    Added,
    Removed,
}

impl Tone {
    /// The SGR parameters: ANSI colours only, which suit light and dark themes.
    fn sgr(self) -> &'static str {
        match self {
            Tone::Plain => "",
            Tone::Dim => "2",
            Tone::Title => "1",
            Tone::Skill => "36",
            Tone::Warn => "33",
            Tone::Error => "1;31",
            Tone::Added => "32",
            Tone::Removed => "31",
        }
    }

    /// Writes `text`, which must be safe to show, in this tone if `colour` is on.
    pub fn write(self, out: &mut impl Write, text: &[u8], colour: bool) -> io::Result<()> {
        if !colour || self == Tone::Plain {
            return out.write_all(text);
        }
        write!(out, "\x1b[{}m", self.sgr())?;
        out.write_all(text)?;
        out.write_all(b"\x1b[0m")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Span {
    pub text: String,
    pub tone: Tone,
}

/// Whatever is added to a row is made safe to show first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Row {
    pub spans: Vec<Span>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub selected: bool,
}

impl Row {
    pub fn of(text: &str, tone: Tone) -> Self {
        Row::default().with(text, tone)
    }

    pub fn with(mut self, text: &str, tone: Tone) -> Self {
        let text = cells::aligned(text);
        match self.spans.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.tone == tone || text.trim_start().is_empty() => {
                last.text.push_str(&text)
            }
            _ => self.spans.push(Span { text: text.into_owned(), tone }),
        }
        self
    }

    pub fn then(self, more: &Row) -> Self {
        more.spans.iter().fold(self, |row, span| row.with(&span.text, span.tone))
    }

    /// The parts that are not empty, with a dim `separator` between them.
    pub fn joined(parts: impl IntoIterator<Item = Row>, separator: &str) -> Self {
        let parts = parts.into_iter().filter(|part| !part.spans.is_empty());
        parts.reduce(|row, part| row.with(separator, Tone::Dim).then(&part)).unwrap_or_default()
    }

    /// With `right` at the right edge. The row is cut to make room for it.
    pub fn beside(self, right: &Row, width: usize, ellipsis: &str) -> Self {
        match right.width() {
            0 => self,
            taken => {
                let room = width.saturating_sub(taken + 1);
                self.cut(room, ellipsis).padded(width.saturating_sub(taken)).then(right)
            }
        }
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(|span| cells::width(&span.text)).sum()
    }

    /// Without the spaces that it starts with.
    pub fn trimmed(self) -> Self {
        self.spans.iter().fold(Row::default(), |row, Span { text, tone }| {
            let text = if row.spans.is_empty() { text.trim_start() } else { text };
            row.with(text, *tone)
        })
    }

    /// Adds spaces up to `width`.
    pub fn padded(self, width: usize) -> Self {
        let gap = " ".repeat(width.saturating_sub(self.width()));
        self.with(&gap, Tone::Plain)
    }

    /// Adds the first of `choices` that fits at the right edge with a space before it.
    pub fn with_right(self, width: usize, choices: &[Row]) -> Self {
        let room = width.saturating_sub(self.width() + 1);
        match choices.iter().find(|choice| (1..=room).contains(&choice.width())) {
            Some(choice) => self.padded(width - choice.width()).then(choice),
            None => self,
        }
    }

    /// No wider than `width`, ending in `ellipsis` if anything was lost.
    pub fn cut(mut self, width: usize, ellipsis: &str) -> Self {
        // No character takes more cells than bytes.
        let bytes: usize = self.spans.iter().map(|span| span.text.len()).sum();
        if bytes <= width || self.width() <= width {
            return self;
        }
        let ellipsis = if width > cells::width(ellipsis) { ellipsis } else { "" };
        let mut room = width - cells::width(ellipsis);
        for index in 0..self.spans.len() {
            let span = &mut self.spans[index];
            let kept = cells::head(&span.text, room).len();
            if kept < span.text.len() {
                span.text.replace_range(kept.., ellipsis);
                self.spans.truncate(index + 1);
                break;
            }
            room -= cells::width(&span.text);
        }
        self
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    /// Writes the row and a newline.
    pub fn write(&self, out: &mut impl Write, colour: bool) -> io::Result<()> {
        for span in &self.spans {
            span.tone.write(out, span.text.as_bytes(), colour)?;
        }
        out.write_all(b"\n")
    }
}

/// How a column aligns its cells, and its least width.
#[derive(Clone, Copy)]
pub enum Column {
    Left(usize),
    Right(usize),
}

/// A row for each line. Each column is as wide as its widest cell, with two spaces before the next.
pub fn table(columns: &[Column], lines: &[impl AsRef<[Row]>]) -> Vec<Row> {
    let (mut rows, mut start) = (vec![Row::default(); lines.len()], 0);
    for (index, &column) in columns.iter().enumerate() {
        let cells = lines.iter().map(|line| &line.as_ref()[index]);
        let (Column::Left(least) | Column::Right(least)) = column;
        let width = cells.clone().map(Row::width).fold(least, usize::max);
        for (row, cell) in rows.iter_mut().zip(cells) {
            let indent = match column {
                Column::Left(_) => 0,
                Column::Right(_) => width - cell.width(),
            };
            *row = std::mem::take(row).padded(start + indent).then(cell);
        }
        start += width + 2;
    }
    rows
}
