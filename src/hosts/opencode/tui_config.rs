//! Adds and removes our entry in the `plugin` list of `tui.json`, and leaves all else as it is.

use anyhow::{Context, Result, bail};
use jsonc_parser::cst::{CstNode, CstRootNode};
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde_json::json;

/// What opencode accepts: JSON with comments and trailing commas.
const STRICT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// One of opencode's configuration files.
pub struct Document {
    has_bom: bool,
    /// The name of the list.
    key: &'static str,
    root: CstRootNode,
}

impl Document {
    pub fn parse(text: &str) -> Result<Self> {
        let plain = text.strip_prefix('\u{feff}');
        let root = CstRootNode::parse(plain.unwrap_or(text), &STRICT)?;
        if let Some(value) = root.value() {
            let object = value.as_object().context("it does not hold an object")?;
            if object.get("plugin").is_some() && object.array_value("plugin").is_none() {
                bail!("\"plugin\" is not a list");
            }
        }
        Ok(Document { has_bom: plain.is_some(), key: "plugin", root })
    }

    /// The same file, with the list that opencode 2 reads.
    pub fn of_version_2(self) -> Self {
        Document { key: "plugins", ..self }
    }

    /// Each entry with its name. One with options is a pair that starts with the name.
    fn entries(&self) -> Vec<(String, CstNode)> {
        let list = self.root.object_value().and_then(|object| object.array_value(self.key));
        let named = |entry: CstNode| {
            let pair = entry.as_array().and_then(|pair| pair.elements().into_iter().next());
            Some((pair.as_ref().unwrap_or(&entry).as_string_lit()?.decoded_value().ok()?, entry))
        };
        list.iter().flat_map(|list| list.elements()).filter_map(named).collect()
    }

    pub fn plugins(&self) -> Vec<String> {
        self.entries().into_iter().map(|(name, _)| name).collect()
    }

    /// Lists a plugin by inserting one piece of text, and returns that piece. Nothing else changes.
    pub fn add(&mut self, plugin: &str) -> Result<String> {
        let (text, entry) = (self.root.to_string(), json!(plugin).to_string());
        let property = format!("\"plugin\": [{entry}]");
        let root = parse_to_ast(&text, &CollectOptions::default(), &STRICT)?.value;
        // It goes first, so that it takes no comment from another line.
        let first = |bracket: usize, item: String, is_alone: bool| {
            let rest = &text[bracket + 1..];
            let indent = &rest[..rest.len() - rest.trim_start().len()];
            (bracket + 1, format!("{indent}{item}{}", if is_alone { "" } else { "," }))
        };
        let (at, piece) = match root.as_ref().and_then(|root| root.as_object()) {
            Some(object) => match object.get_array("plugin") {
                Some(list) => first(list.range.start, entry, list.elements.is_empty()),
                None => first(object.range.start, property, object.properties.is_empty()),
            },
            None => (0, format!("{{{property}}}\n")),
        };
        self.root = CstRootNode::parse(&[&text[..at], &piece, &text[at..]].concat(), &STRICT)?;
        Ok(piece)
    }

    /// Removes our entries, and returns whether there were any. `added` is the piece that
    /// [`add`](Self::add) returned, if it is known. Cutting that out restores every byte.
    pub fn remove(&mut self, is_ours: impl Fn(&str) -> bool, added: &str) -> bool {
        let (mut others, listed) = (self.plugins(), self.plugins().len());
        others.retain(|name| !is_ours(name));
        if others.len() == listed {
            return false;
        }
        let without = Document::parse(&self.text().replacen(added, "", 1)).ok();
        let without = without.map(|without| Document { key: self.key, ..without });
        if let Some(without) = without.filter(|without| without.plugins() == others) {
            *self = without;
            return true;
        }
        // The entry was moved or reformatted since. If the list is then empty, it goes too.
        let ours = self.entries().into_iter().filter(|(name, _)| is_ours(name));
        ours.for_each(|(_, entry)| entry.remove());
        let property = self.root.object_value().and_then(|object| object.get(self.key));
        let empty = format!("\"{}\":[]", self.key);
        if let Some(property) = property.filter(|p| without_spaces(p) == empty) {
            property.remove();
        }
        true
    }

    /// Whether it holds no setting and no comment.
    pub fn is_empty(&self) -> bool {
        without_spaces(&self.root) == "{}"
    }

    pub fn text(&self) -> String {
        format!("{}{}", if self.has_bom { "\u{feff}" } else { "" }, self.root)
    }
}

fn without_spaces(node: &impl ToString) -> String {
    node.to_string().split_whitespace().collect()
}
