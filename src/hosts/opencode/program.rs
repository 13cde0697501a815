//! How opencode is started for a hand-off.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::hosts::shared::install::version::printed_by;
use crate::settings::Settings;
use crate::store::{Store, files};

/// The program, as far as its two versions are started differently.
pub struct Program {
    path: PathBuf,
    is_version_1: bool,
}

impl Program {
    /// Asking takes opencode 1 about 0.4 s, so the answer is kept until the program's file changes.
    pub fn at(path: PathBuf, settings: &Settings) -> Self {
        let key = format!("{:?} ", files::stamp(&path));
        let kept = files::read_whole(&version_file(settings)).unwrap_or_default();
        let version = kept.strip_prefix(key.as_bytes()).map(<[u8]>::to_vec).unwrap_or_else(|| {
            let version = printed_by(Command::new(&path)).unwrap_or_default().into_bytes();
            // If this fails, we ask again next time.

            let _ = files::replace(&version_file(settings), &[key.as_bytes(), &version].concat());
            version
        });
        // Version 1 prints only its number, and version 2 `opencode v2.2.5`.
        Program { path, is_version_1: !version.starts_with(b"opencode v") }
    }

    /// For after a failure. The file may be a version manager's, which an upgrade does not change.
    pub fn forget_version(settings: &Settings) {
        let _ = files::remove(&version_file(settings));
    }

    /// Without `--standalone`, opencode 2 leaves the work to its background service. That goes on
    /// when the command is killed, and does not get our environment.
    pub fn command(&self, name: &str) -> Command {
        let mut command = Command::new(&self.path);
        command.arg(name).args((!self.is_version_1).then_some("--standalone"));
        command
    }

    /// The prompt goes to its stdin, the only way that it arrives unchanged.
    pub fn run(&self, dir: &Path, model: Option<&str>, approve_all: bool) -> Command {
        let mut command = self.command("run");
        // opencode prefers `PWD` to its real directory, and `OPENCODE_PURE` would turn off our plugin.
        command.current_dir(dir).env("PWD", dir).env_remove("OPENCODE_PURE");
        command.args(["--format", "json"]);
        if self.is_version_1 {
            command.arg("--dir").arg(dir);
        }
        command.args(model.into_iter().flat_map(|model| ["--model", model]));
        command.args(approve_all.then_some("--auto"));
        command
    }
}

fn version_file(settings: &Settings) -> PathBuf {
    Store::new(&settings.dir).state_dir().join("opencode-version")
}
