//! Everything that we ask of git: its layout on disk, its commands, its reflog, its settings
//! and its ignore rules.
//!
//! The hook needs the layout on every edit, so that is read from git's small files, as are the
//! settings. For everything else we run `git`, which knows every repository format.

mod config;
mod ignore;
mod layout;
mod query;
pub mod reflog;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use config::Config;
pub use ignore::{IgnoreSettings, Patterns};
pub use layout::git_dir_of;
pub use query::has_conflict;

/// With more paths than this, asking about the whole tree is quicker.
const MOST_PATHSPECS: usize = 100;

/// A working directory as git sees it. A query gives `None`, or nothing, if git fails.
#[derive(Clone, Copy)]
pub struct Checkout<'c> {
    pub root: &'c Path,
    /// This worktree's own git folder; `None` outside git.
    pub git_dir: Option<&'c Path>,
}

impl Checkout<'_> {
    /// Runs git here, and returns its output whatever its exit code.
    pub fn run(self, args: &[impl AsRef<OsStr>]) -> std::io::Result<std::process::Output> {
        self.command().args(args).stderr(Stdio::null()).output()
    }

    /// `git` in this folder, still without a subcommand.
    pub fn command(self) -> Command {
        let mut git = Command::new("git");
        git.args(["--literal-pathspecs", "--no-optional-locks", "-C"]).arg(self.root);
        git.stdin(Stdio::null());
        git
    }

    /// What a command prints about `paths`. With none, or very many, it covers the whole tree.
    fn output(self, args: &[impl AsRef<OsStr>], paths: &[&Path]) -> Option<Vec<u8>> {
        let mut args: Vec<&OsStr> = args.iter().map(AsRef::as_ref).collect();
        if (1..=MOST_PATHSPECS).contains(&paths.len()) {
            args.push("--".as_ref());
            args.extend(paths.iter().map(|path| path.as_os_str()));
        }
        self.run(&args).ok().filter(|output| output.status.success()).map(|output| output.stdout)
    }

    /// What a command prints, as trimmed text; `None` if that is empty.
    pub fn text(self, args: &[&str]) -> Option<String> {
        let text = String::from_utf8_lossy(&self.output(args, &[])?).trim().to_owned();
        (!text.is_empty()).then_some(text)
    }
}

/// The records of git's `-z` output, each of which ends in NUL.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(0, output)
        .map(move |end| &output[std::mem::replace(&mut start, end + 1)..end])
}

pub fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
