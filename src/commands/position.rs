//! What a command's place in the text means for its exit status and its output.

use super::naming::hides_failure;
use super::route::{Route, only_command, route_into};
use super::view::View;
use crate::shell::flow::{Flow, Join, Sink};
use crate::shell::{Command, Script};

/// The commands after this many are listed, but no exit status or file is traced to them.
const MOST_TRACED: usize = u128::BITS as usize;

/// A set of commands, by their index in running order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Set(u128);

impl Set {
    fn of(index: usize) -> Set {
        Set(if index < MOST_TRACED { 1 << index } else { 0 })
    }

    fn and(self, other: Set) -> Set {
        Set(self.0 | other.0)
    }

    pub fn has(self, index: usize) -> bool {
        self.0 & Set::of(index).0 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..MOST_TRACED - self.0.leading_zeros() as usize).filter(move |&index| self.has(index))
    }
}

/// What one exit status says about the commands behind it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Meaning {
    /// If it is zero, all of these succeeded.
    pub succeeded: Set,
    /// If it is not zero, it is this command's own.
    pub failed: Option<usize>,
    /// If it is not zero, any of these may be the cause.
    pub suspects: Set,
}

impl Meaning {
    /// The meaning of a status that is zero only if both are.
    fn both(self, other: Meaning) -> Meaning {
        let succeeded = self.succeeded.and(other.succeeded);
        Meaning { succeeded, failed: None, suspects: self.suspects.and(other.suspects) }
    }
}

/// A command with its place in the text.
#[derive(Clone, Debug)]
pub struct Position {
    pub command: Command,
    pub context: Context,
    /// The status that this `echo` prints.
    pub echoes: Option<Meaning>,
    /// It filters what another command printed, through a pipe or a file.
    pub is_filter: bool,
    /// The last command at whose turn its output appears, such as a later `tail log`.
    pub shown_until: usize,
}

/// What the groups around a command do to it.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// It runs only if these succeeded.
    pub needs: Set,
    /// It may be skipped for another reason, as after `||`.
    pub optional: bool,
    /// It may run several times, or still be running when the call ends.
    pub open_ended: bool,
    pub time_limit: bool,
    pub captured: bool,
    pub stdout: Route,
    pub stderr: Route,
    piped_into: bool,
}

/// The commands of a script in running order, and what the script's exit status means.
pub fn positions(script: &Script) -> (Vec<Position>, Meaning) {
    let whole = Route::shown(View::Whole);
    let context = Context { stdout: whole.clone(), stderr: whole, ..Context::default() };
    let mut walk = Walk { exits_on_error: script.exits_on_error, ..Walk::default() };
    let meaning = walk.sequence(&script.flow, &context);
    (walk.positions, meaning)
}

#[derive(Default)]
struct Walk {
    positions: Vec<Position>,
    exits_on_error: bool,
    /// What `$?` and `${PIPESTATUS[0]}` mean here.
    last: Meaning,
    last_first_stage: Meaning,
}

impl Walk {
    fn sequence(&mut self, parts: &[Flow], context: &Context) -> Meaning {
        let mut meaning = Meaning::default();
        for (at, part) in parts.iter().enumerate() {
            let mut inner = context.clone();
            if at + 1 < parts.len() {
                inner.stdout.share();
                inner.stderr.share();
            }
            meaning = match part {
                Flow::Group(Join::And, _) => {
                    inner.needs = inner.needs.and(meaning.succeeded);
                    meaning.both(self.flow(part, inner))
                }
                Flow::Group(Join::Or, _) => {
                    inner.optional = true;
                    let next = self.flow(part, inner);
                    Meaning { succeeded: Set::default(), failed: next.failed, ..meaning.both(next) }
                }
                // Only a failure counts: `set -e` has no effect inside the `&&` list that a host may
                // put around the text.
                _ if at > 0 && self.exits_on_error => {
                    let next = self.flow(part, inner);
                    Meaning { succeeded: next.succeeded, ..meaning.both(next) }
                }
                _ => self.flow(part, inner),
            };
            if matches!(part, Flow::Group(Join::And | Join::Or, _)) {
                // The last pipeline of the list may have been skipped.
                self.last_first_stage = Meaning::default();
            }
            if !matches!(part, Flow::Group(Join::Captured, _)) {
                self.last = meaning;
            }
        }
        meaning
    }

    fn flow(&mut self, flow: &Flow, mut context: Context) -> Meaning {
        let (join, parts) = match flow {
            Flow::Command(command) => return self.command(command, context),
            Flow::Group(join, parts) => (join, parts),
        };
        match join {
            Join::Sequence | Join::And | Join::Or | Join::Not => {}
            Join::Pipe { pipefail } => return self.pipe(parts, *pipefail, &context),
            Join::Conditional => context.optional = true,
            Join::Background | Join::Repeated => context.open_ended = true,
            Join::TimeLimit => context.time_limit = true,
            Join::Captured => {
                context.captured = true;
                context.stdout = Route::shown(View::Altered);
            }
            Join::Redirected(streams) => {
                let route = |sink: &Sink| match sink {
                    Sink::Stdout => context.stdout.clone(),
                    Sink::Stderr => context.stderr.clone(),
                    Sink::File(file) => Route::to_file(&file.text),
                    Sink::Elsewhere => Route::default(),
                };
                (context.stdout, context.stderr) = (route(&streams.stdout), route(&streams.stderr));
                if let Sink::File(file) = &streams.stdout {
                    forget(&mut self.positions, &file.text);
                }
            }
            Join::EchoesStatus { first_stage } => {
                let echoes = if *first_stage { self.last_first_stage } else { self.last };
                let echo = self.positions.len();
                let meaning = self.sequence(parts, &context);
                if let Some(echo) = self.positions.get_mut(echo) {
                    echo.echoes = Some(echoes).filter(|_| !context.piped_into);
                }
                return meaning;
            }
        }
        let meaning = self.sequence(parts, &context);
        match join {
            Join::Not | Join::Conditional | Join::Background | Join::Repeated | Join::Captured => {
                (self.last, self.last_first_stage) = Default::default();
                Meaning::default()
            }
            _ => meaning,
        }
    }

    fn pipe(&mut self, stages: &[Flow], pipefail: bool, context: &Context) -> Meaning {
        // Each stage's route depends on the stages after it.
        let mut routes = vec![context.stdout.clone()];
        for stage in stages.iter().skip(1).rev() {
            let after = routes[routes.len() - 1].clone();
            routes.push(route_into(stage, after));
        }
        let mut meanings = Vec::new();
        for (stage, stdout) in stages.iter().zip(routes.into_iter().rev()) {
            let piped_into = context.piped_into || !meanings.is_empty();
            meanings.push(self.flow(stage, Context { stdout, piped_into, ..context.clone() }));
        }
        let (first, last) = (meanings.first().copied(), meanings.last().copied());
        self.last_first_stage = first.unwrap_or_default();
        if !pipefail {
            return last.unwrap_or_default();
        }
        // `grep` fails when nothing matches, and `head` makes the stage before it fail.
        let never_fails =
            |stage| only_command(stage).is_some_and(|(it, _)| View::through(it).shows_end());
        Meaning {
            failed: first.and_then(|it| it.failed).filter(|_| stages[1..].iter().all(never_fails)),
            ..meanings.into_iter().fold(Meaning::default(), Meaning::both)
        }
    }

    fn command(&mut self, command: &Command, context: Context) -> Meaning {
        let index = self.positions.len();
        let zero_is_unsure = command.ended.maybe_with_success || hides_failure(&command.words);
        let meaning = Meaning {
            succeeded: if zero_is_unsure { Set::default() } else { Set::of(index) },
            failed: (!command.ended.maybe_with_failure).then_some(index),
            suspects: Set::of(index),
        };
        if let (Some("tee"), [file]) = (command.program(), command.args()) {
            // The stages before it are the new writers.
            let writers = self.positions.iter().rposition(|it| !it.context.piped_into);
            forget(&mut self.positions[..writers.unwrap_or(0)], &file.text);
        }
        let reads_log =
            command.program() != Some("tee") && self.show_files(command, context.stdout.shown);
        let is_filter = reads_log || context.piped_into;
        let command = command.clone();
        let position = Position { command, context, echoes: None, is_filter, shown_until: index };
        self.positions.push(position);
        meaning
    }

    /// Follows `tail log` back to the commands that wrote `log`, and says whether there were any.
    fn show_files(&mut self, reader: &Command, shown: View) -> bool {
        let (index, mut found) = (self.positions.len(), false);
        for writer in self.positions.iter_mut().take(MOST_TRACED) {
            let Context { stdout, stderr, .. } = &mut writer.context;
            if stdout.read_by(reader, shown) | stderr.read_by(reader, shown) {
                (writer.shown_until, found) = (index, true);
            }
        }
        found
    }
}

/// A new writer empties the file.
fn forget(writers: &mut [Position], file: &str) {
    for Position { context, .. } in writers.iter_mut().take(MOST_TRACED) {
        context.stdout.forget(file);
        context.stderr.forget(file);
    }
}
