//! The log reader, on bytes that arrive in any pieces and in any state of damage.

use std::io::Write;

use proptest::prelude::*;

use super::Follower;
use crate::timeline::Timeline;
use crate::timeline::tests::{event, scripts, seeded};

/// Splices to make in a text: where, how much goes, and what comes.
pub(crate) fn splices() -> impl Strategy<Value = Vec<(usize, usize, Vec<u8>)>> {
    let pieces = [
        "\n",
        "\n{",
        "\r\n",
        "\"",
        "}",
        "[",
        "\\",
        "\\ud83d",
        "null",
        "-9",
        "99999999999999999999",
        "\u{feff}",
        "é",
    ];
    let piece = prop::sample::select(pieces.to_vec()).prop_map(|piece| piece.as_bytes().to_vec());
    let inserted = prop_oneof![piece, prop::collection::vec(any::<u8>(), 0..3)];
    prop::collection::vec((any::<usize>(), 0usize..6, inserted), 0..5)
}

pub(crate) fn spliced(mut bytes: Vec<u8>, splices: Vec<(usize, usize, Vec<u8>)>) -> Vec<u8> {
    for (at, removed, inserted) in splices {
        let at = at % (bytes.len() + 1);
        bytes.splice(at..bytes.len().min(at + removed), inserted);
    }
    bytes
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn following_a_growing_log_equals_reading_it_at_the_end(
        script in scripts(),
        splices in splices(),
        pretty in any::<bool>(),
        piece in 20usize..400,
    ) {
        let write = if pretty { serde_json::to_string_pretty } else { serde_json::to_string };
        let lines = script.iter().map(|line| write(&serde_json::json!(event(line))).unwrap() + "\n");
        let log = spliced(lines.collect::<String>().into_bytes(), splices);
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let fresh = |file: &tempfile::NamedTempFile| (Follower::new(file.path().into()), Timeline::new(1_800_000));
        let (mut follower, mut followed) = fresh(&file);
        for piece in log.chunks(piece) {
            file.write_all(piece).unwrap();
            follower.fold_into(&mut followed).unwrap();
        }
        let (mut reader, mut whole) = fresh(&file);
        reader.fold_into(&mut whole).unwrap();
        prop_assert_eq!(followed.entries(), whole.entries());
        prop_assert_eq!(followed.damaged, whole.damaged);
    }

    #[test]
    fn rules_and_masking_take_any_text(splices in splices(), limit in 0usize..80) {
        let text = "[[rule]]\npaths = ['a/**', '!{b,c}']\nskills = ['x'] # --token 'a' u://a:b@c";
        let text = String::from_utf8_lossy(&spliced(text.into(), splices)).into_owned();
        prop_assert!(crate::mask::masked(&text, limit).chars().count() <= limit);
        match crate::rules::Rules::parse(&text) {
            Ok(rules) => rules.rules.iter().for_each(|rule| _ = rule.covers("a/é")),
            Err(problem) => prop_assert!(problem.starts_with("line ")),
        }
    }
}
