//! Keeps each distinct text of a session once.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

/// A text of a timeline; index the timeline with it. Equal texts have equal symbols.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Sym(u32);

impl Sym {
    /// The empty text.
    pub const NONE: Sym = Sym(0);

    /// Whether the text is not empty.
    pub fn is_some(self) -> bool {
        self != Sym::NONE
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Texts(IndexSet<Box<str>, foldhash::fast::RandomState>);

impl Texts {
    pub fn keep(&mut self, text: &str) -> Sym {
        if text.is_empty() {
            return Sym::NONE;
        }
        let index = self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0);
        Sym(index as u32 + 1)
    }

    pub fn get(&self, sym: Sym) -> &str {
        self.0.get_index((sym.0 as usize).wrapping_sub(1)).map_or("", |text| text)
    }
}
