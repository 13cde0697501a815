//! Compares a snapshot with the files as they are now.

use std::path::{Path, PathBuf};
use std::time::Instant;

use foldhash::{HashMap, HashSet};

use super::listing::{Difference, Listing};
use super::stamp::{Stamp, digest, touched_at};
use super::temporary::is_temporary;
use super::walk::{self, Known, walk};
use super::{Baseline, GitUse, Snapshot, Tree, list, path_digest};
use crate::event::{Change, Millis};
use crate::git::{self, IgnoreSettings};
use crate::project::Project;
use crate::settings::Settings;

/// How far a file's time may lag behind the clock: the kernel uses a coarser one for files.
const LAG: Millis = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Changed {
    pub path: PathBuf,
    pub change: Change,
    /// As it is now; `None` once deleted.
    pub stamp: Option<Stamp>,
    /// As the snapshot has it.
    pub before: Option<Stamp>,
    /// Whether it may have been rewritten with the same bytes: it has its old size, and neither
    /// a digest nor git can tell.
    pub may_be_same: bool,
    pub(super) new_folders: usize,
}

#[derive(Debug, Default)]
pub struct Findings {
    /// By path.
    pub files: Vec<Changed>,
    /// Why changes may have been missed.
    pub gaps: Vec<String>,
}

impl Changed {
    fn new(root: &Path, file: Difference) -> Self {
        let change = match (file.before, file.after) {
            (_, None) => Change::Delete,
            (None, _) => Change::Create,
            (Some(before), _) if before.is_placeholder() => Change::Create,
            _ => Change::Modify,
        };
        let Difference { path, before, after: stamp, new_folders } = file;
        Changed { path: root.join(path), change, stamp, before, may_be_same: false, new_folders }
    }

    fn is_placeholder(&self) -> bool {
        let mut versions = self.before.into_iter().chain(self.stamp).peekable();
        versions.peek().is_some() && versions.all(Stamp::is_placeholder)
    }

    /// Whether the change may have been made at or after `time`.
    pub fn is_since(&self, time: Millis) -> bool {
        let times = self.path.ancestors().filter_map(touched_at);
        times.take(1 + self.new_folders).any(|touched| touched + LAG >= time)
    }
}

impl Snapshot {
    /// What changed since it was taken. `roots` are the projects that the command names now,
    /// which may include one that it made.
    pub fn changes(&self, roots: &[PathBuf], settings: &Settings) -> Findings {
        let deadline = Instant::now() + walk::TIMEOUT;
        let (mut findings, mut roots) = (Findings::default(), roots.to_vec());
        for tree in &self.trees {
            match self.in_tree(tree, deadline, &mut roots) {
                Ok(files) => findings.files.extend(files),
                Err(limit) => findings.gaps.push(format!("{limit} in {}", tree.root.display())),
            }
        }
        roots.sort_unstable();
        roots.dedup();
        roots.retain(|root| self.trees.iter().all(|tree| tree.root != *root));
        findings.files.extend(roots.iter().filter_map(|root| self.in_new(root)).flatten());
        for project in roots.iter().map(|root| Project::of_resolved(root)) {
            if project.is_repository() && project.git_dir.is_none() {
                findings
                    .gaps
                    .push(format!("no earlier list of files in {}", project.root.display()));
            }
        }
        findings.files.extend(self.moved_to(&roots, deadline, settings));

        self.add_outside_projects(&mut findings, deadline, settings);

        let skipped = &self.scope.skipped;
        findings.files.retain(|file| !skipped.iter().any(|skipped| file.path.starts_with(skipped)));
        findings.files.retain(|file| !file.is_placeholder() && !is_temporary(&file.path));
        findings.files.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        findings.files.dedup_by(|a, b| a.path == b.path);
        findings
    }

    /// Adds the changes of the single paths that the command named outside any project.
    fn add_outside_projects(
        &self,
        findings: &mut Findings,
        deadline: Instant,
        settings: &Settings,
    ) {
        let nowhere = Path::new("");
        let existed = self.listing(&self.files).files().map(|(_, name, _)| PathBuf::from(name));
        let named: Vec<PathBuf> = existed.chain(self.missing.created()).collect();
        let now = list(nowhere, named.iter());
        let single = self.listing(&self.files).differences(Listing(&now)).into_iter();
        let single = single.filter(|file| self.is_rewrite(&file.path, file) != Some(true));
        findings.files.extend(single.map(|file| Changed::new(nowhere, file)));

        // The command may have made a folder at such a path.
        let folders = named.iter().filter(|path| path.is_dir() && !path.is_symlink());
        for root in folders.filter(|root| Project::of_resolved(root).git_dir.is_none()) {
            match self.all_in(root, deadline, settings) {
                Ok(files) => findings.files.extend(files),
                Err(limit) => findings.gaps.push(format!("{limit} in {}", root.display())),
            }
        }
    }

    fn in_tree(
        &self,
        tree: &Tree,
        deadline: Instant,
        nested: &mut Vec<PathBuf>,
    ) -> Result<Vec<Changed>, String> {
        let Tree { root, baseline, ignoring, listing, forced, ignored } = tree;
        let before = self.listing(listing.as_ref()?);
        // A worktree that was removed, or a submodule that git emptied, is not a deletion of each
        // file that the repository holds.
        let project = Project::of_resolved(root);
        let is_empty = || root.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if project.root != *root && (baseline.linked || (self.scope.git.moves && is_empty())) {
            return Ok(Vec::new());
        }
        let project = if project.root == *root { project } else { Project::unmanaged(root) };
        let ignored = git::records(self.listing(ignored).0).collect();
        let known = Known { folders: before.folders().collect(), ignored };
        let walked = walk(&project, ignoring, &self.scope.skipped, &known, deadline)?;
        nested.extend(walked.nested);
        let mut files = before.differences(Listing(&walked.listing));
        let forced = self.listing(forced);
        files.extend(forced.differences(Listing(&list(root, forced.files().map(|file| file.1)))));

        let touched: HashMap<_, _> = files.iter().map(|f| (f.path.clone(), f.before)).collect();

        // If a `.gitignore` changed, files enter and leave the listing without having changed.
        let new_rules = files.iter().any(|file| file.path.ends_with(".gitignore"));
        let mut maybe_same = HashSet::default();
        files.retain_mut(|file| {
            let path = root.join(&file.path);
            file.after = file.after.or_else(|| Stamp::at(&path));
            if file.before.is_none() {
                return !new_rules || Changed::new(root, file.clone()).is_since(self.taken);
            }
            let rewrite = self.is_rewrite(&path, file);
            maybe_same.extend(rewrite.is_none().then(|| file.path.clone()));
            rewrite != Some(true)
        });
        let (git, usage, mut put_away) = (project.git(), self.scope.git, Vec::new());
        if git.git_dir.is_some()
            && (usage.moves || !touched.is_empty())
            && let Some(head) = baseline.head_moves(git, usage)
        {
            let digest_of = |file: &Path| self.digests.get(&path_digest(&root.join(file))).copied();
            baseline.keep_edits(git, (usage, &head), &mut files, &maybe_same, digest_of);
            let listed: HashSet<&Path> = files.iter().map(|file| &*file.path).collect();
            let is_ignored =
                |path: &Path| known.ignored.contains(path.as_os_str().as_encoded_bytes());
            let skip = |file: &Path| {
                listed.contains(file)
                    || (!touched.contains_key(file) && file.ancestors().any(is_ignored))
            };
            put_away = self.put_away((tree, git), &head, &touched, skip);
        }
        // Git says that these differ from HEAD, but they may have done so before the command. We take
        // a file for clean before if it had the size that it has in HEAD.
        let unsure: Vec<&Path> = files
            .iter()
            .map(|file| &*file.path)
            .filter(|path| maybe_same.contains(*path))
            .collect();
        let in_git = git.git_dir.is_some() && !unsure.is_empty();
        let sizes = if in_git { git.sizes("HEAD", &unsure) } else { HashMap::default() };
        let changed = files.into_iter().map(|file| {
            let was_clean = sizes.get(&file.path).copied() == file.before.map(Stamp::size);
            Changed {
                may_be_same: !was_clean && maybe_same.contains(&file.path),
                ..Changed::new(root, file)
            }
        });
        Ok(changed.chain(put_away).collect())
    }

    /// Whether the file has the content that it had; `None` if that is not known.
    fn is_rewrite(&self, path: &Path, file: &Difference) -> Option<bool> {
        match file.before.zip(file.after) {
            Some((before, after)) if before == after => Some(true),
            Some((before, after)) if before.resembles(after) => {
                let was = *self.digests.get(&path_digest(path))?;
                Some(after.content(path).map(digest) == Some(was))
            }
            _ => Some(false),
        }
    }

    /// Every file of a project, as new.
    fn all_in(
        &self,
        root: &Path,
        deadline: Instant,
        settings: &Settings,
    ) -> Result<Vec<Changed>, String> {
        let project = Project::of_resolved(root);
        let ignoring = IgnoreSettings::of(project.git(), settings);
        let walked = walk(&project, &ignoring, &self.scope.skipped, &Known::default(), deadline)?;
        let files = Listing(&[]).differences(Listing(&walked.listing));
        Ok(files.into_iter().map(|file| Changed::new(root, file)).collect())
    }

    /// The files of repositories that are gone, where they turn up under one of the new `roots`.
    fn moved_to(&self, roots: &[PathBuf], deadline: Instant, settings: &Settings) -> Vec<Changed> {
        let gone = self.trees.iter().filter(|tree| !tree.baseline.linked && !tree.root.exists());
        let listings = gone.flat_map(|tree| &tree.listing).map(|range| self.listing(range));
        let stamps: HashSet<Stamp> = listings.flat_map(Listing::files).map(|f| f.2).collect();
        let roots = roots.iter().filter(|_| !stamps.is_empty());
        let files = roots.filter_map(|root| self.all_in(root, deadline, settings).ok()).flatten();
        files.filter(|file| file.stamp.is_some_and(|stamp| stamps.contains(&stamp))).collect()
    }

    /// The changes in a repository that has no snapshot, mostly because the command made it.
    /// They are the dirty and the newly committed files that were touched after the command began.
    fn in_new(&self, root: &Path) -> Option<Vec<Changed>> {
        let project = Project::of_resolved(root);
        let mut files = project.git_dir.as_ref().and_then(|_| project.git().status(&[]))?;
        let head =
            Baseline::default().head_moves(project.git(), GitUse::default()).unwrap_or_default();
        let head = head.since(self.taken);
        for path in head.committed(project.git())?.into_keys() {
            files.entry(path).or_insert(*b"M ");
        }
        let changed = files.into_iter().map(|(path, state)| {
            let is_new = head.begins_repository() || matches!(state, [b'?' | b'A', _]);
            let path = root.join(path);
            let stamp = Stamp::at(&path);
            let change = if is_new { Change::Create } else { Change::Modify };
            Changed {
                path,
                change: stamp.map_or(Change::Delete, |_| change),
                stamp,
                before: None,
                may_be_same: false,
                new_folders: 0,
            }
        });
        Some(changed.filter(|file| !file.path.is_dir() && file.is_since(self.taken)).collect())
    }
}
