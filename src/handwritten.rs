//! Reads the small files that people write by hand, and says where a mistake in one is.

use std::io;
use std::path::Path;

/// Reads a small file that people write by hand; `None` if there is none.
pub fn read_typed(path: &Path) -> io::Result<Option<String>> {
    const LIMIT: u64 = 1 << 20;
    match std::fs::metadata(path) {
        Err(e) if matches!(e.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
        // Opening a FIFO would hold up the agent.
        Ok(file) if !file.is_file() => Err(io::Error::other("not a regular file")),
        Ok(file) if file.len() > LIMIT => Err(io::Error::other("larger than the limit of 1 MB")),
        Ok(_) => Ok(Some(encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.into_owned())),
    }
}

/// The line of `text` that holds byte `offset`, from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// A TOML error on one line, with its line number.
pub fn toml_problem(text: &str, error: &toml::de::Error) -> String {
    let line = line_at(text, error.span().map_or(0, |span| span.start));
    format!("line {line}: {}", error.message().trim().replace('\n', "; "))
}
