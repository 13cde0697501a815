//! When each host was installed, and when its hooks last ran. Each time is that of an empty file.

use std::fs::File;
use std::path::PathBuf;
use std::time::SystemTime;

use super::files::open_private;
use super::{Store, modified};
use crate::event::Millis;
use crate::host::Host;

#[derive(Clone, Copy)]
pub enum Mark {
    /// From then on its hooks should write to this store.
    Expected,
    /// One of its turns began or ended.
    Heard,
}

impl Store {
    fn mark_path(&self, host: Host, mark: Mark) -> PathBuf {
        let suffix = match mark {
            Mark::Expected => "expected",
            Mark::Heard => "heard",
        };
        self.state_dir().join("hosts").join(format!("{}.{suffix}", host.name()))
    }

    pub(crate) fn mark_host(&self, host: Host, mark: Mark) {
        let file = open_private(&self.mark_path(host, mark), File::options().write(true));
        // If this fails, `Store::trouble` says why.
        let _ = file.and_then(|(file, _)| file.set_modified(SystemTime::now()));
    }

    pub(crate) fn host_marked(&self, host: Host, mark: Mark) -> Option<Millis> {
        Some(modified(&self.mark_path(host, mark).metadata().ok()?))
    }
}
