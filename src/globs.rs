//! Patterns of paths, written as in `.gitignore`.

use std::fmt;
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Globs {
    patterns: Vec<String>,
    /// Compiled at the first path that may match, because that takes longer than the rest of a hook.
    #[serde(skip)]
    matcher: OnceLock<Gitignore>,
}

impl Globs {
    /// The error has the position of the pattern that is not valid.
    pub fn new<'p>(patterns: impl IntoIterator<Item = &'p str>) -> Result<Self, (usize, String)> {
        let patterns: Vec<String> =
            patterns.into_iter().map(|pattern| anchored(pattern.trim())).collect();
        let mut check = GitignoreBuilder::new(".");
        for (position, pattern) in patterns.iter().enumerate() {
            check.add_line(None, pattern).map_err(|error| (position, error.to_string()))?;
        }
        Ok(Globs { patterns, matcher: OnceLock::new() })
    }

    /// Whether all of them are empty, comments or exceptions.
    pub fn select_nothing(&self) -> bool {
        self.patterns.iter().all(|pattern| pattern.is_empty() || pattern.starts_with(['!', '#']))
    }

    /// Whether they select this relative path, or a folder that it is in.
    pub fn cover(&self, path: &str) -> bool {
        if !self.patterns.iter().any(|pattern| could_select(pattern, path)) {
            return false;
        }
        let matcher = self.matcher.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(".");
            // Each pattern was accepted by `new`.
            self.patterns.iter().for_each(|pattern| drop(builder.add_line(None, pattern)));
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        });
        matcher.matched_path_or_any_parents(path.trim_start_matches('/'), false).is_ignore()
    }
}

impl fmt::Display for Globs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.patterns.join(", "))
    }
}

/// Turns `./src`, which people write and gitignore never matches, into `/src`.
fn anchored(pattern: &str) -> String {
    let (negation, rest) = pattern.split_at(usize::from(pattern.starts_with('!')));
    format!("{negation}{}", if rest.starts_with("./") { &rest[1..] } else { rest })
}

/// Rules out most paths quickly: a path can only match if it holds each literal part of the pattern.
fn could_select(pattern: &str, path: &str) -> bool {
    let plain = pattern.split(['[', '{', '\\']).next().unwrap_or_default();
    !pattern.starts_with('!') && plain.split(['*', '?', '/']).all(|piece| path.contains(piece))
}
