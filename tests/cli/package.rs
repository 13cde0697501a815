//! What ships beside the binary: manifests, completions, the man page and the reference.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Sandbox, snapshot};

/// Every file in and below `dir`, but for what builds leave there.
fn files(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let own = paths.filter(|path| !path.ends_with("target") && !path.ends_with("node_modules"));
    own.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn one_version_serves_every_manifest() {
    let (root, mut seen) = (Path::new(env!("CARGO_MANIFEST_DIR")), 0);
    let names = ["plugin.json", "marketplace.json", "package.json", "Cargo.toml"];
    let shipped =
        ["integrations", ".claude-plugin", ".agents"].map(|dir| files(&root.join(dir))).concat();
    for manifest in shipped.iter().filter(|file| names.iter().any(|name| file.ends_with(name))) {
        let text = fs::read_to_string(manifest).unwrap();
        for line in
            text.lines().filter(|line| line.trim_start_matches([' ', '"']).starts_with("version"))
        {
            assert_eq!(
                line.rsplit('"').nth(1),
                Some(env!("CARGO_PKG_VERSION")),
                "{}",
                manifest.display()
            );
            seen += 1;
        }
    }
    assert!(seen >= 2);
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

/// The modules that `source` names after `crate::`, outside its tests.
fn imports(source: &str) -> Vec<&str> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let named = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').map(str::trim).collect(),
        None => vec![rest],
    });
    named
        .filter_map(|path| path.split(|c: char| !c.is_ascii_lowercase()).next())
        .filter(|name| !name.is_empty())
        .collect()
}

#[test]
fn modules_use_only_those_above_them_in_the_architecture_table() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let table = page.split("| layer |").nth(1).unwrap().split("\n\n").next().unwrap();
    let order: Vec<&str> = table.lines().filter_map(|row| row.split('`').nth(1)).collect();
    for file in
        files(&root.join("src")).iter().filter(|file| file.extension().is_some_and(|e| e == "rs"))
    {
        let module = Path::new(file.strip_prefix(root.join("src")).unwrap().iter().next().unwrap())
            .file_stem()
            .unwrap();
        if ["lib", "main"].iter().any(|top| module == *top) || file.ends_with("tests.rs") {
            continue;
        }
        let place = order.iter().position(|name| module == *name).expect("it is not in the table");
        for import in imports(&fs::read_to_string(file).unwrap()) {
            assert!(order[..=place].contains(&import), "{} uses {import}", file.display());
        }
    }
}
