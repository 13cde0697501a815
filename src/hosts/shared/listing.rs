//! How much of each skill's description a host gave to its model.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::front_matter::text_in;
use super::skills::{InstalledSkill, read};
use super::transcript::time;
use crate::event::Millis;
use crate::render::cells::one_line;
use crate::store::files::open_to_read;
use crate::store::modified;

/// The list of skills that a host gave its model, as a transcript has it.
///
/// How much of each description fits depends on the model, the settings and the other skills. So we
/// read what the host did, and do not work it out again.
pub struct Listing {
    text: String,
    on_one_line: String,
    at: Millis,
}

impl Listing {
    /// The list is among the first rows of a session.
    const MOST_ROWS: usize = 40;

    /// The list in the first of these transcripts that has one. `text_of` finds it in a row that
    /// holds `mark`.
    pub fn first_in(
        transcripts: impl IntoIterator<Item = PathBuf>,
        mark: &str,
        text_of: impl Fn(&Value) -> Option<&str>,
    ) -> Option<Listing> {
        let of_row = |row: String| {
            let row: Value = serde_json::from_str(row.contains(mark).then_some(&row)?).ok()?;
            let at = time(row["timestamp"].as_str()?)?;
            let text = text_of(&row)?;
            Some(Listing { text: text.into(), on_one_line: one_line(text), at })
        };
        let in_file = |file: &Path| {
            let rows = BufReader::new(open_to_read(file).ok()?.0).lines();
            rows.map_while(Result::ok).take(Self::MOST_ROWS).find_map(of_row)
        };
        transcripts.into_iter().find_map(|file| in_file(&file))
    }

    /// Says how much of a skill's description is in the list, unless it is all there. `ends` are
    /// what the host writes after a description that it has cut.
    pub fn shortened(&self, skill: &InstalledSkill, ends: &[&str]) -> Option<String> {
        // The list says nothing about a text that was written later.
        if modified(&skill.file.metadata().ok()?) > self.at {
            return None;
        }
        let description = one_line(&text_in(&read(&skill.file)?, "description")?);
        let entry = format!("- {}", skill.name);
        let shown = if self.text.lines().any(|line| line == entry) {
            ""
        } else {
            let (_, listed) = self.on_one_line.split_once(&format!("{entry}: "))?;
            let same = listed.chars().zip(description.chars()).take_while(|(a, b)| a == b);
            let (shown, rest) = listed.split_at(same.map(|(it, _)| it.len_utf8()).sum());
            ends.iter()
                .any(|end| rest.trim_start_matches([' ', '.']).starts_with(end))
                .then_some(shown)?
        };
        let [shown, whole] = [shown.trim_end(), &description].map(|text| text.chars().count());
        let part = match shown {
            0 => "its name but not its description".into(),
            _ => format!("only {shown} of the {whole} characters of its description"),
        };
        (shown < whole).then(|| format!("in the latest session here, the model was given {part}"))
    }
}
