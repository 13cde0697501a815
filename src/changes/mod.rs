//! What changed in a tree while a command ran: a snapshot before, and a comparison after.

mod compare;
mod git_moves;
mod index;
mod lines;
mod listing;
mod outside;
mod put_away;
mod stamp;
mod temporary;
mod walk;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

pub use compare::{Changed, Findings};
pub use git_moves::GitUse;
pub use stamp::{Stamp, digest, path_digest};

use crate::event::{Millis, now};
use crate::git::IgnoreSettings;
use crate::project::Project;
use crate::settings::Settings;
use git_moves::Baseline;
use index::Tracked;
use listing::{Listing, pack};
use outside::Missing;
use walk::{Known, walk};

/// The most recently changed files get a digest, to tell an edit from a rewrite of the same bytes.
/// Older files mostly equal their committed version, so `git status` can tell for them.
const MOST_DIGESTS: usize = 128;
const MOST_DIGESTED: u64 = 4 << 20;

/// Where to look.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    /// The roots of projects.
    pub roots: Vec<PathBuf>,
    /// Single files outside those projects. They need not exist.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
    /// Files that are likely to change. They come from a command's text, so they are not stored.
    #[serde(skip)]
    pub likely: Vec<PathBuf>,
    /// Files and folders that never count.
    pub skipped: Vec<PathBuf>,
    pub git: GitUse,
}

/// The files of a scope at one moment. It holds no content.
#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub taken: Millis,
    scope: Scope,
    trees: Vec<Tree>,
    /// The scope's single files. Each range here is a part of `listings`.
    files: Range<usize>,
    missing: Missing,
    /// Digests of contents, by the digest of the path.
    digests: BTreeMap<u64, u64>,
    #[serde(skip)]
    listings: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Tree {
    root: PathBuf,
    baseline: Baseline,
    ignoring: IgnoreSettings,
    /// Its files, or the limit that kept them from being listed.
    listing: Result<Range<usize>, String>,
    /// The files that git tracks although an ignore rule matches them.
    forced: Range<usize>,
    /// The paths that an ignore rule left out, each ending in NUL.
    ignored: Range<usize>,
}

impl Snapshot {
    /// Each project's list of tracked files is cached in the folder `cache`.
    pub fn take(mut scope: Scope, cache: &Path, settings: &Settings) -> Self {
        let mut snapshot = Snapshot { taken: now(), ..Snapshot::default() };
        let deadline = Instant::now() + walk::TIMEOUT;
        let mut waiting = scope.roots.clone();
        while let Some(root) = waiting.pop() {
            if snapshot.trees.iter().any(|tree| tree.root == root) {
                continue;
            }
            let project = Project::of_resolved(&root);
            let baseline = Baseline::of(project.git(), scope.git);
            if scope.git.stashes {
                // A stash and its pop rewrite these, and only a digest shows that they are the same.
                let dirty = project.git().status(&[]).unwrap_or_default().into_keys();
                scope.likely.extend(dirty.map(|file| root.join(file)));
            }
            let ignoring = IgnoreSettings::of(project.git(), settings);
            let (walked, tracked) = std::thread::scope(|threads| {
                let tracked = (project.git_dir.is_some() && scope.roots.contains(&root))
                    .then(|| threads.spawn(|| Tracked::of(&project, cache)));
                let walked = walk(&project, &ignoring, &scope.skipped, &Known::default(), deadline);
                (walked, tracked.and_then(|tracked| tracked.join().ok()?).unwrap_or_default())
            });
            let forced = walked.as_ref().map(|walked| tracked.among(&walked.ignored));
            let forced = list(&root, forced.iter().flatten());
            let ignored = walked.iter().flat_map(|walked| &walked.ignored);
            let ignored = ignored
                .flat_map(|path| path.as_encoded_bytes().iter().chain(&[0]))
                .copied()
                .collect();
            let listing = walked.map(|walked| {
                waiting.extend(walked.nested);
                snapshot.keep(walked.listing)
            });
            let (forced, ignored) = (snapshot.keep(forced), snapshot.keep(ignored));
            snapshot.trees.push(Tree { root, baseline, ignoring, listing, forced, ignored });
        }
        snapshot.files = snapshot.keep(list(Path::new(""), scope.files.iter()));
        snapshot.missing = Missing::among(&scope.files);
        snapshot.scope = scope;
        let digests = snapshot.latest().map(digests).collect();
        Snapshot { digests, ..snapshot }
    }

    /// Adds a listing to `listings`, and returns its range there.
    fn keep(&mut self, mut listing: Vec<u8>) -> Range<usize> {
        let start = self.listings.len();
        if start == 0 {
            self.listings = listing;
        } else {
            self.listings.append(&mut listing);
        }
        start..self.listings.len()
    }

    fn listing(&self, range: &Range<usize>) -> Listing<'_> {
        Listing(self.listings.get(range.clone()).unwrap_or_default())
    }

    /// Takes digests of more files that are likely to be written.
    pub fn add_digests(&mut self, files: Vec<PathBuf>) {
        self.digests.extend(read_within_limit(files.into_iter().filter_map(stamped)).map(digests));
    }

    /// The files of the projects that are in or below `folder`.
    pub fn files_below(&self, folder: &Path) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for tree in &self.trees {
            let folders = tree.listing.iter().flat_map(|range| self.listing(range).folders());
            for (dir, files) in folders.map(|(dir, files)| (tree.root.join(dir), files)) {
                if dir.starts_with(folder) {
                    found.extend(listing::files(files).map(|(name, _)| dir.join(name)));
                }
            }
        }
        found
    }

    /// Reads the single and the likely files, and those of the trees that were touched last.
    pub fn latest(&self) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
        let newest_first = |files: &mut Vec<(_, _, _, Stamp)>| {
            files.sort_by_key(|(.., stamp)| std::cmp::Reverse(stamp.touched));
            files.truncate(MOST_DIGESTS);
        };
        let (mut latest, mut oldest) = (Vec::new(), 0);
        for tree in &self.trees {
            let files = tree.listing.iter().flat_map(|range| self.listing(range).files());
            for (folder, name, stamp) in files {
                if stamp.touched > oldest {
                    latest.push((&*tree.root, folder, name, stamp));
                }
                if latest.len() == 4 * MOST_DIGESTS {
                    newest_first(&mut latest);
                    oldest = latest[MOST_DIGESTS - 1].3.touched;
                }
            }
        }
        newest_first(&mut latest);
        let single = self.scope.files.iter().chain(&self.scope.likely);
        let single = single.cloned().filter_map(stamped);
        let latest =
            latest.into_iter().map(|(root, dir, name, at)| (root.join(dir).join(name), at));
        read_within_limit(single.chain(latest))
    }

    pub fn write(&self, mut file: impl Write) -> io::Result<()> {
        // The listings go first, so that reading them back needs no copy.
        let mut rest = serde_json::to_vec(self)?;
        rest.extend((self.listings.len() as u64).to_le_bytes());
        file.write_all(&self.listings)?;
        file.write_all(&rest)
    }

    /// `None` for anything but what [`Snapshot::write`] wrote.
    pub fn read(mut bytes: Vec<u8>) -> Option<Self> {
        let (rest, length) = bytes.split_last_chunk()?;
        let length = usize::try_from(u64::from_le_bytes(*length)).ok()?;
        let snapshot = serde_json::from_slice(rest.get(length..)?).ok()?;
        bytes.truncate(length);
        Some(Snapshot { listings: bytes, ..snapshot })
    }
}

fn stamped(path: PathBuf) -> Option<(PathBuf, Stamp)> {
    Stamp::at(&path).map(|stamp| (path, stamp))
}

fn digests((path, content): (PathBuf, Vec<u8>)) -> (u64, u64) {
    (path_digest(&path), digest(content))
}

fn read_within_limit(
    files: impl Iterator<Item = (PathBuf, Stamp)>,
) -> impl Iterator<Item = (PathBuf, Vec<u8>)> {
    let mut allowed = MOST_DIGESTED;
    files.filter_map(move |(path, stamp)| {
        allowed = allowed.checked_sub(stamp.size())?;
        stamp.content(&path).map(|bytes| (path, bytes))
    })
}

/// A listing of those of `files` that exist.
fn list(root: &Path, files: impl Iterator<Item = impl AsRef<Path>>) -> Vec<u8> {
    let files =
        files.filter_map(|file| Some((file.as_ref().to_owned(), Stamp::at(&root.join(file))?)));
    pack(Path::new(""), files)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::timeline::tests::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_damaged_listing_never_panics(
            edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..6),
        ) {
            let dir = tempfile::tempdir().unwrap();
            std::fs::create_dir(dir.path().join("src")).unwrap();
            for name in ["a", "b", "src/c"] {
                std::fs::write(dir.path().join(name), name).unwrap();
            }
            let settings = Settings::from_environment(vec![("HOME".into(), dir.path().into())]);
            let scope = Scope { roots: vec![dir.path().into()], ..Scope::default() };
            let snapshot = Snapshot::take(scope, dir.path(), &settings);
            let mut bytes = Vec::new();
            snapshot.write(&mut bytes).unwrap();
            for (at, byte) in &edits {
                bytes[at.index(snapshot.listings.len())] = *byte;
            }
            let found = Snapshot::read(bytes).unwrap().changes(&[], &settings);
            prop_assert!(!edits.is_empty() || found.files.is_empty());
        }
    }
}
