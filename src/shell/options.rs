//! Tells another program's options from its operands, as `getopt` would.

use super::Word;

/// Whether a list of names, separated by spaces, holds this one.
pub fn listed(list: &str, name: &str) -> bool {
    // Splitting the list takes ten times as long, and every command meets many lists.
    let (list, name) = (list.as_bytes(), name.as_bytes());
    let (Some(&first), Some(&last)) = (name.first(), name.last()) else { return false };
    let is_at = |start: usize| {
        (start == 0 || list[start - 1] == b' ')
            && list.get(start + name.len()).is_none_or(|&after| after == b' ')
            && list[start..].starts_with(name)
    };
    let ends = list.iter().zip(list.get(name.len() - 1..).unwrap_or_default());
    // With no early exit, the compiler tests many places at once.
    let may_be_there = ends.fold(false, |found, (&a, &z)| found | ((a == first) & (z == last)));
    may_be_there && memchr::memchr_iter(first, list).any(is_at) && !name.contains(&b' ')
}

/// A command's arguments, split into options and operands.
#[derive(Debug, Default)]
pub struct Options<'w> {
    /// Each option as `-x` or `--name`, with its value.
    pub given: Vec<(String, Option<Word>)>,
    pub operands: Vec<&'w Word>,
}

impl<'w> Options<'w> {
    /// Options may follow operands. `valued` lists those that take a value, as `-o --output`.
    pub fn anywhere(args: &'w [Word], valued: &str) -> Self {
        let (mut options, mut rest) = (Options::default(), args);
        loop {
            let (after, ended) = options.take(rest, valued);
            match after.split_first() {
                Some((operand, after)) if !ended => {
                    options.operands.push(operand);
                    rest = after;
                }
                _ => {
                    options.operands.extend(after);
                    return options;
                }
            }
        }
    }

    /// Options end at the first operand, which is returned with all that follows it.
    pub fn leading(args: &'w [Word], valued: &str) -> (Self, &'w [Word]) {
        let mut options = Options::default();
        let (rest, _) = options.take(args, valued);
        (options, rest)
    }

    /// Whether one of these was given. A long option may be cut short.
    pub fn has(&self, names: &str) -> bool {
        self.given.iter().any(|(given, _)| is_one_of(given, names))
    }

    /// Whether nothing but these was given.
    pub fn only(&self, names: &str) -> bool {
        self.given.iter().all(|(given, _)| listed(names, given))
    }

    pub fn values<'o>(&'o self, names: &'o str) -> impl Iterator<Item = &'o Word> {
        let named = self.given.iter().filter(|(given, _)| is_one_of(given, names));
        named.filter_map(|(_, value)| value.as_ref())
    }

    /// Takes options up to an operand or `--`, and says which of the two it met.
    fn take(&mut self, mut args: &'w [Word], valued: &str) -> (&'w [Word], bool) {
        while let Some((arg, rest)) = args.split_first() {
            let Some(letters) = arg.text.strip_prefix('-').filter(|rest| !rest.is_empty()) else {
                break;
            };
            args = rest;
            let part = |text: &str| Word { text: text.to_owned(), glob: arg.glob };
            let mut next = || args.split_off_first().cloned();
            if letters == "-" {
                return (args, true);
            } else if letters.starts_with('-') {
                self.given.push(match arg.text.split_once('=') {
                    Some((name, value)) => (name.to_owned(), Some(part(value))),
                    None if listed(valued, &arg.text) => (arg.text.clone(), next()),
                    None => (arg.text.clone(), None),
                });
                continue;
            }
            for (at, letter) in letters.char_indices() {
                let (name, attached) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
                if listed(valued, &name) {
                    let value = if attached.is_empty() { next() } else { Some(part(attached)) };
                    self.given.push((name, value));
                    break;
                }
                self.given.push((name, None));
            }
        }
        (args, false)
    }
}

fn is_one_of(given: &str, names: &str) -> bool {
    listed(names, given)
        || (given.starts_with("--") && names.split(' ').any(|name| name.starts_with(given)))
}

#[test]
fn only_a_whole_name_is_listed() {
    let found =
        ["cat", "at", "ca", "tac", "c", "cat tac", "", "tacs"].map(|it| listed("cat tac c", it));
    assert_eq!(found, [true, false, false, true, true, false, false, false]);
}
