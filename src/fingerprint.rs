//! Short keyed hashes of the lines that an edit wrote, by which it is later found in a commit.
//!
//! The key stays on this machine, so a log alone does not let anyone test a guess at a line.

use std::fs::{self, DirBuilder};
use std::hash::Hasher;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use siphasher::sip::SipHasher13;

const KEY_FILE: &str = "fingerprint.key";
/// An edit keeps this many fingerprints at most.
pub const MOST: usize = 64;
/// A line with fewer letters and digits, such as `} else {`, could be anyone's.
pub const SHORTEST: usize = 8;
/// A formatter may have wrapped one line into this many.
const MOST_WRAPPED: usize = 12;

pub type Fingerprint = [u8; 6];

/// The text that an edit added and removed. It is never stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lines {
    pub added: String,
    pub removed: String,
}

impl Lines {
    /// Takes one line of a diff's hunk. Only those that start with `+` or `-` count.
    pub fn take_diff_line(&mut self, line: &str) {
        match line.split_at_checked(1) {
            Some(("+", text)) => self.added.extend([text, "\n"]),
            Some(("-", text)) => self.removed.extend([text, "\n"]),
            _ => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty()
    }
}

/// The fingerprints of one edit.
#[derive(Debug, Default, PartialEq)]
pub struct Fingerprints {
    pub added: Vec<Fingerprint>,
    pub removed: Vec<Fingerprint>,
}

impl Fingerprints {
    /// Reads them as the log has them, with the name of their key.
    pub fn parse(text: &str) -> Option<(&str, Self)> {
        let (key, text) = text.split_once(':')?;
        let (added, removed) = text.split_once(':')?;
        let decode = |text| Some(BASE64.decode(text).ok()?.as_chunks().0.to_vec());
        Some((key, Fingerprints { added: decode(added)?, removed: decode(removed)? }))
    }
}

/// A whole file as a shell command left it. Which lines the command changed is not known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Content {
    /// A hash of all but its white space.
    pub whole: u64,
    /// The [`Key::sum`] of its lines, from which those of later edits can be taken out again.
    pub lines: u64,
}

/// This machine's secret.
#[derive(Clone)]
pub struct Key(SipHasher13);

impl Key {
    /// The key in the folder of logs.
    pub fn read(dir: &Path) -> io::Result<Key> {
        let file = dir.join(KEY_FILE);
        // Reading a FIFO would hang the hook.
        let bytes = if file.metadata()?.is_file() { fs::read(file)? } else { Vec::new() };
        let bytes = bytes.try_into().map_err(|_| io::Error::from(ErrorKind::InvalidData))?;
        Ok(Key(SipHasher13::new_with_key(&bytes)))
    }

    /// The same, made on first use. If two hooks make one at once, both use the first.
    pub fn read_or_make(dir: &Path) -> io::Result<Key> {
        match Key::read(dir) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let mut bytes = [0; 16];
                getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
                DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
                let mut draft = tempfile::NamedTempFile::new_in(dir)?;
                draft.write_all(&bytes)?;
                drop(draft.persist_noclobber(dir.join(KEY_FILE)));
                Key::read(dir)
            }
            read => read,
        }
    }

    /// Only letters and digits count, so that a formatter changes little.
    fn of_line(&self, line: &str) -> Option<Fingerprint> {
        self.of_wrapped(&[letters(line)]).next()
    }

    /// The fingerprints of the first line, of the first two lines as one, and so on.
    /// Each line is given as its [`letters`].
    pub fn of_wrapped(&self, lines: &[Vec<u8>]) -> impl Iterator<Item = Fingerprint> {
        let (mut hasher, starts) = (self.0, lines.first().is_some_and(|line| !line.is_empty()));
        let lines = lines.iter().take(MOST_WRAPPED).filter(move |line| starts && !line.is_empty());
        lines.map(move |line| {
            hasher.write(line);
            let [a, b, c, d, e, f, ..] = hasher.finish().to_le_bytes();
            [a, b, c, d, e, f]
        })
    }

    /// An edit's fingerprints as the log has them: `KEY:ADDED:REMOVED`, or empty if it has none.
    /// `file` is the file's text after the edit, or empty if that is not known.
    pub fn write(&self, lines: &Lines, file: &[u8]) -> String {
        let [added, removed] = [&lines.added, &lines.removed].map(|text| self.sorted(text));
        let is_among = |print, all: &[(Fingerprint, &str)]| {
            all.binary_search_by_key(&print, |line| line.0).is_ok()
        };
        let times = |line: &str, text: &[u8]| memchr::memmem::find_iter(text, line).count();
        let is_repeat = |line: &str| {
            let in_file = times(line, file);
            in_file > 1 && in_file > times(line, lines.added.as_bytes())
        };
        let added_kept = best(&added, |print, line| !is_among(print, &removed) && !is_repeat(line));
        let mut removed_kept = best(&removed, |_, _| true);
        removed_kept.truncate(MOST - added_kept.len());
        if added_kept.is_empty() && removed_kept.is_empty() {
            return String::new();
        }
        let [added, removed] = [added_kept, removed_kept].map(|all| BASE64.encode(all.concat()));
        format!("{}:{added}:{removed}", self.name())
    }

    /// The reverse of [`write`](Self::write). `None` if there are none, or they are of another key.
    pub fn parse(&self, text: &str) -> Option<Fingerprints> {
        Fingerprints::parse(text).filter(|(key, _)| *key == self.name()).map(|(_, prints)| prints)
    }

    /// Tells equal texts from different ones, without letting a reader test a guess.
    pub fn hash(&self, bytes: &[u8]) -> u64 {
        self.0.hash(bytes)
    }

    /// Adds up the hashes of those lines that are long enough. Each is given as its [`letters`].
    pub fn sum(&self, lines: impl Iterator<Item = impl AsRef<[u8]>>) -> u64 {
        let long = lines.filter(|line| line.as_ref().len() >= SHORTEST);
        long.fold(0, |sum, line| sum.wrapping_add(self.hash(line.as_ref())))
    }

    pub fn content(&self, file: &[u8]) -> Content {
        let dense = Vec::from_iter(file.iter().copied().filter(|it| !it.is_ascii_whitespace()));
        let lines = self.sum(String::from_utf8_lossy(file).lines().map(letters));
        Content { whole: self.hash(&dense), lines }
    }

    /// A file's content as the log has it, in place of an edit's fingerprints: `KEY=HASHES`.
    pub fn write_content(&self, file: &[u8]) -> String {
        let Content { whole, lines } = self.content(file);
        let hashes = BASE64.encode([whole, lines].map(u64::to_le_bytes).as_flattened());
        format!("{}={hashes}", self.name())
    }

    /// `None` if the text is no content, or is of another key.
    pub fn parse_content(&self, text: &str) -> Option<Content> {
        let (_, hashes) = text.split_once('=').filter(|(key, _)| *key == self.name())?;
        let bytes = BASE64.decode(hashes).ok()?;
        let &[whole, lines] = bytes.as_chunks().0 else { return None };
        Some(Content { whole: u64::from_le_bytes(whole), lines: u64::from_le_bytes(lines) })
    }

    /// Tells this key from others, and says nothing about it.
    pub fn name(&self) -> String {
        BASE64.encode(&self.0.finish().to_le_bytes()[..3])
    }

    /// Each distinct line with its fingerprint. They are sorted by that, so two long edits with the
    /// same lines keep the same ones.
    fn sorted<'t>(&self, text: &'t str) -> Vec<(Fingerprint, &'t str)> {
        let lines = text.lines().filter_map(|line| Some((self.of_line(line)?, line.trim())));
        let mut lines: Vec<_> = lines.collect();
        lines.sort_unstable_by_key(|line| line.0);
        lines.dedup_by_key(|line| line.0);
        lines
    }
}

/// The lines that are long enough and `is_new`. If there is none, the others are better than nothing.
fn best(
    lines: &[(Fingerprint, &str)],
    is_new: impl Fn(Fingerprint, &str) -> bool,
) -> Vec<Fingerprint> {
    let good = lines.iter().filter(|(print, line)| is_long(line) && is_new(*print, line));
    let good: Vec<_> = good.take(MOST).map(|line| line.0).collect();
    if good.is_empty() { lines.iter().take(MOST).map(|line| line.0).collect() } else { good }
}

fn is_long(line: &str) -> bool {
    line.bytes().filter(counts).nth(SHORTEST - 1).is_some()
}

/// A line's letters and digits. Every character beyond ASCII counts as a letter, except a BOM.
pub fn letters(line: &str) -> Vec<u8> {
    let mut letters = line.trim_start_matches('\u{feff}').as_bytes().to_vec();
    letters.retain(counts);
    letters
}

fn counts(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn key() -> Key {
        Key::read_or_make(tempfile::tempdir().unwrap().path()).unwrap()
    }

    fn kept(key: &Key, diff: &str, file: &str) -> Option<Fingerprints> {
        let mut lines = Lines::default();
        diff.lines().for_each(|line| lines.take_diff_line(line));
        key.parse(&key.write(&lines, file.as_bytes()))
    }

    #[test]
    fn the_key_is_made_once_and_is_private() {
        let dir = tempfile::tempdir().unwrap();
        let [first, again] = [(); 2].map(|()| Key::read_or_make(dir.path()).unwrap());
        assert_eq!(first.of_line("a"), again.of_line("a"));
        assert_ne!(first.of_line("a"), key().of_line("a"));
        let mode = dir.path().join(KEY_FILE).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
        let written = first.write(&Lines { added: "a".into(), ..Lines::default() }, b"");
        assert!(first.parse(&written).is_some() && key().parse(&written).is_none());
    }

    #[test]
    fn formatting_changes_no_fingerprint() {
        let key = key();
        let line = key.of_line("call(one, \"two\");");
        assert_eq!(key.of_line("\u{feff}\tcall( one,'two' )\r"), line);
        let wrapped = ["call(", "  one,", "  \"two\",", ");"].map(letters);
        assert_eq!(key.of_wrapped(&wrapped).last(), line);
    }

    #[test]
    fn short_and_repeated_lines_are_kept_only_if_there_are_no_others() {
        let key = key();
        let only = |line| vec![key.of_line(line).unwrap()];
        let file = "return nothing;\nlet fresh = line;\nreturn nothing;\nelse\n";
        let diff =
            "+let fresh = line;\n+return nothing;\n+else\n-moved line here\n+ moved line here";
        assert_eq!(kept(&key, diff, file).unwrap().added, only("let fresh = line;"));
        assert_eq!(kept(&key, "+else\n+}", file).unwrap().added, only("else"));
        assert_eq!(kept(&key, "+}\n context", file), None);
        let long: String = (0..200).map(|n| format!("+added line {n}\n-old line {n}\n")).collect();
        let long = kept(&key, &long, "").unwrap();
        assert_eq!((long.added.len(), long.removed.len()), (MOST, 0));
    }
}
