//! Expands words as far as the text allows, and walks the commands inside them.

use std::cell::LazyCell;

use brush_parser::ast::{Assignment, AssignmentName, AssignmentValue};
use brush_parser::word::{
    self, BraceExpressionMember as Member, BraceExpressionOrText as Braced, Parameter,
    ParameterExpr, ParameterTransformOp, TildeExpr, WordPiece as Piece, WordPieceWithSource,
};

use super::syntax::{self, unreadable};
use super::walk::{Walk, Walked};
use super::word::HOLE;
use super::{Command, Unreadable, Word};

const MOST_ALTERNATIVES: usize = 256;
const MOST_VARIABLES: usize = 64;
const LONGEST_VALUE: usize = 4096;
/// Separates the fields of an unquoted variable while a word is put together.
const BREAK: char = '\u{1f}';

/// Commands that can set a variable without `=`, such as `read name`.
const SETTERS: &str = "read ,readarray,mapfile,getopts,let ,printf -v,wait ,unset ,coproc,((";

/// Variables that hold a command for some other program to run.
const COMMAND_VARIABLES: &str = "PAGER GIT_PAGER MANPAGER EDITOR VISUAL GIT_EDITOR \
    GIT_SEQUENCE_EDITOR GIT_EXTERNAL_DIFF GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS GIT_PROXY_COMMAND \
    PROMPT_COMMAND LESSOPEN";

impl Walk {
    /// The arguments that one word of the text becomes.
    pub fn fields(&mut self, raw: &str) -> Walked<Vec<Word>> {
        let mut fields = Vec::new();
        for raw in alternatives(raw)? {
            let word = self.expand(&raw)?;
            if word.text.contains(BREAK) || (word.text.is_empty() && !raw.contains(['"', '\''])) {
                let parts = word.text.split(BREAK).filter(|part| !part.is_empty());
                fields.extend(parts.map(|part| Word { text: part.into(), glob: word.glob }));
            } else {
                fields.push(word);
            }
        }
        Ok(fields)
    }

    /// A word where the shell does not split it.
    pub fn value(&mut self, raw: &str) -> Walked<Word> {
        let word = self.expand(raw)?;
        Ok(Word { text: word.text.replace(BREAK, " "), ..word })
    }

    /// A side of a `[[ … ]]` test.
    pub fn operand(&mut self, raw: &str) -> Walked {
        let word = self.value(raw)?;
        self.subscripts(&word);
        Ok(())
    }

    /// When bash uses a value as a name or in arithmetic, it runs the command in `a[$(…)]`, even
    /// if the value was quoted.
    pub fn subscripts(&mut self, word: &Word) {
        let subscript = word.text.split_once('[').map_or("", |(_, rest)| rest);
        let subscript = subscript.rsplit_once(']').map_or("", |(inside, _)| inside);
        if subscript.contains("$(") || subscript.contains('`') {
            self.run_unknown();
        }
    }

    pub fn run_unknown(&mut self) {
        self.emit(Command { words: vec![Word::unknown()], ..Command::default() });
    }

    /// Text in which quotes are ordinary characters: a here-document, or arithmetic.
    pub fn document(&mut self, raw: &str) -> Walked<Word> {
        if !raw.contains(['$', '`']) {
            return Ok(Word::literal(raw));
        }
        let pieces = word::parse_heredoc(raw, &syntax::options()).map_err(unreadable)?;
        let mut word = Word::default();
        self.deeper(|walk| walk.pieces(&pieces, raw, true, &mut word))?;
        Ok(word)
    }

    /// `lasting` is true for `A=1` alone, and false for `A=1 command`.
    pub fn assignment(&mut self, assignment: &Assignment, lasting: bool) -> Walked {
        let name = match &assignment.name {
            AssignmentName::VariableName(name) => name,
            AssignmentName::ArrayElementName(name, index) => self.document(index).map(|_| name)?,
        };
        match &assignment.value {
            AssignmentValue::Scalar(value) => {
                let value = self.value(&value.value)?;
                self.assign(name, value.clone())?;
                let whole = matches!(assignment.name, AssignmentName::VariableName(_));
                if lasting && whole && !assignment.append {
                    self.remember(name, &value);
                }
            }
            AssignmentValue::Array(elements) => {
                for word in elements.iter().flat_map(|(key, value)| key.iter().chain([value])) {
                    let value = self.value(&word.value)?;
                    self.assign(name, value)?;
                }
            }
        }
        Ok(())
    }

    pub fn assign(&mut self, name: &str, value: Word) -> Walked {
        self.variables.remove(name);
        self.subscripts(&value);
        if name == "IFS" {
            self.variables.clear();
        } else if name == "PS4" && value.text.contains(['(', '`']) {
            self.run_unknown();
        } else if super::options::listed(COMMAND_VARIABLES, name) {
            self.captured(|walk| walk.evaluate(&value))?;
        }
        self.script.assignments.push((name.to_owned(), value));
        Ok(())
    }

    /// Keeps a value, if nothing else in the text could set that variable.
    pub fn remember(&mut self, name: &str, value: &Word) {
        let fits = self.variables.len() < MOST_VARIABLES && value.text.len() < LONGEST_VALUE;
        let Some(value) = value.known().filter(|_| fits) else { return };
        let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let only_assigned = LazyCell::new(|| !SETTERS.split(',').any(|it| self.whole.contains(it)));
        let bare = self.whole.match_indices(name).filter(|&(at, _)| {
            let (before, after) = (&self.whole[..at], &self.whole[at + name.len()..]);
            let used = before.ends_with('$') || (before.ends_with("${") && after.starts_with('}'));
            // As in `git branch -a` or `echo "On branch: …"`.
            let prose = before.ends_with([' ', '"'])
                && after.trim_start_matches(':').starts_with(' ')
                && !before.trim_end().ends_with("for")
                && *only_assigned;
            !used && !prose && !before.ends_with(in_name) && !after.starts_with(in_name)
        });
        if bare.take(2).count() == 1 && !self.whole.contains("IFS") {
            self.variables.insert(name.to_owned(), value.to_owned());
        }
    }

    fn expand(&mut self, raw: &str) -> Walked<Word> {
        let mut word = Word::default();
        if !raw.contains(['$', '`', '\\', '"', '\'', '~']) {
            push_bare(&mut word, raw);
        } else if let Some([before, inner, after]) = lone_substitution(raw) {
            word.text.push_str(&before.replace('"', ""));
            self.substitute(inner, &mut word)?;
            word.text.push_str(&after.replace('"', ""));
        } else {
            let pieces = word::parse(raw, &syntax::options()).map_err(unreadable)?;
            self.pieces(&pieces, raw, false, &mut word)?;
        }
        Ok(word)
    }

    fn pieces(
        &mut self,
        pieces: &[WordPieceWithSource],
        raw: &str,
        quoted: bool,
        word: &mut Word,
    ) -> Walked {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            match piece {
                // The parser falls back on plain text for an expansion that it cannot read.
                Piece::Text(text)
                    if text == "$" && raw[*end_index..].starts_with(['(', '{', '[']) =>
                {
                    return Err(unreadable("an expansion is not closed, or not bash's"));
                }
                Piece::Text(text) if !quoted => push_bare(word, text),
                Piece::Text(text) => word.text.push_str(&text.replace("\\\n", "")),
                // The tokenizer takes this for `$'…'`, and may have missed where it ends.
                Piece::SingleQuotedText(text)
                    if raw[..*start_index].ends_with('$') && text.contains('\\') =>
                {
                    return Err(unreadable("a quote follows a dollar sign"));
                }
                Piece::SingleQuotedText(text) => word.text.push_str(text),
                Piece::AnsiCQuotedText(text) => {
                    let text = text.replace("\\n", "\n").replace("\\t", "\t");
                    if text.contains('\\') { word.text.push(HOLE) } else { word.text += &text }
                }
                Piece::DoubleQuotedSequence(inner) | Piece::GettextDoubleQuotedSequence(inner) => {
                    self.pieces(inner, raw, true, word)?;
                }
                Piece::EscapeSequence(text) if text == "\\\n" => {}
                Piece::EscapeSequence(text) => word.text.push_str(&text[1..]),
                Piece::TildeExpansion(TildeExpr::Home) => word.text.push('~'),
                Piece::TildeExpansion(_) => word.text.push(HOLE),
                Piece::CommandSubstitution(inner) => self.substitute(inner, word)?,
                Piece::BackquotedCommandSubstitution(inner) => {
                    self.substitute(&inner.replace("\\$", "$").replace("\\\\", "\\"), word)?;
                }
                Piece::ArithmeticExpression(sum) => {
                    self.document(&sum.value)?;
                    word.text.push(HOLE);
                }
                Piece::ParameterExpansion(expression) => {
                    self.parameter(expression, &raw[start_index + 1..*end_index], quoted, word)?;
                }
            }
        }
        Ok(())
    }

    fn parameter(
        &mut self,
        expression: &ParameterExpr,
        source: &str,
        quoted: bool,
        word: &mut Word,
    ) -> Walked {
        // The parser does not look for a process substitution inside braces.
        if !quoted && (source.contains("<(") || source.contains(">(")) {
            self.run_unknown();
        }
        let value = match expression {
            ParameterExpr::Parameter { parameter: Parameter::Named(name), indirect: false } => {
                let set_here = || self.script.assignments.iter().any(|(set, _)| set == name);
                match (self.variables.get(name), name.as_str()) {
                    (Some(value), _) => Some(value.as_str()),
                    (None, "HOME") if word.text.is_empty() && !set_here() => Some("~"),
                    (None, "PWD") if word.text.is_empty() && !set_here() => Some("."),
                    (None, _) => None,
                }
            }
            ParameterExpr::Transform { op: ParameterTransformOp::PromptExpand, .. } => {
                self.run_unknown();
                None
            }
            ParameterExpr::UseDefaultValues { default_value: Some(value), .. }
            | ParameterExpr::AssignDefaultValues { default_value: Some(value), .. }
            | ParameterExpr::UseAlternativeValue { alternative_value: Some(value), .. } => {
                let value = self.deeper(|walk| walk.document(value))?;
                self.assign("", Word::literal(value.text.replace(['"', '\''], "")))?;
                None
            }
            _ => self.document(source).map(|_| None)?,
        };
        match value {
            None => word.text.push(HOLE),
            Some(value) if quoted => word.text.push_str(value),
            Some(value) => push_bare(word, &value.replace([' ', '\t', '\n'], "\u{1f}")),
        }
        Ok(())
    }

    fn substitute(&mut self, inner: &str, word: &mut Word) -> Walked {
        self.captured(|walk| walk.part(inner))?;
        // A few everyday substitutions mean the same as a plain word.
        let words = inner.split_whitespace().filter(|word| !matches!(*word, "-q" | "2>/dev/null"));
        match words.take(5).collect::<Vec<_>>()[..] {
            ["pwd"] | ["git", "rev-parse", "--show-toplevel"] if word.text.is_empty() => {
                word.text.push('.');
            }
            ["git", "branch", "--show-current"]
            | ["git", "rev-parse", "--abbrev-ref", "HEAD"]
            | ["git", "symbolic-ref", "--short", "HEAD"] => word.text.push_str("HEAD"),
            ["which", name] | ["command", "-v", name]
                if name.chars().all(|c| c.is_alphanumeric() || c == '-') =>
            {
                word.text.push_str(&format!("/usr/bin/{name}"));
            }
            // What these print for `eval` only sets up the environment.
            ["ssh-agent"]
            | ["ssh-agent", "-s"]
            | ["pyenv" | "rbenv" | "nodenv" | "goenv", "init", "-" | "--path"]
            | ["pyenv" | "rbenv" | "nodenv" | "goenv", "init", "-", "bash" | "zsh"]
            | ["fnm" | "opam" | "mise", "env"]
            | ["mise", "activate", "bash" | "zsh"]
            | ["direnv", "export", "bash" | "zsh"]
            | ["conda", "shell.bash" | "shell.zsh", "hook"]
            | ["brew" | "/opt/homebrew/bin/brew", "shellenv"] => word.text.push_str("export"),
            _ => word.text.push(HOLE),
        }
        Ok(())
    }
}

fn push_bare(word: &mut Word, text: &str) {
    word.text.push_str(text);
    word.glob |= text.contains(['*', '?']) || (text.contains(']') && word.text.contains('['));
}

/// Splits `-m"$(cat <<EOF … )"`, whose body the word parser would search for quotes and brackets.
fn lone_substitution(raw: &str) -> Option<[&str; 3]> {
    let (before, rest) = raw.split_once("$(").filter(|_| raw.contains('\n'))?;
    let (inner, after) = rest.rsplit_once(')').filter(|_| !rest.starts_with('('))?;
    let plain = |text: &str| !text.contains(['$', '`', '\\', '\'']);
    // If the substitution closed any earlier, its stray parenthesis would not parse.
    (plain(before) && plain(after) && syntax::tree(inner).is_ok()).then_some([before, inner, after])
}

/// The words that `{a,b}` stands for.
fn alternatives(raw: &str) -> Walked<Vec<String>> {
    if !(raw.contains('{') && (raw.contains(',') || raw.contains(".."))) || raw.contains('\n') {
        return Ok(vec![raw.to_owned()]);
    }
    let parts = word::parse_brace_expansions(raw, &syntax::options()).map_err(unreadable)?;
    parts.map_or_else(|| Ok(vec![raw.to_owned()]), |parts| product(&parts))
}

fn product(parts: &[Braced]) -> Walked<Vec<String>> {
    parts.iter().try_fold(vec![String::new()], |starts, part| {
        let mut ends = Vec::new();
        match part {
            Braced::Text(text) => ends.push(text.clone()),
            Braced::Expr(members) => {
                for member in members {
                    match member {
                        Member::Child(parts) => ends.extend(product(parts)?),
                        _ => ends.push(HOLE.into()),
                    }
                }
            }
        }
        if starts.len() * ends.len() > MOST_ALTERNATIVES {
            return Err(Unreadable::TooIntricate);
        }
        Ok(starts
            .iter()
            .flat_map(|start| ends.iter().map(move |end| start.clone() + end))
            .collect())
    })
}
