//! Visits a syntax tree in running order, following the directory and the variables.

use std::collections::HashMap;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound, ExtendedTestExpr as Test,
    IoFileRedirectKind as Direction, IoFileRedirectTarget as Target, IoRedirect,
};

use super::flow::{Ended, Flow, Join, Streams};
use super::{Command, Script, Unreadable, Word, bounds, syntax};

pub type Walked<T = ()> = Result<T, Unreadable>;

const DEEPEST: usize = 48;
const MOST_ROUNDS: usize = 16;
const NOT_FILES: [&str; 6] =
    ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2"];

#[derive(Default)]
pub struct Walk {
    pub script: Script,
    /// The outermost text.
    pub whole: Arc<str>,
    pub dir: Option<PathBuf>,
    /// The variables whose value is certain here.
    pub variables: HashMap<String, String>,
    pub functions: Vec<String>,
    pub launched: bool,
    /// `set -o pipefail` is certain to be on here.
    pub pipefail: bool,
    pub ended: Ended,
    background: bool,
    repeats: bool,
    pub chain: usize,
    chains: usize,
    depth: usize,
    deadline: Option<Instant>,
}

impl Walk {
    pub fn through(text: &str) -> Walked<Script> {
        let mut walk = Walk { whole: text.into(), dir: Some(PathBuf::new()), ..Walk::default() };
        walk.text(text)?;
        Ok(walk.script)
    }

    /// Walks a text that runs in the present shell.
    pub fn text(&mut self, text: &str) -> Walked {
        let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + bounds::TIMEOUT);
        let (mut walk, source) = (mem::take(self), text.to_owned());
        *self = bounds::within(text, deadline, move || walk.part(&source).map(|()| walk))?;
        Ok(())
    }

    /// Walks a part of the current text, whose limits were already checked.
    pub fn part(&mut self, text: &str) -> Walked {
        syntax::tree(text)?.complete_commands.iter().try_for_each(|list| self.list(list))
    }

    pub fn deeper<T>(&mut self, visit: impl FnOnce(&mut Self) -> Walked<T>) -> Walked<T> {
        if self.depth == DEEPEST {
            return Err(Unreadable::TooIntricate);
        }
        self.depth += 1;
        let visited = visit(self)?;
        self.depth -= 1;
        Ok(visited)
    }

    /// Visits commands that run in another process, and so cannot change this shell's state.
    pub fn in_subshell(&mut self, visit: impl FnOnce(&mut Self) -> Walked) -> Walked {
        let before = (self.dir.clone(), self.variables.clone(), self.launched, self.chain);
        let (functions, pipefail, ended) = (self.functions.len(), self.pipefail, self.ended);
        self.chain = self.new_chain();
        visit(self)?;
        (self.pipefail, self.ended) = (pipefail, ended);
        (self.dir, self.variables, self.launched, self.chain) = before;
        self.functions.truncate(functions);
        Ok(())
    }

    /// Like [`Walk::in_subshell`], for what the shell does not wait for.
    pub fn detached(&mut self, visit: impl FnOnce(&mut Self) -> Walked) -> Walked {
        let before = mem::replace(&mut self.background, true);
        self.group(Join::Background, |walk| walk.in_subshell(visit))?;
        self.background = before;
        Ok(())
    }

    /// Visits commands that may not run. A directory or variable that they change becomes unknown.
    fn conditionally(&mut self, visit: impl FnOnce(&mut Self) -> Walked) -> Walked {
        let (dir, variables, functions) =
            (self.dir.clone(), self.variables.clone(), self.functions.len());
        let (pipefail, has_ended) = (self.pipefail, self.ended.surely);
        visit(self)?;
        self.ended.surely = has_ended;
        self.pipefail &= pipefail;
        self.dir.take_if(|now| Some(&*now) != dir.as_ref());
        self.variables.retain(|name, value| variables.get(name) == Some(value));
        self.functions.truncate(functions);
        Ok(())
    }

    /// Visits a loop's body. If that changes directory, the directory of all its commands is unknown.
    fn repeatedly(&mut self, visit: impl FnOnce(&mut Self) -> Walked) -> Walked {
        let (first, repeats) = (self.script.commands.len(), mem::replace(&mut self.repeats, true));
        self.group(Join::Repeated, |walk| walk.conditionally(visit))?;
        if self.dir.is_none() {
            self.script.commands.iter_mut().skip(first).for_each(|command| command.dir = None);
        }
        self.repeats = repeats;
        Ok(())
    }

    /// Visits a function or trap, which runs later and perhaps in another directory.
    pub fn later(&mut self, visit: impl FnOnce(&mut Self) -> Walked) -> Walked {
        let (dir, first) = (self.dir.clone(), self.script.commands.len());
        self.repeatedly(visit)?;
        if self.dir == dir && ["cd", "pushd"].iter().any(|moves| self.whole.contains(moves)) {
            self.script.commands.iter_mut().skip(first).for_each(|command| command.dir = None);
        }
        Ok(())
    }

    /// Lists a command that runs here and now.
    pub fn emit(&mut self, command: Command) {
        let Walk { chain, repeats, launched, background, ended, .. } = *self;
        let dir = self.dir.clone();
        let command = Command { dir, chain, repeats, launched, background, ended, ..command };
        if !command.words.is_empty() {
            self.script.flow.push(Flow::Command(command.clone()));
        }
        self.script.commands.push(command);
    }

    fn new_chain(&mut self) -> usize {
        self.chains += 1;
        self.chains
    }

    fn list(&mut self, list: &ast::CompoundList) -> Walked {
        self.deeper(|walk| {
            list.0.iter().try_for_each(|ast::CompoundListItem(chain, separator)| match separator {
                ast::SeparatorOperator::Async => walk.detached(|walk| walk.and_or(chain)),
                ast::SeparatorOperator::Sequence => {
                    walk.group(Join::Sequence, |walk| walk.and_or(chain))
                }
            })
        })
    }

    fn and_or(&mut self, list: &ast::AndOrList) -> Walked {
        let start = self.dir.clone();
        self.chain = self.new_chain();
        self.group(Join::Sequence, |walk| walk.pipeline(&list.first))?;
        if list.additional.is_empty() {
            return Ok(());
        }
        let has_ended = self.ended.surely;
        self.conditionally(|walk| {
            list.additional.iter().try_for_each(|next| match next {
                ast::AndOr::And(pipeline) => walk.group(Join::And, |walk| walk.pipeline(pipeline)),
                ast::AndOr::Or(pipeline) => {
                    // Any earlier part may be the one that failed.
                    walk.ended.surely = has_ended;
                    let reached = walk.dir.clone();
                    walk.dir.take_if(|now| Some(&*now) != start.as_ref());
                    let failed_in = walk.dir.clone();
                    walk.chain = walk.new_chain();
                    walk.group(Join::Or, |walk| {
                        walk.conditionally(|walk| walk.pipeline(pipeline))
                    })?;
                    walk.chain = walk.new_chain();
                    let moved = walk.dir != failed_in || (failed_in.is_none() && moves(pipeline));
                    walk.dir = reached.filter(|_| !moved);
                    Ok(())
                }
            })
        })
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Walked {
        let join = Join::Pipe { pipefail: self.pipefail };
        let stages = |walk: &mut Self| walk.group(join, |walk| walk.stages(pipeline));
        if pipeline.bang { self.group(Join::Not, stages) } else { stages(self) }
    }

    fn stages(&mut self, pipeline: &ast::Pipeline) -> Walked {
        match &pipeline.seq[..] {
            [only] if !pipeline.bang => self.command(only),
            [negated] => {
                self.conditionally(|walk| walk.command(negated))?;
                self.chain = self.new_chain();
                Ok(())
            }
            stages => {
                let (chain, mut last) = (self.chain, self.ended);
                stages.iter().try_for_each(|stage| {
                    self.in_subshell(|walk| {
                        walk.chain = chain;
                        walk.command(stage).map(|()| last = walk.ended)
                    })
                })?;
                // zsh runs the last stage in the shell itself.
                self.ended = Ended { surely: self.ended.surely, ..last };
                // A pipeline succeeds even when an early stage fails.
                self.chain = self.new_chain();
                Ok(())
            }
        }
    }

    fn command(&mut self, command: &ast::Command) -> Walked {
        let join = match command {
            ast::Command::Simple(simple) => Join::of_simple(simple),
            ast::Command::Compound(Compound::BraceGroup(_) | Compound::Subshell(_), _) => {
                Join::Sequence
            }
            _ => Join::Conditional,
        };
        self.group(join, |walk| walk.command_by_kind(command))
    }

    fn command_by_kind(&mut self, command: &ast::Command) -> Walked {
        match command {
            ast::Command::Simple(simple) => self.simple(simple),
            ast::Command::Compound(compound, redirects) => {
                let streams = self.redirect_all(redirects.as_ref())?;
                self.group(Join::Redirected(streams), |walk| walk.compound(compound))?;
                self.chain = self.new_chain();
                Ok(())
            }
            ast::Command::Function(ast::FunctionDefinition { fname, body }) => {
                self.later(|walk| {
                    walk.redirect_all(body.1.as_ref())?;
                    walk.compound(&body.0)
                })?;
                self.functions.push(fname.value.clone());
                Ok(())
            }
            ast::Command::ExtendedTest(test, redirects) => {
                self.redirect_all(redirects.as_ref())?;
                self.test(&test.expr)
            }
        }
    }

    fn compound(&mut self, compound: &Compound) -> Walked {
        match compound {
            Compound::Arithmetic(sum) => self.document(&sum.expr.value).map(drop),
            Compound::ArithmeticForClause(clause) => self.repeatedly(|walk| {
                let parts = [&clause.initializer, &clause.condition, &clause.updater];
                for part in parts.into_iter().flatten() {
                    walk.document(&part.value)?;
                }
                walk.list(&clause.body.list)
            }),
            Compound::BraceGroup(group) => self.list(&group.list),
            Compound::Subshell(subshell) => self.in_subshell(|walk| walk.list(&subshell.list)),
            Compound::ForClause(clause) => self.each(clause),
            Compound::CaseClause(clause) => {
                self.value(&clause.value.value)?;
                clause.cases.iter().try_for_each(|case| {
                    case.patterns.iter().try_for_each(|word| self.value(&word.value).map(drop))?;
                    self.conditionally(|walk| case.cmd.iter().try_for_each(|list| walk.list(list)))
                })
            }
            Compound::IfClause(clause) => {
                self.list(&clause.condition)?;
                self.conditionally(|walk| walk.list(&clause.then))?;
                clause.elses.iter().flatten().try_for_each(|branch| {
                    let mut lists = branch.condition.iter().chain([&branch.body]);
                    self.conditionally(|walk| lists.try_for_each(|list| walk.list(list)))
                })
            }
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                self.repeatedly(|walk| {
                    walk.list(&clause.0)?;
                    walk.list(&clause.1.list)
                })
            }
            Compound::Coprocess(coprocess) => {
                self.deeper(|walk| walk.detached(|walk| walk.command(&coprocess.body)))
            }
        }
    }

    /// Visits a `for` body once. If that leaves a program or a push unknown, visits it for each value.
    fn each(&mut self, clause: &ast::ForClauseCommand) -> Walked {
        let (name, mut values) = (&clause.variable_name, Vec::new());
        for value in clause.values.iter().flatten() {
            values.extend(self.fields(&value.value)?);
        }
        values.iter().try_for_each(|value| self.assign(name, value.clone()))?;
        self.variables.remove(name);
        let first = self.script.commands.len();
        self.repeatedly(|walk| walk.list(&clause.body.list))?;
        let is_unclear = |command: &Command| {
            let pushes = command.args().iter().any(|arg| arg == "push");
            command.words.iter().any(Word::has_hole) && (pushes || command.program().is_none())
        };
        let spelled_out = (1..=MOST_ROUNDS).contains(&values.len()) && !self.repeats;
        if spelled_out && self.script.commands[first..].iter().any(is_unclear) {
            self.script.commands.truncate(first);
            self.script.flow.pop();
            for value in &values {
                self.repeatedly(|walk| {
                    walk.remember(name, value);
                    walk.list(&clause.body.list)
                })?;
            }
        }
        Ok(())
    }

    fn test(&mut self, test: &Test) -> Walked {
        self.deeper(|walk| match test {
            Test::And(left, right) | Test::Or(left, right) => {
                walk.test(left)?;
                walk.test(right)
            }
            Test::Not(inner) | Test::Parenthesized(inner) => walk.test(inner),
            Test::UnaryTest(_, word) => walk.operand(&word.value),
            Test::BinaryTest(_, left, right) => {
                walk.operand(&left.value)?;
                walk.operand(&right.value)
            }
        })
    }

    fn simple(&mut self, simple: &ast::SimpleCommand) -> Walked {
        let (mut redirected, mut words, mut stdin) = (Command::default(), Vec::new(), None);
        let mut streams = Streams::default();
        if let Some(program) = &simple.word_or_name {
            words = self.fields(&program.value)?;
        }
        let prefix = simple.prefix.iter().flat_map(|prefix| &prefix.0).map(|item| (true, item));
        let suffix = simple.suffix.iter().flat_map(|suffix| &suffix.0).map(|item| (false, item));
        for (leading, item) in suffix.chain(prefix) {
            match item {
                Item::IoRedirect(redirect) => {
                    let written = redirected.outputs.len();
                    stdin = self.redirect(redirect, &mut redirected)?.or(stdin);
                    streams.redirect(redirect, redirected.outputs.get(written));
                }
                Item::AssignmentWord(assignment, _) if leading => {
                    self.assignment(assignment, simple.word_or_name.is_none())?;
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    words.extend(self.fields(&word.value)?);
                }
                Item::ProcessSubstitution(_, subshell) => {
                    self.captured(|walk| walk.list(&subshell.list))?;
                    words.push(Word::literal("/dev/fd/63"));
                }
            }
        }
        let command = Command { words, ..redirected };
        self.group(Join::Redirected(streams), |walk| walk.run(command, stdin.as_ref()))
    }

    fn redirect_all(&mut self, redirects: Option<&ast::RedirectList>) -> Walked<Streams> {
        let (mut redirected, mut streams) = (Command::default(), Streams::default());
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            let written = redirected.outputs.len();
            self.redirect(redirect, &mut redirected)?;
            streams.redirect(redirect, redirected.outputs.get(written));
        }
        self.run(redirected, None).map(|()| streams)
    }

    /// Notes the files on `command`, and returns any text that is fed to it.
    fn redirect(&mut self, redirect: &IoRedirect, command: &mut Command) -> Walked<Option<Word>> {
        let (reads, file) = match redirect {
            IoRedirect::HereDocument(_, here) if here.requires_expansion => {
                // Bash joins continued lines before it looks for the tag; the parser does not.
                let joined = here.doc.value.replace("\\\n", "");
                if joined.lines().any(|line| line.trim_start_matches('\t') == here.here_end.value) {
                    return Err(syntax::unreadable("a here-document's tag is split over lines"));
                }
                return self.document(&joined).map(Some);
            }
            IoRedirect::HereDocument(_, here) => return Ok(Some(Word::literal(&here.doc.value))),
            IoRedirect::HereString(_, word) => return self.value(&word.value).map(Some),
            IoRedirect::File(_, _, Target::Fd(_)) => return Ok(None),
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => {
                return self.captured(|walk| walk.list(&subshell.list)).map(|()| None);
            }
            IoRedirect::File(_, _, Target::Duplicate(word))
                if word.value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') =>
            {
                return Ok(None);
            }
            IoRedirect::File(_, direction, Target::Filename(word) | Target::Duplicate(word)) => {
                (matches!(direction, Direction::Read | Direction::DuplicateInput), word)
            }
            IoRedirect::OutputAndError(word, _) => (false, word),
        };
        let files = self.fields(&file.value)?.into_iter();
        let files = files.filter(|file| !NOT_FILES.contains(&&*file.text));
        if reads { &mut command.inputs } else { &mut command.outputs }.extend(files);
        Ok(None)
    }
}

/// Whether a pipeline could change the directory: all but a plain call of another program.
fn moves(pipeline: &ast::Pipeline) -> bool {
    let text = pipeline.to_string();
    ["cd", "pushd", "popd", "eval"].iter().any(|word| text.contains(word))
}
