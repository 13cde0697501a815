//! Asks git which of the files that differ were edited, and which it only moved itself.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::key;
use super::listing::Difference;
use super::stamp::digest;
use crate::event::Millis;
use crate::project::Project;

/// With more paths than this, asking about the whole tree is quicker.
const MOST_PATHSPECS: usize = 100;

/// What a command's text shows it to do with git.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GitUse {
    /// Puts files in place from elsewhere in the repository: `checkout`, `pull` and the like.
    pub moves: bool,
    pub stashes: bool,
    /// Puts edits in the index, or commits them.
    pub stages: bool,
}

/// Where a repository stood before the command.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mark {
    /// The length of HEAD's log.
    log: u64,
    stash: Option<String>,
    /// While a merge, rebase or the like waits: whether each file that it touches has a conflict.
    merging: BTreeMap<u64, bool>,
    /// Whether it is a worktree other than its repository's main one.
    pub linked: bool,
}

/// What happened to HEAD since a mark.
#[derive(Default)]
pub struct History {
    /// The commit that it was on, if it has moved.
    pub left: Option<String>,
    commits: Vec<Commit>,
    /// Whether it also moved in another way.
    jumped: bool,
}

struct Commit {
    /// The one that it replaced as HEAD.
    from: String,
    to: String,
    second: i64,
    subject: String,
}

impl Commit {
    fn is_first(&self) -> bool {
        self.from.bytes().all(|digit| digit == b'0')
    }
}

fn head_log(project: &Project) -> Option<PathBuf> {
    Some(project.git_dir.as_ref()?.join("logs/HEAD"))
}

impl Mark {
    pub fn of(project: &Project, usage: GitUse) -> Self {
        let log = head_log(project).and_then(|log| fs::metadata(log).ok());
        let stash = usage.stashes.then(|| stash(project)).flatten();
        let waits = project.git_dir.as_ref().is_some_and(|git| git.join("MERGE_MSG").exists());
        let files = waits.then(|| status(project, &[])).flatten().unwrap_or_default();
        let staged = files.into_iter().filter(|(_, state)| !b"? ".contains(&state[0]));
        let merging = staged.map(|(path, state)| (key(&path), has_conflict(state))).collect();
        let linked = project.repo() != project.root;
        Mark { log: log.map_or(0, |log| log.len()), stash, merging, linked }
    }

    /// `None` where HEAD has no log to read.
    pub fn history(&self, project: &Project) -> Option<History> {
        let (mut log, mut lines) = (File::open(head_log(project)?).ok()?, Vec::new());
        log.seek(SeekFrom::Start(self.log)).and_then(|_| log.read_to_end(&mut lines)).ok()?;
        Some(History::read(&String::from_utf8_lossy(&lines)))
    }

    /// Drops the files that git moved, and those of `doubtful` that git finds unchanged.
    /// `digests` are of contents before the command. If git cannot tell, every file stays.
    pub fn sift(
        &self,
        project: &Project,
        usage: GitUse,
        files: &mut Vec<Difference>,
        doubtful: &HashSet<PathBuf>,
        digest_of: impl Fn(&Path) -> Option<u64>,
    ) -> Option<()> {
        let history = self.history(project).or_else(|| (!usage.stages).then(History::default))?;
        let moved = usage.moves || history.jumped;
        let asked = |file: &&Difference| moved || doubtful.contains(&file.path);
        let asked: Vec<&Path> = files.iter().filter(asked).map(|file| &*file.path).collect();
        if asked.is_empty() {
            return Some(());
        }
        let (status, mut committed) = (status(project, &asked)?, history.committed(project)?);
        if !moved {
            let is_edited = |path| status.contains_key(path) || committed.contains_key(path);
            let same: HashSet<_> = doubtful.iter().filter(|path| !is_edited(*path)).collect();
            files.retain(|file| !same.contains(&file.path));
            return Some(());
        }
        // A file that was committed as the command found it, and then left behind, is no edit.
        committed.retain(|path, commit| {
            digest_of(path).is_none_or(|was| blob(project, commit, path).map(digest) != Some(was))
        });
        let in_left = |left: &String| names(project, &["diff-tree", "-r", left, "HEAD"], &[]);
        let mut taken_away = history.left.as_ref().and_then(in_left).unwrap_or_default();
        let mut unstashed = HashSet::default();
        if usage.stashes {
            taken_away.extend(stashed_untracked(project, "refs/stash"));
        }
        if let Some(stash) = &self.stash {
            let differing = names(project, &["diff", stash], &asked)?;
            let tracked = status.iter().filter(|(_, state)| **state != *b"??");
            unstashed.extend(tracked.map(|(path, _)| path.clone()));
            unstashed.retain(|path| !differing.contains(path));
            unstashed.extend(stashed_untracked(project, stash));
        }
        files.retain(|file| match (status.get(&file.path), self.merging.get(&key(&file.path))) {
            _ if committed.contains_key(&file.path) => true,
            // A conflict was resolved, and the merge may have gone on from there.
            (_, Some(true)) if usage.stages => true,
            (None, Some(_)) => false,
            (None, None) => file.after.is_none() && !taken_away.contains(&file.path),
            (Some(&state), had_conflict) if has_conflict(state) => had_conflict == Some(&true),
            (Some([_, b' ']), _) if !usage.stages => false,
            (Some(_), _) => !unstashed.contains(&file.path),
        });
        Some(())
    }
}

fn has_conflict(state: [u8; 2]) -> bool {
    matches!(&state, [b'U', _] | [_, b'U'] | b"AA" | b"DD")
}

impl History {
    fn read(lines: &str) -> Self {
        let mut history = History::default();
        for line in lines.lines() {
            let (who, why) = line.split_once('\t').unwrap_or((line, ""));
            let is_id =
                |word: &&str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_hexdigit());
            let mut ids = who.split(' ').take_while(is_id).map(str::to_owned);
            let (Some(from), Some(to)) = (ids.next(), ids.next()) else { continue };
            history.left.get_or_insert_with(|| from.clone());
            match why.split_once(':') {
                Some(("commit" | "commit (amend)" | "commit (initial)" | "am", subject)) => {
                    let second = who.rsplit(' ').nth(1).and_then(|time| time.parse().ok());
                    let (second, subject) = (second.unwrap_or(0), subject.trim().to_owned());
                    history.commits.push(Commit { from, to, second, subject });
                }
                _ => history.jumped = true,
            }
        }
        history
    }

    pub fn since(mut self, time: Millis) -> Self {
        self.commits.retain(|commit| commit.second >= time / 1000 - 1);
        self
    }

    pub fn subjects(self) -> impl Iterator<Item = String> {
        self.commits.into_iter().map(|commit| format!("{:.7} {}", commit.to, commit.subject))
    }

    /// Whether the new commits begin with the repository's first.
    pub fn is_from_nothing(&self) -> bool {
        self.commits.first().is_some_and(Commit::is_first)
    }

    /// Each path in the new commits, with the last commit that changed it.
    pub fn committed(&self, project: &Project) -> Option<HashMap<PathBuf, String>> {
        let mut paths = HashMap::default();
        for commit @ Commit { from, to, .. } in &self.commits {
            let from = if commit.is_first() { "--root" } else { from };
            let changed = names(project, &["diff-tree", "-r", "--no-commit-id", from, to], &[])?;
            paths.extend(changed.into_iter().map(|path| (path, to.clone())));
        }
        Some(paths)
    }
}

pub fn ask(project: &Project, args: &[impl AsRef<OsStr>], paths: &[&Path]) -> Option<Vec<u8>> {
    let mut git = project.git();
    git.args(args).stderr(Stdio::null());
    if (1..=MOST_PATHSPECS).contains(&paths.len()) {
        git.arg("--").args(paths);
    }
    git.output().ok().filter(|answer| answer.status.success()).map(|answer| answer.stdout)
}

pub fn records(answer: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(0, answer)
        .map(move |end| &answer[std::mem::replace(&mut start, end + 1)..end])
}

pub fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The paths that one of git's diff commands lists.
fn names(project: &Project, command: &[&str], paths: &[&Path]) -> Option<HashSet<PathBuf>> {
    let args = [&command[..1], &["-z", "--name-only", "--no-renames"], &command[1..]].concat();
    Some(records(&ask(project, &args, paths)?).map(path).collect())
}

/// The two status letters of each file that is not clean; with no paths, in the whole tree.
pub fn status(project: &Project, paths: &[&Path]) -> Option<HashMap<PathBuf, [u8; 2]>> {
    let args = ["status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules"];
    let entry = |record: &[u8]| Some((path(record.get(3..)?), *record.first_chunk()?));
    Some(records(&ask(project, &args, paths)?).filter_map(entry).collect())
}

/// The lines added to and removed from text files since a commit.
pub fn line_counts(project: &Project, commit: &str, paths: &[&Path]) -> Vec<(PathBuf, (u32, u32))> {
    let answer = ask(project, &["diff-index", "--numstat", "-z", "--no-renames", commit], paths);
    let entry = |record: &[u8]| {
        let mut fields = record.splitn(3, |&byte| byte == b'\t');
        let mut count = || str::from_utf8(fields.next()?).ok()?.parse().ok();
        let lines = (count()?, count()?);
        Some((path(fields.next()?), lines))
    };
    records(&answer.unwrap_or_default()).filter_map(entry).collect()
}

/// The sizes of files in a commit.
pub fn sizes(project: &Project, commit: &str, paths: &[&Path]) -> HashMap<PathBuf, u64> {
    let entry = |record: &[u8]| {
        let (about, name) = record.split_at(memchr::memchr(b'\t', record)?);
        Some((path(&name[1..]), str::from_utf8(about).ok()?.rsplit(' ').next()?.parse().ok()?))
    };
    let answer = ask(project, &["ls-tree", "-rlz", commit], paths);
    records(&answer.unwrap_or_default()).filter_map(entry).collect()
}

/// A file's content in a commit.
pub fn blob(project: &Project, commit: &str, file: &Path) -> Option<Vec<u8>> {
    let name = [commit.as_ref(), file.as_os_str()].join(OsStr::new(":"));
    ask(project, &["cat-file".as_ref(), "blob".as_ref(), name.as_os_str()], &[])
}

fn stash(project: &Project) -> Option<String> {
    let id = ask(project, &["rev-parse", "-q", "--verify", "refs/stash"], &[])?;
    Some(String::from_utf8_lossy(&id).trim().to_owned())
}

fn stashed_untracked(project: &Project, stash: &str) -> Vec<PathBuf> {
    let answer = ask(project, &["ls-tree", "-rz", "--name-only", &format!("{stash}^3")], &[]);
    records(&answer.unwrap_or_default()).map(path).collect()
}
