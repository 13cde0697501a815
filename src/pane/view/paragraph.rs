//! Wraps text to the width of the pane.

use crate::render::cells;
use crate::render::row::{Row, Tone};

/// Text wrapped to the pane, indented where there is room for that.
pub fn paragraph(text: &str, tone: Tone, indent: usize, width: usize) -> Vec<Row> {
    let indent = if width >= indent + 12 { indent } else { 0 };
    let text = cells::aligned(text);
    let lines = cells::wrap(&text, width - indent);
    lines.into_iter().map(|line| Row::default().padded(indent).with(line, tone)).collect()
}
