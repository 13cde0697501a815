//! No reader panics, whatever has become of a transcript.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;

use super::{named, read};
use crate::settings::Settings;
use crate::timeline::tests::seeded;

const SAMPLES: [&str; 8] = [
    "claude/tools.jsonl",
    "claude/typed.jsonl",
    "codex/rollout-bare.jsonl",
    "codex/rollout-calls.jsonl",
    "codex/rollout-direct-tools.jsonl",
    "opencode/export.json",
    "cc-skill-trace/events.jsonl",
    "cc-skill-trace/sess-a.jsonl",
];

proptest! {
    #![proptest_config(seeded())]
    #[test]
    fn a_mutated_transcript_never_panics_and_is_read_in_order(
        sample in prop::sample::select(&SAMPLES[..]),
        edits in prop::collection::vec((any::<Index>(), "[\"\\\\\n{}\\[\\]9:,<>/é-]{0,20}", 0..12usize), 0..24),
    ) {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/history");
        let mut bytes = fs::read(fixtures.join(sample)).unwrap();
        for (at, text, cut) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + cut), text.bytes());
        }
        let home = tempfile::tempdir().unwrap();
        let file = home.path().join(Path::new(sample).file_name().unwrap());
        fs::write(&file, bytes).unwrap();
        let settings = Settings::from_environment(vec![("HOME".into(), home.path().into())]);
        let files = named(&file, &mut Vec::new()).unwrap_or_default();
        let reading = read(&files.iter().collect::<Vec<_>>(), &settings);
        prop_assert!(reading.steps.is_sorted_by_key(|past| past.at));
    }
}
