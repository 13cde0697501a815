//! Reads the examples out of the documentation.

use std::path::Path;

/// The text of each fenced block of that language in a page.
pub fn blocks(page: &Path, language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(page)).unwrap();
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|it| Some(it.strip_prefix(language)?.strip_prefix('\n')?.into())).collect()
}
