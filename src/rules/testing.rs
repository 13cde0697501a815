//! Whether a session's work is tested: the last test run, and the files that changed after it.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::commands::FileKind;
use crate::event::{
    Change, Command, CommandKind, CommandResult, Edit, Millis, Place, Seen, Stop, What,
};
use crate::steps::Failures;
use crate::text::relative;
use crate::timeline::{Entry, Sym, Timeline};

/// Where the work stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tests {
    /// No source or test file has changed, and no tests have run.
    None,
    /// Such a file changed after the last run, or there was no run.
    Stale,
    /// The last run passed, but had a name or file filter.
    Partial,
    /// The last run passed.
    Pass,
    /// The last run failed.
    Fail,
    /// The last run's result is not known.
    Unknown,
}

#[derive(Debug, Default)]
pub struct Testing {
    /// By path, the source and test files that no run has seen as they are.
    untested: IndexMap<Sym, Untested, foldhash::fast::RandomState>,
    /// The index of the run that counts, and how it went.
    last_run: Option<(u32, Tests)>,
    failures: Failures,
    /// Whether that run passed after changes of test files alone.
    only_tests_changed: bool,
    /// The indexes of all the runs that did.
    passes_after_tests: Vec<u32>,
    /// The first stop with failing tests, until a run passes.
    failing_stop: Option<u32>,
    /// Whether a person accepted such a stop. That covers further stops until a file changes.
    failure_accepted: bool,
    /// The index of each commit that was made, and where the tests stood then.
    commits: Vec<(u32, Tests)>,
}

#[derive(Debug)]
struct Untested {
    place: Place<Sym>,
    kind: FileKind,
    /// When it last changed. A change that a command made counts as made before its test run.
    at: Millis,
    by_command_of: Option<Sym>,
    is_new: bool,
}

impl Testing {
    /// Takes in the next entry. `kind` is that of an edited file within a project.
    pub fn take(&mut self, timeline: &Timeline, index: u32, kind: Option<FileKind>) {
        let entry = timeline.entry(index);
        if let (What::Edit(edit), Some(kind @ (FileKind::Source | FileKind::Test))) =
            (&entry.what, kind)
        {
            self.edited(entry, edit, kind);
        } else if let What::Command(run) = &entry.what
            && run.kind == CommandKind::Test
            && !run.elsewhere
        {
            self.ran(timeline, index, run);
        } else if let What::Command(commit) = &entry.what
            && commit.kind == CommandKind::Commit
            && (commit.result == CommandResult::Pass || commit.commit.is_some())
        {
            self.commits.push((index, self.status_in(timeline, &commit.place)));
        } else if entry.what == What::Stop(Stop::Done)
            && !entry.agent.is_some()
            && self.status() == Tests::Fail
        {
            if timeline.acceptance(index).is_some() {
                (self.failing_stop, self.failure_accepted) = (None, true);
            } else if !self.failure_accepted {
                self.failing_stop.get_or_insert(index);
            }
        }
    }

    fn edited(&mut self, entry: &Entry, edit: &Edit<Sym>, kind: FileKind) {
        self.failure_accepted = false;
        let was_new = self.untested.get(&edit.place.path).map(|file| file.is_new);
        if was_new == Some(true) && edit.change == Some(Change::Delete) {
            // A file that came and went leaves nothing to test.
            self.untested.swap_remove(&edit.place.path);
            return;
        }
        let is_new = was_new.unwrap_or(edit.change == Some(Change::Create));
        let by_command_of = (edit.seen == Seen::Inferred).then_some(entry.agent);
        self.untested.insert(
            edit.place.path,
            Untested { place: edit.place, kind, at: entry.at, by_command_of, is_new },
        );
    }

    fn ran(&mut self, timeline: &Timeline, index: u32, run: &Command<Sym>) {
        let entry = timeline.entry(index);
        let (mut tests, mut source) = (false, false);
        self.untested.retain(|_, file| {
            let in_time = file.at <= run.began(entry.at) || file.by_command_of == Some(entry.agent);
            let is_covered = in_time && reaches(timeline, &run.place, &file.place);
            tests |= is_covered && file.kind == FileKind::Test;
            source |= is_covered && file.kind == FileKind::Source;
            !is_covered
        });
        let suite = (timeline.folder(run.place.worktree), &timeline[run.label]);
        let call = (entry.at, &timeline[entry.id]);
        let Some(counting) = self.failures.weigh(call, suite, run.result) else { return };
        let result = match counting {
            CommandResult::Pass if run.partial => Tests::Partial,
            CommandResult::Pass => Tests::Pass,
            CommandResult::Fail => Tests::Fail,
            CommandResult::Unknown => Tests::Unknown,
        };
        let passed = counting == CommandResult::Pass;
        // Running the same tests again does not make the note untrue.
        self.only_tests_changed = passed && !source && (tests || self.only_tests_changed);
        self.passes_after_tests.extend((passed && tests && !source).then_some(index));
        self.failing_stop.take_if(|_| passed);
        self.failure_accepted &= !passed;
        self.last_run = Some((index, result));
    }

    pub fn status(&self) -> Tests {
        if self.untested.is_empty() {
            self.last_run.map_or(Tests::None, |(_, result)| result)
        } else {
            Tests::Stale
        }
    }

    /// The status for one worktree, which the files and runs of others do not change.
    fn status_in(&self, timeline: &Timeline, worktree: &Place<Sym>) -> Tests {
        if self.untested().any(|file| file.worktree == worktree.worktree) {
            return Tests::Stale;
        }
        let Some((index, result)) = self.last_run else { return Tests::None };
        let run = timeline.entry(index).what.place();
        if run.is_some_and(|run| reaches(timeline, run, worktree)) {
            result
        } else {
            Tests::Unknown
        }
    }

    /// Where the tests stood when the entry at this index made a commit; `None` if it made none.
    pub fn at_commit(&self, index: u32) -> Option<Tests> {
        let found = self.commits.binary_search_by_key(&index, |&(commit, _)| commit);
        Some(self.commits[found.ok()?].1)
    }

    /// The files that make the status `Stale`.
    pub fn untested(&self) -> impl ExactSizeIterator<Item = &Place<Sym>> {
        self.untested.values().map(|file| &file.place)
    }

    pub fn is_untested(&self, path: Sym) -> bool {
        self.untested.contains_key(&path)
    }

    /// Whether the last run passed after changes of test files alone.
    pub fn only_tests_changed(&self) -> bool {
        self.only_tests_changed
    }

    /// Whether the run at this index passed after changes of test files alone.
    pub fn only_tests_changed_before(&self, index: u32) -> bool {
        self.passes_after_tests.binary_search(&index).is_ok()
    }

    /// The index of the stop that is flagged for failing tests. A passing run clears the flag.
    pub fn failing_stop(&self) -> Option<u32> {
        self.failing_stop
    }
}

/// A run tests its own worktree and other repositories inside it, such as submodules. It does not
/// test another worktree of the same repository.
fn reaches(timeline: &Timeline, run: &Place<Sym>, file: &Place<Sym>) -> bool {
    let is_inside =
        || relative(timeline.folder(file.worktree), timeline.folder(run.worktree)).is_some();
    run.worktree == file.worktree || (run.repo != file.repo && is_inside())
}
