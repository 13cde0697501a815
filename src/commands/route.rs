//! Follows a command's output through pipes and into files.

use super::view::View;
use crate::shell::Command;
use crate::shell::flow::{Flow, Join, Sink};

/// Of the files that `tee` writes, only this many are followed.
const MOST_FILES: usize = 4;

/// Where a stream ends up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    /// What the call's output holds of it.
    pub shown: View,
    files: Vec<Written>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Written {
    file: String,
    view: View,
    /// Other commands write to the file after this one.
    shared: bool,
}

impl Route {
    /// Straight into the call's output.
    pub fn shown(shown: View) -> Route {
        Route { shown, files: Vec::new() }
    }

    pub fn forget(&mut self, file: &str) {
        self.files.retain(|written| written.file != file);
    }

    /// Adds what `reader` shows of this route's files, and says whether it reads one of them.
    /// `shown` is what is left of the reader's own output.
    pub fn read_by(&mut self, reader: &Command, shown: View) -> bool {
        let reads = |file: &str| reader.args().iter().chain(&reader.inputs).any(|it| it == file);
        let Some(written) = self.files.iter().find(|it| reads(&it.file)) else { return false };
        let view = View::through(reader).then(shown);
        let view = if written.shared { view.shared() } else { view };
        self.shown = self.shown.max(written.view.then(view));
        true
    }

    pub fn to_file(file: &str) -> Route {
        let written = Written { file: file.to_owned(), view: View::Whole, shared: false };
        Route { shown: View::Hidden, files: vec![written] }
    }

    /// The route of what is piped into `filter`, whose own output takes this route.
    fn before(mut self, filter: &Command) -> Route {
        let view = View::through(filter);
        self.shown = view.then(self.shown);
        self.files.iter_mut().for_each(|file| file.view = view.then(file.view));
        if let (Some("tee"), [file]) = (filter.program(), filter.args()) {
            self.files.extend(Route::to_file(&file.text).files);
            self.files.truncate(MOST_FILES);
        }
        self
    }

    pub fn share(&mut self) {
        self.shown = self.shown.shared();
        for file in &mut self.files {
            (file.view, file.shared) = (file.view.shared(), true);
        }
    }
}

/// The route of what is piped into a stage, given the route of the stage's own output.
pub fn route_into(stage: &Flow, after: Route) -> Route {
    match only_command(stage) {
        Some((filter, Sink::Stdout | Sink::Stderr)) => after.before(filter),
        Some((filter, Sink::File(file))) => Route::to_file(&file.text).before(filter),
        Some((filter, Sink::Elsewhere)) => Route::default().before(filter),
        None => Route::shown(View::Altered.then(after.shown)),
    }
}

/// The command of a stage that is one simple command, and where its output goes.
pub fn only_command(stage: &Flow) -> Option<(&Command, &Sink)> {
    let Flow::Group(_, parts) = stage else { return None };
    let [Flow::Group(Join::Redirected(streams), inner)] = &parts[..] else { return None };
    let [Flow::Command(command)] = &inner[..] else { return None };
    Some((command, &streams.stdout))
}
