//! The temporary files of hosts, editors, tools and the system. They are never edits.

use std::path::Path;

/// The start and the end of such a file's name.
const NAMES: [(&str, &str); 24] = [
    // Vim, Emacs, nano and Kate.
    (".", ".swp"),
    (".", ".swo"),
    (".", ".swn"),
    (".", ".swx"),
    (".", ".swpx"),
    ("", "~"),
    (".#", ""),
    ("#", "#"),
    (".", ".kate-swp"),
    // JetBrains, VS Code, Chromium, GNOME and office programs.
    ("", "___jb_tmp___"),
    ("", "___jb_old___"),
    ("", ".vsctmp"),
    ("", ".crswap"),
    (".goutputstream-", ""),
    (".~lock.", "#"),
    ("~$", ""),
    // macOS, Windows, and network or synchronised folders.
    (".DS_Store", ""),
    ("._", ""),
    ("Thumbs.db", ""),
    ("", ":Zone.Identifier"),
    (".nfs0", ""),
    (".fuse_hidden", ""),
    (".syncthing.", ".tmp"),
    // `sed -i` on macOS.
    (".!", ""),
];
/// Where a host keeps files that it is about to move into place.
const FOLDER: &str = ".cc-writes";

pub fn is_temporary(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    // What `mkstemp` appends. With only lower-case letters it may be a word, as in `sediments`.
    let is_random = |text: &str| {
        text.len() == 6
            && text.bytes().all(|b| b.is_ascii_alphanumeric())
            && !text.bytes().all(|b| b.is_ascii_lowercase())
    };
    // A host writes `NAME.tmp.PID.RANDOM`, and then renames it.
    let is_draft = |(_, rest): (&str, &str)| {
        rest.split_once('.').is_some_and(|(pid, random)| {
            is_number(pid) && random.len() >= 8 && random.bytes().all(|b| b.is_ascii_hexdigit())
        })
    };
    NAMES.iter().any(|(start, end)| name.strip_prefix(start).is_some_and(|n| n.ends_with(end)))
        || name.rsplit_once(".tmp.").is_some_and(is_draft)
        || ["sed", ".tmp"].iter().any(|start| name.strip_prefix(start).is_some_and(is_random))
        // Vite and Vitest compile their settings to `vite.config.ts.timestamp-….mjs`.
        || (name.contains(".timestamp-") && name.ends_with(".mjs"))
        || path.parent().is_some_and(|folder| folder.ends_with(FOLDER))
}

#[test]
fn temporary_names_are_told_from_names_that_resemble_them() {
    let temporary = "tax.py.tmp.7931.0ae2d89213f6 a.rs.tmp.12.1798909191000 .a.rs.swp a.rs~ .#a.rs \
        #a.rs# .DS_Store ._a.rs a.rs___jb_tmp___ sedX4fa9Q .tmpA1b2c3 .cc-writes/x \
        vite.config.ts.timestamp-17-ab.mjs";
    let lasting = "a.tmp.rs a.tmp.1.rs sediments sed.rs a.swp #a .tmp _a.rs .nfsrc timestamp.mjs";
    for (names, expected) in [(temporary, true), (lasting, false)] {
        for name in names.split(' ') {
            assert_eq!(is_temporary(&Path::new("src").join(name)), expected, "{name}");
        }
    }
}
