//! What ships beside the binary: manifests, completions, the man page and the reference.

use std::fs;
use std::path::Path;

use crate::support::{Sandbox, snapshot};

/// The `version` lines of every manifest in and below `dir`.
fn versions(dir: &Path, found: &mut Vec<(String, String)>) {
    for entry in fs::read_dir(dir).unwrap().flatten() {
        let (path, name) = (entry.path(), entry.file_name().into_string().unwrap());
        if path.is_dir() && !["target", "node_modules"].contains(&name.as_str()) {
            versions(&path, found);
        } else if ["plugin.json", "marketplace.json", "package.json", "Cargo.toml"]
            .contains(&name.as_str())
        {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text
                .lines()
                .filter(|line| line.trim_start_matches([' ', '"']).starts_with("version"));
            found.extend(
                lines.map(|line| {
                    (path.display().to_string(), line.rsplit('"').nth(1).unwrap().into())
                }),
            );
        }
    }
}

#[test]
fn one_version_serves_every_manifest() {
    let (root, mut found) = (Path::new(env!("CARGO_MANIFEST_DIR")), Vec::new());
    versions(&root.join("integrations"), &mut found);
    versions(&root.join(".claude-plugin"), &mut found);
    assert!(found.len() >= 2, "{found:?}");
    found.retain(|(_, version)| version != env!("CARGO_PKG_VERSION"));
    assert_eq!(found, []);
    let changelog = fs::read_to_string(root.join("CHANGELOG.md")).unwrap();
    assert!(changelog.contains(concat!("\n## ", env!("CARGO_PKG_VERSION"))));
}

#[test]
fn the_command_reference_is_fresh() {
    snapshot("../docs/commands.md", &Sandbox::new().ok(&["man", "--markdown"]));
}

#[test]
fn help_starts_with_the_pane_and_ends_with_examples() {
    let help = Sandbox::new().ok(&["--help"]);
    assert!(help.contains("\n\nThe pane:\n  pane ") && help.contains("\nExamples:\n"), "{help}");
}

#[test]
fn completions_and_the_man_page_cover_nested_commands() {
    let sandbox = Sandbox::new();
    sandbox.write("completions", sandbox.ok(&["completions", "bash"]));
    let complete = "source completions; COMP_WORDS=(skill-audit guard rev); COMP_CWORD=2; \
                    $(complete -p skill-audit | grep -o '_[a-z_-]*audit') skill-audit rev guard; echo $COMPREPLY";
    let offered = sandbox.program("bash").args(["-c", complete]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&offered.stdout), "revoke\n", "{offered:?}");
    assert!(sandbox.ok(&["man"]).contains(".SH \"SKILL-AUDIT GUARD GRANT\""));
}
