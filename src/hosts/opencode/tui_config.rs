//! Adds and removes our entry in the `plugin` list of `tui.json`, and leaves all else as it is.

use anyhow::{Context, Result, bail};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstNode, CstRootNode};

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
        Ok(Document { has_bom: plain.is_some(), root })
    }

    /// Each entry with its name. One with options is a pair that starts with the name.
    fn entries(&self) -> Vec<(String, CstNode)> {
        let list = self.root.object_value().and_then(|object| object.array_value("plugin"));
        let named = |entry: CstNode| {
            let pair = entry.as_array().and_then(|pair| pair.elements().into_iter().next());
            Some((pair.as_ref().unwrap_or(&entry).as_string_lit()?.decoded_value().ok()?, entry))
        };
        list.iter().flat_map(|list| list.elements()).filter_map(named).collect()
    }

    pub fn plugins(&self) -> Vec<String> {
        self.entries().into_iter().map(|(name, _)| name).collect()
    }

    pub fn add(&self, plugin: &str) {
        if !self.plugins().iter().any(|name| name == plugin) {
            self.root.object_value_or_set().array_value_or_set("plugin").append(plugin.into());
        }
    }

    /// Returns whether there was such an entry. If the list is then empty, it is removed too.
    pub fn remove(&self, is_ours: impl Fn(&str) -> bool) -> bool {
        let ours = self.entries().into_iter().filter(|(name, _)| is_ours(name));
        let found = ours.map(|(_, entry)| entry.remove()).count() > 0;
        let property = self.root.object_value().and_then(|object| object.get("plugin"));
        if let Some(property) = property.filter(|p| found && without_spaces(p) == r#""plugin":[]"#)
        {
            property.remove();
        }
        found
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
