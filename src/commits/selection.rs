//! Which commits a check is about.

use anyhow::{Result, bail};
use foldhash::HashSet;

use super::diff::{self, Commit, File};
use crate::error::hinted;
use crate::event::Millis;
use crate::fingerprint::letters;
use crate::git::{Checkout, records};
use crate::handwritten::read_typed;

/// Beyond this many untracked files, the rest are matched by path and time.
const MOST_UNTRACKED_READ: usize = 500;

#[derive(Clone, Debug)]
pub enum Selection {
    /// `A..B`.
    Range(String),
    /// What git gives a pre-push hook: its standard input, and the remote's name.
    Push { input: String, remote: Option<String> },
    /// A branch's own commits and its uncommitted changes, with the edits made since a time.
    Branch { name: String, since: Millis },
    /// The commit that `git commit` is about to make.
    Staged { amend: bool },
    /// One commit, judged as a push of it would be.
    Commit(String),
}

/// The selected commits.
pub struct Span {
    /// Oldest first.
    pub commits: Vec<Commit>,
    /// The commits that they build on.
    pub bases: Vec<String>,
    /// Whether it is the commit that is about to be made.
    pub is_staged: bool,
}

impl Span {
    pub fn of(git: Checkout<'_>, selection: &Selection) -> Result<Span> {
        let commits = match selection {
            Selection::Range(range) => of_range(git, range)?,
            Selection::Push { input, remote } => of_push(git, input, remote.as_deref())?,
            Selection::Branch { name, .. } => of_branch(git, name)?,
            Selection::Staged { amend } => {
                let parent = commit_of(git, if *amend { "HEAD^" } else { "HEAD" });
                vec![diff::uncommitted(git, parent, &["--cached"])?]
            }
            Selection::Commit(name) => up_to(git, &named(git, name)?)?,
        };
        // Git shows the oldest commit of a shallow clone as if it had added every file.
        let is_first = |commit: &Commit| commit.parents.is_empty() && !commit.hash.is_empty();
        if commits.iter().any(is_first) && is_shallow(git) {
            return Err(shallow("the commits to check go back further than that"));
        }
        let own: HashSet<&String> = commits.iter().map(|commit| &commit.hash).collect();
        let parents = commits.iter().flat_map(|commit| &commit.parents);
        let mut bases: Vec<String> = parents.filter(|it| !own.contains(it)).cloned().collect();
        if let (Selection::Branch { name, .. }, []) = (selection, &commits[..]) {
            bases.extend(commit_of(git, &format!("refs/heads/{name}")));
        }
        if bases.len() > 1 {
            let args = ["merge-base", "--independent"].into_iter();
            let newest = diff::run(git, &Vec::from_iter(args.chain(bases.iter().map(|it| &**it))))?;
            bases = String::from_utf8_lossy(&newest).lines().map(str::to_owned).collect();
        }
        Ok(Span { commits, bases, is_staged: matches!(selection, Selection::Staged { .. }) })
    }

    pub fn bases(&self) -> impl Iterator<Item = &str> {
        self.bases.iter().map(String::as_str)
    }

    /// The selected commits that no other builds on.
    pub fn tips(&self) -> Vec<&str> {
        let made = self.commits.iter().filter(|commit| !commit.hash.is_empty());
        let parents: HashSet<&String> = made.clone().flat_map(|commit| &commit.parents).collect();
        made.filter(|commit| !parents.contains(&commit.hash)).map(|commit| &*commit.hash).collect()
    }

    /// The indexes of the selected commits that the one with this index builds on.
    pub fn ancestors(&self, commit: usize) -> HashSet<usize> {
        let mut parents: HashSet<&String> = self.commits[commit].parents.iter().collect();
        let is_ancestor = |&earlier: &usize| {
            let Commit { hash, parents: its_own, .. } = &self.commits[earlier];
            parents.contains(hash).then(|| parents.extend(its_own)).is_some()
        };
        (0..commit).rev().filter(is_ancestor).collect()
    }

    /// About when the work began: the time of the last commit that the bases had by then.
    pub fn began(&self, git: Checkout<'_>) -> Millis {
        let first = self.commits.iter().map(|commit| commit.authored).min().unwrap_or(Millis::MAX);
        let before = format!("--min-age={}", (first.min(crate::event::now()) / 1000));
        let args = ["rev-list", "-1", "--timestamp", &before].into_iter().chain(self.bases());
        let found = git.text(&Vec::from_iter(args.chain(["--"])));
        let second = found.and_then(|found| found.split(' ').next()?.parse::<Millis>().ok());
        second.map_or(Millis::MIN, |second| second * 1000)
    }
}

fn of_range(git: Checkout<'_>, range: &str) -> Result<Vec<Commit>> {
    let Some((from, to)) = range.split_once("..").filter(|(_, to)| !to.starts_with('.')) else {
        return Err(hinted(format!("{range:?} is not a range"), "write it as origin/main..HEAD"));
    };
    let [from, to] = [from, to].map(|end| named(git, if end.is_empty() { "HEAD" } else { end }));
    diff::log(git, &[&to?, "--not", &from?, "--"])
}

fn of_push(git: Checkout<'_>, input: &str, remote: Option<&str>) -> Result<Vec<Commit>> {
    let (mut pushed, mut there) = (Vec::new(), Vec::new());
    let is_hash = |word: &str| word.len() >= 40 && word.bytes().all(|it| it.is_ascii_hexdigit());
    for line in input.trim_start_matches('\u{feff}').lines().filter(|it| !it.trim().is_empty()) {
        // The first word may hold spaces, as `HEAD@{1 day ago}` does.
        match line.split_whitespace().rev().collect::<Vec<_>>()[..] {
            [old, _, new, _, ..] if is_hash(old) && is_hash(new) => {
                // All zeros means that the remote's branch is deleted.
                pushed.extend(new.bytes().any(|digit| digit != b'0').then_some(new));
                there.push(old);
            }
            _ => bail!("this is not what git gives a pre-push hook: {line:?}"),
        }
    }
    if pushed.is_empty() {
        return Ok(Vec::new());
    }
    // The remote may be at a commit that we lack, but what is pushed must be here.
    let is_here = || diff::run(git, &[&["rev-list", "--no-walk"], &pushed[..], &["--"]].concat());
    let is_named = |name: &&str| git.text(&["config", &format!("remote.{name}.fetch")]).is_some();
    let (is_here, remote) = rayon::join(is_here, || remote.filter(is_named));
    is_here?;
    let fetched = remote.map_or("--remotes".into(), |it| format!("--remotes={it}"));
    diff::log(
        git,
        &[&["--ignore-missing"], &pushed[..], &["--not", &fetched], &there, &["--"]].concat(),
    )
}

fn of_branch(git: Checkout<'_>, name: &str) -> Result<Vec<Commit>> {
    let (tip, mut commits) = (commit_of(git, &format!("refs/heads/{name}")), Vec::new());
    if let Some(tip) = &tip {
        let (default, mut known) = default_branch(git);
        if default == name || known.is_empty() {
            known =
                vec![commit_of(git, &format!("{name}@{{upstream}}")).unwrap_or("--remotes".into())];
        }
        let args = [tip, "--not"].into_iter().chain(known.iter().map(String::as_str));
        commits = diff::log(git, &Vec::from_iter(args.chain(["--"])))?;
    }
    if git.branch().as_deref() == Some(name) {
        let mut changes = diff::uncommitted(git, tip, &[])?;
        let untracked = diff::run(git, &["ls-files", "-z", "--others", "--exclude-standard"])?;
        for (nth, path) in records(&untracked).enumerate() {
            let path = String::from_utf8_lossy(path).into_owned();
            let text =
                (nth < MOST_UNTRACKED_READ).then(|| read_typed(&git.root.join(&path)).ok()?);
            let text = text.flatten();
            let added = text.iter().flat_map(|text| text.lines()).map(letters).collect();
            changes.files.push(File { path, added, is_opaque: text.is_none(), ..File::default() });
        }
        commits.extend((!changes.files.is_empty()).then_some(changes));
    }
    Ok(commits)
}

/// A commit with those before it that a check of its branch, or else of a push, would cover.
fn up_to(git: Checkout<'_>, hash: &str) -> Result<Vec<Commit>> {
    let (default, parents) = (default_branch(git).1, format!("{hash}^@"));
    let on_default = default.iter().map(String::as_str).chain(["--remotes"]).collect();
    for known in [on_default, vec!["--remotes"], vec![&*parents]] {
        let commits = diff::log(git, &[&[hash, "--not"], &known[..], &["--"]].concat())?;
        if !commits.is_empty() {
            return Ok(commits);
        }
    }
    Ok(Vec::new())
}

/// The default branch's name, and its refs here and on the remotes.
fn default_branch(git: Checkout<'_>) -> (String, Vec<String>) {
    let listed =
        git.text(&["for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes"]);
    let refs: Vec<Vec<&str>> =
        listed.iter().flat_map(|it| it.lines()).map(|it| it.split_whitespace().collect()).collect();
    fn short(full: &str) -> Option<&str> {
        full.strip_prefix("refs/heads/").or_else(|| full.splitn(4, '/').nth(3))
    }
    let of_remote = refs.iter().filter_map(|names| short(names.get(1)?));
    let configured = git.text(&["config", "init.defaultBranch"]);
    let mut found = of_remote.chain(["main", "master"]).chain(configured.as_deref()).map(|name| {
        let named = refs.iter().map(|names| names[0]).filter(|full| short(full) == Some(name));
        (name.to_owned(), named.map(str::to_owned).collect::<Vec<_>>())
    });
    found.find(|(_, refs)| !refs.is_empty()).unwrap_or_default()
}

pub fn commit_of(git: Checkout<'_>, name: &str) -> Option<String> {
    git.text(&["rev-parse", "-q", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
}

fn named(git: Checkout<'_>, name: &str) -> Result<String> {
    commit_of(git, name).ok_or_else(|| match is_shallow(git) {
        true => shallow(&format!("{name:?} is not in it")),
        false => hinted(format!("git knows no commit {name:?}"), "check the name, or fetch it"),
    })
}

fn is_shallow(git: Checkout<'_>) -> bool {
    git.common_dir().is_some_and(|dir| dir.join("shallow").exists())
}

fn shallow(problem: &str) -> anyhow::Error {
    hinted(
        format!("this is a shallow clone, and {problem}"),
        "run git fetch --unshallow; with actions/checkout, set fetch-depth: 0",
    )
}
