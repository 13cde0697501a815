//! Rows of toned spans as terminal text, in the colours of zellij's theme.

use serde::Deserialize;
use zellij_tile::prelude::{PaletteColor, Styling};

#[derive(PartialEq, Deserialize)]
pub struct Row {
    spans: Vec<Span>,
    #[serde(default)]
    selected: bool,
}

#[derive(PartialEq, Deserialize)]
struct Span {
    text: String,
    tone: Tone,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Tone {
    Dim,
    Title,
    Skill,
    Warn,
    Error,
    Added,
    Removed,
    #[serde(other)]
    Plain,
}

#[derive(Default)]
pub struct Theme {
    pub colour: bool,
    /// `None` until zellij has sent it.
    pub styling: Option<Styling>,
}

impl Theme {
    /// Lines do not wrap, so that rows laid out for the size before a resize are merely cut.
    pub fn paint(&self, rows: &[Row], height: usize) -> String {
        let mut text = String::from("\x1b[?7l");
        for (line, row) in (1..=height).zip(rows) {
            text += &format!("\x1b[{line};1H");
            for span in &row.spans {
                // A selected row is in reverse video, where colours would show as coloured blocks.
                let style = if row.selected { "7".into() } else { self.style(span.tone) };
                text += &format!("\x1b[{style}m{}\x1b[m", span.text);
            }
        }
        text
    }

    /// The SGR parameters of a tone.
    fn style(&self, tone: Tone) -> String {
        let weight = match tone {
            Tone::Dim => "2",
            Tone::Title | Tone::Warn | Tone::Error => "1",
            Tone::Plain | Tone::Skill | Tone::Added | Tone::Removed => "0",
        };
        let hue = self.styling.filter(|_| self.colour).and_then(|theme| match tone {
            Tone::Skill => Some(theme.text_unselected.emphasis_1),
            Tone::Warn => Some(theme.text_unselected.emphasis_0),
            Tone::Added => Some(theme.exit_code_success.base),
            Tone::Error | Tone::Removed => Some(theme.exit_code_error.base),
            Tone::Plain | Tone::Dim | Tone::Title => None,
        });
        match hue {
            Some(PaletteColor::Rgb((r, g, b))) => format!("{weight};38;2;{r};{g};{b}"),
            Some(PaletteColor::EightBit(index)) => format!("{weight};38;5;{index}"),
            None => weight.into(),
        }
    }
}

/// A message in place of the pane, broken into lines of at most `width` characters.
pub fn notice(message: &str, width: usize) -> Vec<Row> {
    let width = width.max(1);
    let mut lines: Vec<Vec<char>> = Vec::new();
    for word in message.split(|c: char| c.is_whitespace() || c.is_control()) {
        let word: Vec<char> = word.chars().collect();
        for piece in word.chunks(width) {
            match lines.last_mut().filter(|line| line.len() + piece.len() < width) {
                Some(line) => line.extend([' '].iter().chain(piece)),
                None => lines.push(piece.to_vec()),
            }
        }
    }
    let row = |text, tone| Row { spans: vec![Span { text, tone }], selected: false };
    let body = lines.into_iter().map(|line| row(String::from_iter(line), Tone::Plain));
    std::iter::once(row("Skill audit".into(), Tone::Error)).chain(body).collect()
}
