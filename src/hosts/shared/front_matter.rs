//! Reads the values in a skill's or an agent's front matter, as leniently as the hosts do.

/// What stands between the `---` on the first line and the next, and what follows that.
pub fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let (opening, rest) = text.split_once('\n')?;
    let mut length = 0;
    for line in rest.split_inclusive('\n').take_while(|_| opening.trim_end() == "---") {
        if line.trim_end() == "---" {
            return Some((&rest[..length], &rest[length + line.len()..]));
        }
        length += line.len();
    }
    None
}

pub fn name_in(text: &str) -> Option<String> {
    text_in(text, "name")
}

/// A text value of a front matter, as one line. It may be quoted, follow `>-` or `|`, or start on
/// the next line. Returns `None` if it is absent or empty.
pub fn text_in(text: &str, key: &str) -> Option<String> {
    let joined = value_lines(text, key).collect::<Vec<_>>().join(" ");
    let value = match joined.chars().next()? {
        quote @ ('"' | '\'') => joined[1..].rsplit_once(quote).map_or(&*joined, |(it, _)| it),
        _ => &joined,
    };
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The names that a value of a front matter lists, in any of YAML's forms or with commas between.
pub fn names_in<'t>(text: &'t str, key: &str) -> impl Iterator<Item = &'t str> {
    let lines = value_lines(text, key);
    let words = lines.flat_map(|line| line.split([' ', '\t', ',', '[', ']', '"', '\'']));
    words.filter(|word| !matches!(*word, "" | "-"))
}

/// The same for patterns of paths, which may hold spaces, `[ab]` and `{a,b}`.
pub fn patterns_in(text: &str, key: &str) -> Vec<String> {
    let lines: Vec<&str> = value_lines(text, key).map(|it| it.trim_start_matches("- ")).collect();
    let joined = lines.join(",");
    let list = joined.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(&joined);
    let mut depth = 0;
    let patterns = list.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    let patterns = patterns.map(|pattern| pattern.trim_matches([' ', '"', '\'']));
    patterns.filter(|pattern| !pattern.is_empty()).map(Into::into).collect()
}

/// The lines of one value in a front matter, without comments and block marks such as `>-`. A YAML
/// parser would not do, because hosts accept descriptions that are not valid YAML.
fn value_lines<'t>(text: &'t str, key: &str) -> impl Iterator<Item = &'t str> {
    let mut lines = text.trim_start().lines().map(str::trim_end);
    let opens = lines.next() == Some("---");
    let mut lines = lines.take_while(move |line| opens && *line != "---");
    let first = lines.find_map(|line| {
        let (name, value) = line.split_once(':')?;
        (name.trim_end().trim_matches(['"', '\'']) == key).then_some(value)
    });
    let is_block_mark = |value: &str| {
        let options = value.strip_prefix(['>', '|']);
        options.is_some_and(|it| it.chars().all(|c| matches!(c, '+' | '-' | '1'..='9')))
    };
    let first = first.map(without_comment).filter(|value| !is_block_mark(value));
    let more = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-', '#']));
    first.into_iter().chain(more.map(without_comment)).filter(|line| !line.is_empty())
}

fn without_comment(line: &str) -> &str {
    let line = line.trim();
    let quoted = line.chars().next().filter(|first| matches!(first, '"' | '\''));
    let from = quoted.and_then(|quote| line[1..].find(quote)).map_or(0, |end| end + 1);
    let end = if line.starts_with('#') { Some(0) } else { line[from..].find(" #") };
    end.map_or(line, |end| line[..from + end].trim_end())
}

#[test]
fn paths_are_read_in_each_form_that_people_write() {
    for value in [
        "db/**, src/*.{ts,tsx}",
        "\"db/**, src/*.{ts,tsx}\"",
        "['db/**', \"src/*.{ts,tsx}\"]",
        "[\n  'db/**',\n  'src/*.{ts,tsx}'\n  ]",
        "\r\n  - db/** # the schema\r\n  - \"src/*.{ts,tsx}\"",
    ] {
        let text = format!("---\npaths: {value}\nname: a\n---\n");
        assert_eq!(patterns_in(&text, "paths"), ["db/**", "src/*.{ts,tsx}"], "{value}");
    }
}
