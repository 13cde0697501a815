//! Which coding agent a session belongs to.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize};

/// A coding agent, identified by its name. [`Host::all`] lists those that this version records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Host(&'static str);

impl Host {
    pub(crate) const fn new(name: &'static str) -> Self {
        Host(name)
    }

    /// The host that a log or a state file names. Any name is kept, because a newer version may
    /// have recorded a host that this one does not know.
    fn from_stored(name: &str) -> Self {
        // Each distinct name is allocated once and never freed, so that a `Host` can be `Copy`.
        static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        let name = names.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
        names.insert(name);
        Host(name)
    }

    /// Its name in logs and on the command line, which is also the name of its program.
    pub fn name(self) -> &'static str {
        self.0
    }
}

impl<'de> Deserialize<'de> for Host {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|name| Host::from_stored(&name))
    }
}
