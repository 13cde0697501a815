//! A session's id, which also names its files.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A session's id in the form that names its files, so it is never a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionId(String);

/// Takes an id that was already encoded: a log's file name, or an id from a saved state.
impl TryFrom<String> for SessionId {
    type Error = String;

    fn try_from(stem: String) -> Result<Self, String> {
        if matches!(stem.as_str(), "" | "." | "..") || stem.contains(['/', '\0']) {
            return Err(format!("{stem:?} is not a session id"));
        }
        Ok(Self(stem))
    }
}

impl SessionId {
    /// Takes a host's id. Anything but letters, digits and `-_.` is percent-encoded.
    pub fn new(id: &str) -> Self {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        const LONGEST: usize = 200;
        let mut stem = utf8_percent_encode(id, ESCAPED).to_string();
        if stem.is_empty() {
            stem.push_str("unknown");
        } else if stem.starts_with('.') {
            stem.replace_range(..1, "%2E");
        }
        if stem.len() > LONGEST {
            stem.truncate(LONGEST - 64);
            stem.push_str(&hex::encode(Sha256::digest(id)));
        }
        Self(stem)
    }

    /// The whole id.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Eight characters that tell it from others, as views show it. They are the last ones where
    /// the id starts with a time, as `ses_…` and a UUID of version 7 do.
    pub fn short(&self) -> &str {
        let id = self.0.as_bytes();
        let starts_with_time =
            (id.len() == 30 && id.starts_with(b"ses_")) || (id.len() == 36 && id[13..15] == *b"-7");
        self.0
            .get(id.len().saturating_sub(8)..)
            .filter(|_| starts_with_time)
            .unwrap_or(self.start())
    }

    /// The first eight characters.
    pub(crate) fn start(&self) -> &str {
        self.0.char_indices().nth(8).map_or(&self.0, |(end, _)| &self.0[..end])
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[test]
fn a_session_id_is_always_one_plain_file_name() {
    assert_eq!(SessionId::new("../x").as_str(), "%2E.%2Fx");
    assert_eq!(SessionId::new("").as_str(), "unknown");
    assert_eq!(SessionId::new("ses_1-a").as_str(), "ses_1-a");
    let (a, b) = ("x".repeat(5000) + "a", "x".repeat(5000) + "b");
    assert_ne!(SessionId::new(&a), SessionId::new(&b));
    assert_eq!(SessionId::new(&a).as_str().len(), 200);
}
