//! A word after quote removal, with a placeholder (a "hole") for each part that is known only at run time.

use std::fmt;
use std::path::{Path, PathBuf};

/// Stands for an expansion whose value is unknown. No argument can hold this character.
pub const HOLE: char = '\0';
const LONGEST_PATH: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    /// The home folder is spelled `~`, however the text spelled it.
    pub text: String,
    /// Whether the shell would match it against file names.
    pub glob: bool,
}

impl Word {
    pub fn literal(text: impl Into<String>) -> Self {
        Word { text: text.into(), glob: false }
    }

    pub fn unknown() -> Self {
        Word::literal(HOLE)
    }

    /// The exact value, if the text tells it.
    pub fn known(&self) -> Option<&str> {
        (!self.glob && !self.has_hole()).then_some(&self.text)
    }

    pub fn has_hole(&self) -> bool {
        self.text.contains(HOLE)
    }

    /// Whether not even the first character is known, so that it could be an option.
    pub fn starts_unknown(&self) -> bool {
        self.text.starts_with(HOLE)
    }

    /// The value as a pattern of file names, in which a hole matches anything.
    pub fn pattern(&self) -> String {
        self.text.replace(HOLE, "*")
    }

    /// The word as it is if its unknown parts are a variable with this value.
    pub fn with_value(&self, value: &Word) -> Word {
        Word { text: self.text.replace(HOLE, &value.text), glob: self.glob || value.glob }
    }

    /// The last part of a path, if that part is known.
    pub fn program(&self) -> Option<&str> {
        let name = self.text.rsplit('/').next()?;
        // After `a[` bash reads on to the bracket, where the parser may see a here-document.
        let open = name != "[" && name.contains('[');
        let varies = name.contains(HOLE) || open || (self.glob && name.contains(['*', '?']));
        (!varies).then_some(name)
    }

    /// The path that this names for a command that runs in `dir`.
    pub fn path_from(&self, dir: Option<&Path>) -> Option<PathBuf> {
        let path = Path::new(self.known()?);
        let rooted = path.is_absolute() || path.starts_with("~");
        let path = if rooted { path.to_owned() } else { dir?.join(path) };
        (path.as_os_str().len() <= LONGEST_PATH).then_some(path)
    }
}

impl PartialEq<str> for Word {
    fn eq(&self, text: &str) -> bool {
        self.text == text
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text.replace(HOLE, "$…"))
    }
}
