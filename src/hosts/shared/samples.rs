//! What each host supplies for the tests that run over all hosts.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use serde_json::Value;

pub struct Samples {
    /// Hook payloads, one to a line. They include a prompt and an edit that succeeded.
    pub payloads: &'static str,
    /// The payload of session `s` that asks whether it may edit this file.
    pub before_edit: fn(&Path) -> Value,
    /// A JSON pointer to where the host looks for the reason of a denial.
    pub deny_reason: &'static str,
    /// Puts a transcript with an edit where the host keeps them, below this home folder.
    pub write_transcript: fn(&Path),
    /// The folder of a project's skills.
    pub skill_folder: &'static str,
    /// A file below the home folder that decides whether the host calls our hook.
    pub registration_file: &'static str,
}

/// Writes a file, and makes its folders.
pub fn write(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

/// Random replacements in a text: where, how many bytes go, and what comes instead.
type Damage = Vec<(prop::sample::Index, usize, String)>;

pub fn damage() -> impl Strategy<Value = Damage> {
    let piece =
        r#"(\PC|[\n"$*@+{}\[\],:-]|\\n|\\ud83d|null|4294967295|@@ -1 \+|\*\*\* Move to: ){0,3}"#;
    prop::collection::vec((any::<prop::sample::Index>(), 0..12_usize, piece), 1..4)
}

pub fn damaged(text: &str, damage: &Damage) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (at, lost, piece) in damage {
        let at = at.index(bytes.len() + 1);
        bytes.splice(at..bytes.len().min(at + lost), piece.bytes());
    }
    bytes
}
