//! The commands and the TOML in the documentation are real.

use std::path::{Path, PathBuf};

use crate::docs::blocks;
use crate::support::{BIN, Sandbox, text};

/// Each block of that language, with its page.
fn examples(language: &str) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = ignore::Walk::new(root.join("docs")).map(|entry| entry.unwrap().into_path());
    let pages = pages.filter(|page| page.extension().is_some_and(|it| it == "md"));
    let of_page =
        |page: PathBuf| blocks(&page, language).into_iter().map(move |it| (page.clone(), it));
    pages.chain([root.join("README.md")]).flat_map(of_page).collect()
}

/// No host or multiplexer is on the `PATH`, so some end in an error. None may be one of usage.
#[test]
fn every_command_runs() {
    let mut sandbox = Sandbox::new();
    let bin = sandbox.write("../bin/README", "").with_file_name("");
    for program in [BIN.into(), which::which("git").unwrap()] {
        std::os::unix::fs::symlink(&program, bin.join(program.file_name().unwrap())).unwrap();
    }
    sandbox.set("PATH", text(&bin));
    sandbox.git(&["commit", "-qm", "start", "--allow-empty"]);
    let mut count = 0;
    for (page, block) in examples("sh") {
        let joined = block.replace("\\\n", " ");
        // `wait` would wait for the next event.
        let lines = joined.lines().map(str::trim).filter(|line| !line.contains(" wait "));
        for line in lines.filter(|line| line.starts_with("skill-audit ")) {
            sandbox.claude("s").edit("src/total.py");
            let ours = line.split(" | ").next().unwrap();
            let output = sandbox.program("/bin/sh").args(["-c", ours]).output().unwrap();
            let (code, said) = (output.status.code(), String::from_utf8_lossy(&output.stderr));
            assert!(matches!(code, Some(0 | 1)), "{}: {line}\n{said}", page.display());
            count += 1;
        }
    }
    assert!(count > 25, "{count}");
}

#[test]
fn every_piece_of_toml_is_a_rules_file_or_a_settings_file() {
    let examples = examples("toml");
    assert!(examples.len() > 4);
    for (page, block) in examples {
        let sandbox = Sandbox::new();
        let is_rules = block.lines().any(|line| line.trim().starts_with('['));
        let file =
            if is_rules { ".skill-audit.toml" } else { "../.config/skill-audit/config.toml" };
        sandbox.write(file, &block);
        let output = sandbox.command(&["steps"]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && said.is_empty(), "{}: {block}\n{said}", page.display());
    }
}
