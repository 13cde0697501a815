//! Hides the value that a credential's name is given, even one that looks like a plain word.

use std::ops::Range;

use super::names::{self, Kind};
use super::plain::is_plain;
use super::value::{after_option, any, bare, of_variable, phrase, quoted, unless_prose};
use super::words::{BLANK, ahead, before, is_quote, is_unspaced, listed, parts, range_of, span};

/// "The password is" (or "the password's"), in the languages that `names` knows.
const IS: &str = "is s was be ist lautet es est é è är er jest je adalah là это - – — -> →";

/// "The password for staging is".
const FOR: &str = "for of on in at to für von para de del do da du pour per voor для от";

/// "Set the password to".
const SET: &str = "set change changed reset update updated";

/// What stands between `Authorization:` and the credential.
const SCHEMES: &str = "bearer basic token digest bot apikey";

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for (name, kind) in names::find(text) {
        if kind != Kind::Hint && found.last().is_none_or(|last| last.end <= name.start) {
            let label = Label { text, name, kind };
            let forms = [Label::assigned, Label::in_code, Label::in_sentence, Label::next_word];
            let value = forms.iter().find_map(|form| form(&label));
            found.extend(value.map(|value| range_of(value, text)));
        }
    }
    found
}

/// A credential's name in its text.
struct Label<'t> {
    text: &'t str,
    name: Range<usize>,
    kind: Kind,
}

impl<'t> Label<'t> {
    fn name(&self) -> &'t str {
        &self.text[self.name.clone()]
    }

    fn follows(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.text[..self.name.start].ends_with(start))
    }

    /// The text after the name and whatever encloses it, as in `["password"]` or `**Password**`.
    fn rest(&self) -> &'t str {
        let rest = &self.text[self.name.end..];
        let closing = span(ahead(rest), |c| is_quote(c) || "\\*[]".contains(c));
        rest[closing..].trim_start_matches(BLANK)
    }

    /// `name=value`, `name: value`, `name => value` and the like.
    fn assigned(&self) -> Option<&'t str> {
        let rest = self.rest();
        let signs = ["===", "==", "!==", "!=", "=>", ":=", "?=", "=", ":", "：", "＝"];
        let sign =
            signs.into_iter().find(|sign| rest.starts_with(sign) && !rest.starts_with("::"))?;
        let after = &rest[sign.len()..];
        let after = after.strip_prefix("**").filter(|it| it.starts_with(BLANK)).unwrap_or(after);
        let value = after.trim_start_matches(BLANK);
        let first = bare(ahead(value));
        if listed(SCHEMES, first) && value[first.len()..].starts_with(BLANK) {
            return unless_prose(value[first.len()..].trim_start_matches(BLANK));
        }
        let is_tight = value.len() == after.len();
        if ahead(value).trim_start_matches(['|', '>', '-']).starts_with(['\r', '\n']) {
            on_next_line(value)
        } else if listed("cookie set-cookie", self.name()) && first.contains('=') {
            Some(&value[..span(value, |c| !"\"'\r\n".contains(c))])
        } else if sign == "=" && is_tight {
            // In a connection string, a value with spaces needs no quotes.
            let field = ahead(value).split_once(';').map(|(field, _)| field);
            let field = field.filter(|it| self.follows(&[";"]) && !it.contains(['\n', '=']));
            let is_variable = !self.name().contains(char::is_lowercase);
            let word = if is_variable { of_variable(value) } else { any(value) }?;
            Some(field.filter(|it| it.len() > word.len() && it.starts_with(word)).unwrap_or(word))
        } else if self.follows(&["/etc/"]) || (self.kind == Kind::Token && is_statement(value)) {
            None
        } else if self.is_line_with(value) {
            any(value)
        } else if self.kind == Kind::Password {
            phrase(value)
        } else {
            unless_prose(value)
        }
    }

    /// Whether the line starts with the name, and `value` is its last word.
    fn is_line_with(&self, value: &str) -> bool {
        let indented = self.text[..self.name.start].trim_end_matches(BLANK);
        let line = ahead(value).lines().next().unwrap_or_default();
        (indented.is_empty() || indented.ends_with('\n')) && line.split_whitespace().count() == 1
    }

    /// The forms without a sign right after the name.
    fn in_code(&self) -> Option<&'t str> {
        let rest = self.rest();
        let literal = |text: &'t str| {
            let text = text.trim_start_matches(BLANK);
            quoted(ahead(text)).and_then(|_| any(text))
        };
        // `<password>x</password>`
        if let Some(inner) = rest.strip_prefix('>').filter(|_| self.follows(&["<"])) {
            return ahead(inner).split_once("</").map(|(value, _)| value.trim());
        }
        // `| password | x |`, in a table of two columns
        if let Some(cell) = ahead(rest).lines().next()?.strip_prefix("| ")
            && let Some((value, "")) = cell.trim_end().split_once(" |")
            && before(self.text, self.name.start).next() == Some("|")
        {
            return unless_prose(value.trim());
        }
        // `define("DB_PASSWORD", "x")` and `["--password", "x"]`
        if let Some(next) = rest.strip_prefix(',') {
            let is_pair = self.follows(&["(\"", "('"]) || self.name().starts_with("--");
            if let Some(value) = is_pair.then(|| literal(next)).flatten() {
                return Some(value);
            }
        }
        // `setPassword("x")`, `env.PASSWORD || "x"` and `password.equals("x")`
        let signs = ["(", "||", "??", "or ", ".equals(", "<-"];
        if let Some(next) = signs.iter().find_map(|sign| rest.strip_prefix(sign)) {
            return literal(next);
        }
        // `name: DB_PASSWORD`, then `value: x`
        let next = ahead(rest).trim_start_matches(|c: char| c.is_whitespace() || ",\"".contains(c));
        if let Some(field) = ["value", "default"].iter().find_map(|key| next.strip_prefix(key))
            && let Some(value) = field.trim_start_matches('"').strip_prefix([':', '='])
        {
            return any(self.text_from(value).trim_start_matches(BLANK));
        }
        // `password: &str = "x"`
        let (between, value) = ahead(rest).lines().next()?.split_once(" = ")?;
        (between.split_whitespace().count() <= 3).then(|| literal(self.text_from(value)))?
    }

    /// `--password x`, `ENV DB_PASSWORD x`, `PASSWORD 'x'` and "log in with password x".
    fn next_word(&self) -> Option<&'t str> {
        let (name, rest) = (self.name(), self.rest());
        if !self.text[..range_of(rest, self.text).start].ends_with(BLANK) {
            return None;
        }
        let follows = |words, distance| {
            let earlier = before(self.text, self.name.start).filter(|word| *word != "the");
            earlier.take(distance).any(|word| listed(words, word))
        };
        let is_given = || {
            let is_introduced =
                follows("with use using try", 1) || follows("login user username", 2);
            quoted(ahead(rest)).is_some() || (is_introduced && is_last_in_clause(rest))
        };
        let takes_value = name.starts_with('-')
            || listed("requirepass masterauth", name)
            || (parts(name).nth(1).is_some() && follows("env set setx", 1))
            || (self.kind == Kind::Password && is_given());
        takes_value.then(|| after_option(rest))?
    }

    /// "The password for staging is x", "set the password to x" and `IDENTIFIED BY 'x'`.
    fn in_sentence(&self) -> Option<&'t str> {
        let (name, rest) = (self.name(), self.rest());
        if name.starts_with(is_unspaced) {
            return name.ends_with(['是', '为', '為', 'は', '는', '은']).then(|| any(rest))?;
        } else if rest.starts_with([':', '=']) {
            return None;
        }
        let is_sql = listed("identified", name);
        let is_set = || before(self.text, self.name.start).take(4).any(|word| listed(SET, word));
        let is_verb = |word: &str| {
            word.ends_with([':', '='])
                || listed(IS, word)
                || (listed("to", word) && is_set())
                || (listed("by", word) && is_sql)
        };
        let mut words = ahead(rest).lines().next()?.split_whitespace().peekable();
        let has_owner = is_sql || words.peek().is_some_and(|word| listed(FOR, word));
        let clause = words.take_while(|word| !word.ends_with(['.', ',', ';', '?', '!']));
        let verb = clause.take(if has_owner { 8 } else { 1 }).find(|word| is_verb(word))?;
        let mut value = self.text[range_of(verb, self.text).end..].trim_start_matches(BLANK);
        for filler in ["now ", "still ", "just ", "set to "] {
            value = value.strip_prefix(filler).unwrap_or(value);
        }
        if self.kind == Kind::Password {
            return phrase(value);
        }
        // Most such sentences about a token only describe it.
        let is_long_word = bare(ahead(value)).len() >= 8 && is_last_in_clause(value);
        (is_long_word || quoted(ahead(value)).is_some()).then(|| unless_prose(value))?
    }

    /// The text from the start of `part` to the very end.
    fn text_from(&self, part: &str) -> &'t str {
        &self.text[range_of(part, self.text).start..]
    }
}

/// Whether a line of code ends with this unquoted value, as in `let token = next;`.
fn is_statement(value: &str) -> bool {
    let (word, line) = (bare(ahead(value)), ahead(value).lines().next().unwrap_or_default());
    is_plain(word) && !word.contains(is_quote) && line.trim_end().strip_prefix(word) == Some(";")
}

fn is_last_in_clause(value: &str) -> bool {
    let rest = &value[bare(ahead(value)).len()..];
    !rest.starts_with(BLANK) || [" and ", " to "].iter().any(|next| rest.starts_with(next))
}

/// A value that stands alone on the line after `password:`, perhaps in a Markdown code block.
fn on_next_line(text: &str) -> Option<&str> {
    let mut lines = ahead(text).lines().skip(1).map(str::trim);
    let line = lines.find(|line| !line.is_empty() && !line.starts_with("```"))?;
    if line.contains(BLANK) || line.ends_with(':') || (line.contains('=') && !line.ends_with('=')) {
        return None;
    }
    unless_prose(&text[range_of(line, text).start..])
}
