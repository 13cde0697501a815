//! The ids of tool calls, and the output of commands.

use std::io::Read;
use std::path::Path;

use crate::commands::{self, CommandPatterns};
use crate::event::is_unique_id;
use crate::store::files::open_to_read;

/// Of a longer output, only the end that the host gave to the model is read.
const LONGEST_OUTPUT: u64 = 64 << 20;

/// Some models number their calls from 1 in each response, so such an id is joined to the
/// response's own.
pub fn call_id(id: &str, response: &str) -> Option<String> {
    if id.is_empty() {
        return None;
    }
    Some(if response.is_empty() || is_unique_id(id) {
        id.into()
    } else {
        format!("{id}@{response}")
    })
}

/// Whether a command only reads, so that its output is of no use.
pub fn only_reads(command: &str, cwd: &Path) -> bool {
    let patterns = CommandPatterns::default();
    !commands::may_matter(command, &patterns)
        && commands::Call::parse(command, cwd, &patterns).planned().is_empty()
}

/// The whole of a long output, from the file that the host saved it in, if that is still there.
pub fn saved(file: &str) -> Option<String> {
    let (mut file, _) =
        open_to_read(Path::new(file)).ok().filter(|(_, size)| size.len() <= LONGEST_OUTPUT)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    Some(
        String::from_utf8(bytes).unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into()),
    )
}
