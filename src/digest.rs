//! A quick hash with no key, for caches and for noticing changes.

use std::hash::{BuildHasher, Hash};

/// It is stable only within one build, so it never goes into a log.
pub fn digest(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
