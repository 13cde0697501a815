//! How a text's commands are joined, which decides whose exit status and output the caller gets.

use std::mem;

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, IoFileRedirectKind as Direction,
    IoFileRedirectTarget as Target, IoRedirect,
};

use super::walk::{Walk, Walked};
use super::{Command, Word};

/// A command, or a group of them in running order.
#[derive(Clone, Debug)]
pub enum Flow {
    Command(Command),
    Group(Join, Vec<Flow>),
}

/// What a group does with its parts. Unless a variant says otherwise, they run one after another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Join {
    /// Empty for a command that runs no program, such as an assignment.
    Sequence,
    /// Runs only if the parts before it in the enclosing group succeeded, as after `&&`.
    And,
    /// Runs only if they failed, as after `||`.
    Or,
    /// Each part is a stage.
    Pipe {
        pipefail: bool,
    },
    /// After `!`.
    Not,
    Background,
    /// An `if` or a `case`, with its conditions.
    Conditional,
    /// Runs any number of times: a loop, a function, a trap or `xargs`.
    Repeated,
    /// Its output goes into a word or a variable, as in `$(…)`.
    Captured,
    /// Started by `timeout`.
    TimeLimit,
    Redirected(Streams),
    /// An `echo` whose only expansion is `$?`, or `${PIPESTATUS[0]}` for the first stage.
    EchoesStatus {
        first_stage: bool,
    },
}

/// What the commands so far did to end the shell, as `exit` and `exec` do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ended {
    /// The shell's status may be a 0 that says nothing of later commands.
    pub maybe_with_success: bool,
    /// The same for any other status.
    pub maybe_with_failure: bool,
    /// No later command runs.
    pub surely: bool,
}

impl Ended {
    /// `code` is `None` if the text does not tell the status.
    pub(super) fn note(&mut self, code: Option<u8>, surely: bool) {
        self.maybe_with_success |= code.is_none_or(|code| code == 0);
        self.maybe_with_failure |= code != Some(0);
        self.surely |= surely;
    }
}

/// Where a group's two output streams go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Streams {
    pub stdout: Sink,
    pub stderr: Sink,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sink {
    /// The standard output of the enclosing group.
    Stdout,
    Stderr,
    /// A file that holds nothing else.
    File(Word),
    /// `/dev/null`, the end of an existing file, another descriptor or a process.
    Elsewhere,
}

impl Default for Streams {
    fn default() -> Self {
        Streams { stdout: Sink::Stdout, stderr: Sink::Stderr }
    }
}

impl Streams {
    /// Applies one redirection. `file` is the file that it writes, if any.
    pub fn redirect(&mut self, redirect: &IoRedirect, file: Option<&Word>) {
        let new_file = || file.cloned().map_or(Sink::Elsewhere, Sink::File);
        let (descriptor, sink) = match redirect {
            IoRedirect::OutputAndError(_, true) => (None, Sink::Elsewhere),
            IoRedirect::OutputAndError(_, false) => (None, new_file()),
            IoRedirect::File(from, Direction::DuplicateOutput, to) => match &*to.to_string() {
                "1" => (from.or(Some(1)), self.stdout.clone()),
                "2" => (from.or(Some(1)), self.stderr.clone()),
                _ => (from.or(file.is_none().then_some(1)), new_file()),
            },
            IoRedirect::File(from, Direction::Write | Direction::Clobber, Target::Filename(_)) => {
                (from.or(Some(1)), new_file())
            }
            IoRedirect::File(from, Direction::Write | Direction::Append, _) => {
                (from.or(Some(1)), Sink::Elsewhere)
            }
            _ => return,
        };
        match descriptor {
            Some(1) => self.stdout = sink,
            Some(2) => self.stderr = sink,
            Some(_) => {}
            None => *self = Streams { stdout: sink.clone(), stderr: sink },
        }
    }
}

impl Join {
    /// The group for a simple command that prints an exit status.
    pub(super) fn of_simple(simple: &ast::SimpleCommand) -> Join {
        let is_echo = simple.word_or_name.as_ref().is_some_and(|name| name.value == "echo");
        let items = simple.suffix.iter().filter(|_| is_echo).flat_map(|suffix| &suffix.0);
        let mut expansions = items.flat_map(|item| match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => word.value.split('$').skip(1),
            _ => "".split('$').skip(1),
        });
        match (expansions.next(), expansions.next()) {
            (Some(name), None) if name.starts_with('?') => {
                Join::EchoesStatus { first_stage: false }
            }
            (Some(name), None) if name.starts_with("{PIPESTATUS[0]}") => {
                Join::EchoesStatus { first_stage: true }
            }
            _ => Join::Sequence,
        }
    }
}

impl Walk {
    /// Puts the commands that `visit` finds into one group.
    pub fn group(&mut self, join: Join, visit: impl FnOnce(&mut Self) -> Walked) -> Walked {
        let earlier = mem::take(&mut self.script.flow);
        visit(self)?;
        let parts = mem::replace(&mut self.script.flow, earlier);
        self.script.flow.push(Flow::Group(join, parts));
        Ok(())
    }

    /// Visits a command or process substitution.
    pub fn captured(&mut self, visit: impl FnOnce(&mut Self) -> Walked) -> Walked {
        self.group(Join::Captured, |walk| walk.in_subshell(visit))
    }

    /// Follows the options of `set` or of a new shell, such as `-euo pipefail`.
    pub fn set_options(&mut self, args: &[Word]) {
        let mut turns_on = false;
        for arg in args {
            match arg.text.as_str() {
                "pipefail" => self.pipefail = turns_on,
                "errexit" => self.script.exits_on_error = true,
                // The shell goes on reading commands and runs none, or stops after one line.
                "noexec" | "onecmd" if turns_on => self.ended.note(Some(0), false),
                text => {
                    turns_on = text.starts_with('-') && !text.starts_with("--");
                    self.script.exits_on_error |= turns_on && text.contains('e');
                    if turns_on && text.contains(['n', 't']) {
                        self.ended.note(Some(0), false);
                    }
                }
            }
        }
    }
}
