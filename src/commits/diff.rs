//! Reads commits and their changed lines from `git log -p` and `git diff`.

use anyhow::{Result, bail};
use sha2::{Digest, Sha256};

use crate::event::Millis;
use crate::fingerprint::letters;
use crate::git::Checkout;
use crate::store::modified;

/// These override the user's settings, so that every clone reads the same diff.
const PLAIN: &str = "-U0 -M --no-prefix --no-color --no-ext-diff --no-textconv --no-relative \
    --full-index --diff-algorithm=myers --indent-heuristic --inter-hunk-context=0 \
    --submodule=short -O/dev/null";
const LOG: &str = "log --reverse --date-order --root --no-follow --no-show-signature --no-notes \
    --encoding=UTF-8 --format=%x00%H%x00%P%x00%at%x00%ct%x00%an%x00%ae%x00%B%x00";

/// A commit, or changes that are not committed yet.
#[derive(Debug, Default)]
pub struct Commit {
    /// Empty if it is not committed.
    pub hash: String,
    pub parents: Vec<String>,
    /// Git keeps whole seconds, so each is the last millisecond of its second unless more is known.
    pub authored: Millis,
    pub committed: Millis,
    /// The author's name and address.
    pub author: [String; 2],
    pub message: String,
    pub files: Vec<File>,
    changes: Sha256,
}

/// What a commit did to one file. Each line is kept as its [`letters`].
#[derive(Debug, Default)]
pub struct File {
    pub path: String,
    pub renamed_from: Option<String>,
    pub added: Vec<Vec<u8>>,
    pub removed: Vec<Vec<u8>>,
    /// Whether its lines are not known, as for a binary file.
    pub is_opaque: bool,
    pub is_deleted: bool,
}

impl File {
    /// Its path, and the one that it had before a rename.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.renamed_from.iter().chain([&self.path]).map(String::as_str)
    }

    pub fn is_at(&self, path: &str) -> bool {
        self.path == path || self.renamed_from.as_deref() == Some(path)
    }
}

impl Commit {
    /// A hash of its paths and changed lines, which a rebase or a new message leaves as it is.
    pub fn patch_id(&self) -> String {
        hex::encode(&self.changes.clone().finalize()[..6])
    }

    /// When it can first have held an edit made `at` that time. An amend keeps the author's time,
    /// so a later edit came in at the committer's.
    pub fn made_after(&self, at: Millis) -> Option<Millis> {
        [self.authored, self.committed].into_iter().find(|&time| time >= at)
    }

    /// Reads patches up to the next commit's header, and returns what is left.
    fn read_patches<'t>(&mut self, mut text: &'t [u8]) -> &'t [u8] {
        // A hunk's lines start with one column for each parent. Outside a hunk there are none.
        let (mut columns, mut index_line) = (0, &[][..]);
        while text.first().is_some_and(|&byte| byte != 0) {
            let end = memchr::memchr(b'\n', text).map_or(text.len(), |end| end + 1);
            let line = text[..end].strip_suffix(b"\n").unwrap_or(text);
            text = &text[end..];
            let after = |start: &str| line.strip_prefix(start.as_bytes());
            // Both names are the same, unless the file was renamed. Then later lines give them.
            let name = after("diff --git ").map(|names| &names[..names.len() / 2]);
            if let Some(name) = name.or(after("diff --cc ")) {
                self.files.push(File { path: unquoted(name), ..File::default() });
                columns = 0;
            }
            let Some(file) = self.files.last_mut() else { continue };
            if line.starts_with(b"@@") {
                columns = line.iter().take_while(|&&byte| byte == b'@').count() - 1;
            } else if let Some((signs, rest)) =
                line.split_at_checked(columns).filter(|_| columns > 0)
            {
                let side = match signs[0] {
                    _ if signs.iter().any(|&sign| sign != signs[0]) => continue,
                    b'+' => &mut file.added,
                    b'-' => &mut file.removed,
                    _ => continue,
                };
                side.push(letters(&String::from_utf8_lossy(rest)));
                self.changes.update(line);
            } else if let Some(name) = after("rename from ") {
                file.renamed_from = Some(unquoted(name));
            } else if let Some(name) = after("rename to ") {
                file.path = unquoted(name);
            } else if line.starts_with(b"deleted file mode ") {
                file.is_deleted = true;
            } else if line.starts_with(b"index ") {
                index_line = line;
            } else if line.starts_with(b"Binary files ") {
                file.is_opaque = true;
                self.changes.update(index_line);
            }
        }
        self.files.iter().for_each(|file| self.changes.update(&file.path));
        text
    }
}

fn unquoted(name: &[u8]) -> String {
    let plain = gix_quote::ansi_c::undo(name.into()).map(|(plain, _)| plain.to_string());
    plain.unwrap_or_default()
}

/// The commits that `args` select, oldest first. Of a merge, only the lines that no parent has.
pub fn log(git: Checkout<'_>, args: &[&str]) -> Result<Vec<Commit>> {
    let fixed = LOG.split(' ').chain(["--cc"]).chain(PLAIN.split(' '));
    let output = run(git, &fixed.chain(args.iter().copied()).collect::<Vec<_>>())?;
    let (mut text, mut commits) = (&output[..], Vec::new());
    while !text.is_empty() {
        let mut fields = text.splitn(9, |&byte| byte == 0).skip(1);
        let mut field = || String::from_utf8_lossy(fields.next().unwrap_or_default()).into_owned();
        let (hash, parents) = (field(), field().split_whitespace().map(str::to_owned).collect());
        let [authored, committed] =
            [field(), field()].map(|second| second.parse().unwrap_or(0_i64) * 1000 + 999);
        let written =
            written(git, &hash).filter(|time| (committed - 999..committed).contains(time));
        let [authored, committed] =
            [authored, committed].map(|time| time.min(written.unwrap_or(time)));
        let (author, message) = ([field(), field()], field());
        let mut commit =
            Commit { hash, parents, authored, committed, author, message, ..Commit::default() };
        text = commit.read_patches(fields.next().unwrap_or_default());
        commits.push(commit);
    }
    Ok(commits)
}

/// When a commit's own file was written, if it is not packed yet. That tells whether an edit in the
/// same second came before it or after.
fn written(git: Checkout<'_>, hash: &str) -> Option<Millis> {
    /// A file's time may be one tick of the kernel's clock early.
    const TICK: Millis = 4;
    let (folder, name) = hash.split_at_checked(2)?;
    let file = git.common_dir()?.join("objects").join(folder).join(name);
    Some(modified(&file.metadata().ok()?) + TICK)
}

/// What `git diff` shows with `args` against `parent`, as if it were committed in the future.
pub fn uncommitted(git: Checkout<'_>, parent: Option<String>, args: &[&str]) -> Result<Commit> {
    let nothing = || git.text(&["hash-object", "-t", "tree", "/dev/null"]);
    let from = parent.clone().or_else(nothing).unwrap_or_default();
    let all = ["diff"].into_iter().chain(PLAIN.split(' ')).chain(args.iter().copied());
    let output = run(git, &all.chain([&*from, "--"]).collect::<Vec<_>>())?;
    let (parents, never) = (Vec::from_iter(parent), Millis::MAX);
    let mut commit = Commit { parents, authored: never, committed: never, ..Commit::default() };
    commit.read_patches(&output);
    Ok(commit)
}

/// What git prints. If it fails, the error has its own words.
pub fn run(git: Checkout<'_>, args: &[&str]) -> Result<Vec<u8>> {
    let output = git.command().args(args).output();
    let output = output.map_err(|error| anyhow::anyhow!("cannot run git: {error}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        bail!("git {} failed: {}", args[0], said.lines().next().unwrap_or_default());
    }
    Ok(output.stdout)
}
