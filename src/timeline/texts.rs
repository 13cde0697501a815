//! Keeps each distinct text of a session once.

use std::sync::OnceLock;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::mask::masked;

/// A text of a timeline; index the timeline with it. Equal texts have equal symbols.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Sym(u32);

impl Sym {
    /// The empty text.
    pub const NONE: Sym = Sym(0);

    const MASKED: u32 = 1 << 31;

    /// The same text without its credentials, which an older version may have stored.
    pub(super) fn masked(self) -> Sym {
        if self.is_some() { Sym(self.0 | Sym::MASKED) } else { self }
    }

    /// Whether the text is not empty.
    pub fn is_some(self) -> bool {
        self != Sym::NONE
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Texts(IndexMap<Box<str>, Masked, foldhash::fast::RandomState>);

/// A text is masked when it is first shown, because most are never shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Masked {
    #[serde(skip)]
    text: OnceLock<Box<str>>,
}

impl Texts {
    pub fn keep(&mut self, text: &str) -> Sym {
        if text.is_empty() {
            return Sym::NONE;
        }
        let known = self.0.get_index_of(text);
        let index = known.unwrap_or_else(|| self.0.insert_full(text.into(), Masked::default()).0);
        Sym(index as u32 + 1)
    }

    pub fn get(&self, sym: Sym) -> &str {
        match self.0.get_index(((sym.0 & !Sym::MASKED) as usize).wrapping_sub(1)) {
            Some((text, _)) if sym.0 & Sym::MASKED == 0 => text,
            Some((text, shown)) => shown.text.get_or_init(|| masked(text, usize::MAX).into()),
            None => "",
        }
    }
}
