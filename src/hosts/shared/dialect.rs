//! Finds the mistake for which a host rejects a skill's front matter.

use saphyr_parser::Parser;

use super::front_matter::split_front_matter;

/// A quoted text goes on in a line that is not indented. Most hosts accept that.
const UNINDENTED_QUOTE: &str = "invalid indentation in quoted scalar";

/// The ways in which a host is more lenient than YAML.
pub struct Dialect {
    /// Whether it puts this value in quotes and tries again, when the text does not parse.
    pub quotes: fn(&str) -> bool,
    pub takes_tabs: bool,
    pub takes_repeated_keys: bool,
}

impl Dialect {
    /// Why the host cannot read the front matter of this file. `None` also if it has none.
    pub fn problem(&self, text: &str) -> Option<String> {
        let Some((front, _)) = split_front_matter(text) else {
            let problem = if text.starts_with("---") {
                "its front matter has no closing ---"
            } else {
                "its front matter does not start on the first line"
            };
            return text.trim_start().starts_with("---").then(|| problem.into());
        };
        let mistake = syntax_error(front).and_then(|_| syntax_error(&self.repaired(front)));
        let mistake = mistake.filter(|(_, mistake)| mistake != UNINDENTED_QUOTE);
        let (line, mistake) = mistake.or_else(|| self.repeated_key(front))?;
        Some(format!("its front matter is not valid YAML (line {}: {mistake})", line + 1))
    }

    fn repaired(&self, front: &str) -> String {
        let repaired = |line: &str| match field(line) {
            Some((key, value)) if !value.starts_with(['|', '>']) && (self.quotes)(value) => {
                format!("{key}: quoted\n")
            }
            _ if self.takes_tabs => line.replace('\t', "  ") + "\n",
            _ => format!("{line}\n"),
        };
        front.lines().map(repaired).collect()
    }

    fn repeated_key(&self, front: &str) -> Option<(usize, String)> {
        let mut seen = foldhash::HashSet::default();
        let mut keys = (1..).zip(front.lines()).filter_map(|(at, line)| Some((at, field(line)?.0)));
        let (line, key) = keys.find(|(_, key)| !self.takes_repeated_keys && !seen.insert(*key))?;
        Some((line, format!("{key} is given twice")))
    }
}

/// The problem, for a host that does not accept [`UNINDENTED_QUOTE`].
pub fn unindented_quote(text: &str) -> Option<String> {
    let (line, mistake) = syntax_error(split_front_matter(text)?.0)?;
    let problem = format!("line {} of its front matter is in quotes but not indented", line + 1);
    (mistake == UNINDENTED_QUOTE).then_some(problem)
}

/// The key and the value of a line that is not indented.
fn field(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(": ")?;
    let is_key = key.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
    is_key.then_some((key, value.trim()))
}

fn syntax_error(yaml: &str) -> Option<(usize, String)> {
    let error = Parser::new_from_str(yaml).find_map(Result::err)?;
    Some((error.marker().line(), error.info().into()))
}
