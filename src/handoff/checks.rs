//! Checks the syntax of a changed file, running none of it and leaving nothing behind.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Output};

use serde::Serialize;

use super::progress::short;
use crate::handwritten::toml_problem;

const LARGEST: u64 = 64 << 20;

/// Exits with 3 on a syntax error, so that a Python that is broken itself is told apart.
const PYTHON: &str = "import sys
try: compile(sys.stdin.buffer.read(), 'file', 'exec')
except (SyntaxError, ValueError) as e:
    print('line %s: %s' % (getattr(e, 'lineno', 0) or 1, getattr(e, 'msg', e))); sys.exit(3)";

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "result", content = "message", rename_all = "lowercase")]
pub enum Syntax {
    Ok,
    Error(String),
    Skipped(String),
}

/// `None` for a kind of file that has no check.
pub fn check(file: &Path) -> Option<Syntax> {
    let checker: fn(&Path) -> Result<(), Syntax> =
        match file.extension()?.to_ascii_lowercase().to_str()? {
            "py" => python,
            "js" => script_or_module,
            "cjs" => |file| node(file, "commonjs"),
            "mjs" => |file| node(file, "module"),
            "sh" | "bash" => bash,
            "json" => json,
            "toml" => toml,
            _ => return None,
        };
    if fs::symlink_metadata(file).ok().filter(fs::Metadata::is_file)?.len() > LARGEST {
        return Some(Syntax::Skipped(format!("over {} MB", LARGEST >> 20)));
    }
    Some(checker(file).err().unwrap_or(Syntax::Ok))
}

fn unreadable(error: std::io::Error) -> Syntax {
    Syntax::Skipped(format!("cannot read it: {error}"))
}

/// Feeds the file to a program that exits with `code` on a syntax error, and returns its
/// output in that case.
fn run_checker(
    file: &Path,
    program: &str,
    args: &[&str],
    code: i32,
) -> Result<Option<String>, Syntax> {
    let mut command = Command::new(program);
    // From its folder, a version manager picks the project's interpreter.
    command.args(args).current_dir(file.parent().unwrap_or(file)).env_remove("NODE_OPTIONS");
    match command.stdin(File::open(file).map_err(unreadable)?).output() {
        Ok(answer) if answer.status.success() => Ok(None),
        Ok(Output { status, stdout, stderr }) if status.code() == Some(code) => {
            Ok(Some(String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned()))
        }
        Ok(answer) => Err(Syntax::Skipped(format!("{program} ended with {}", answer.status))),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(Syntax::Skipped(format!("{program} is not installed")))
        }
        Err(error) => Err(Syntax::Skipped(format!("cannot start {program}: {error}"))),
    }
}

fn error(output: &str) -> Syntax {
    Syntax::Error(short(output, 200))
}

fn python(file: &Path) -> Result<(), Syntax> {
    let output =
        run_checker(file, "python3", &["-I", "-S", "-B", "-W", "ignore", "-c", PYTHON], 3)?;
    output.map_or(Ok(()), |output| Err(error(&output)))
}

fn node(file: &Path, kind: &str) -> Result<(), Syntax> {
    let Some(output) = run_checker(file, "node", &["--check", "--input-type", kind], 1)? else {
        return Ok(());
    };
    let line = output.lines().find_map(|line| line.strip_prefix("[stdin]:")).unwrap_or("1");
    match output.lines().find_map(|line| line.strip_prefix("SyntaxError: ")) {
        Some(message) => Err(error(&format!("line {line}: {message}"))),
        None => Err(Syntax::Skipped(format!("node failed: {}", short(&output, 100)))),
    }
}

/// A bundler decides what a `.js` file is, so it passes if it parses as either a module or a script.
fn script_or_module(file: &Path) -> Result<(), Syntax> {
    let Err(as_module) = node(file, "module") else { return Ok(()) };
    let Err(as_script) = node(file, "commonjs") else { return Ok(()) };
    let at_tag = |verdict: &Syntax| matches!(verdict, Syntax::Error(e) if e.ends_with("token '<'"));
    let text = text(file)?;
    if (at_tag(&as_module) || at_tag(&as_script)) && (text.contains("</") || text.contains("/>")) {
        return Err(Syntax::Skipped("node cannot check JSX".into()));
    }
    let at_decorator = |verdict: &Syntax| {
        let Syntax::Error(output) = verdict else { return None };
        let line: usize = output.strip_prefix("line ")?.split(':').next()?.parse().ok()?;
        let line = text.lines().nth(line.checked_sub(1)?)?.trim_start();
        Some(line.trim_start_matches("export ").strip_prefix('@')?.starts_with(char::is_alphabetic))
    };
    if [&as_module, &as_script].into_iter().any(|verdict| at_decorator(verdict) == Some(true)) {
        return Err(Syntax::Skipped("node cannot check decorators".into()));
    }
    if text.lines().any(|line| line.trim_start_matches(['/', '*', ' ']).starts_with("@flow")) {
        return Err(Syntax::Skipped("node cannot check Flow".into()));
    }
    Err(as_module)
}

fn bash(file: &Path) -> Result<(), Syntax> {
    let text = text(file)?;
    let interpreter = text.lines().next().and_then(|line| line.strip_prefix("#!"));
    let is_known = |word| matches!(word, "sh" | "bash" | "dash" | "ash");
    if interpreter.is_some_and(|line| !line.split(['/', ' ', '\t']).any(is_known)) {
        return Err(Syntax::Skipped("its first line names another shell than bash".into()));
    }
    let Some(output) = run_checker(file, "bash", &["-O", "extglob", "-n"], 2)? else {
        return Ok(());
    };
    let first = output.lines().next().unwrap_or_default();
    Err(error(first.strip_prefix("bash: ").unwrap_or(first)))
}

fn text(file: &Path) -> Result<String, Syntax> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(file).map_err(unreadable)?).0.into_owned())
}

fn json(file: &Path) -> Result<(), Syntax> {
    let text = text(file)?;
    let Err(problem) = serde_json::from_str::<serde::de::IgnoredAny>(&text) else { return Ok(()) };
    // The tools that own these files allow comments and trailing commas.
    let relaxed = "tsconfig jsconfig .vscode .zed .devcontainer .eslintrc .oxlintrc .babelrc \
        opencode tui.json deno.json turbo.json rush.json appsettings";
    let mut names = file.iter().rev().take(2).filter_map(|name| name.to_str());
    if names.any(|name| relaxed.split(' ').any(|start| name.starts_with(start))) {
        let parsed = jsonc_parser::parse_to_value(&text, &Default::default());
        return parsed.map(drop).map_err(|problem| error(&problem.to_string()));
    }
    Err(error(&problem.to_string()))
}

fn toml(file: &Path) -> Result<(), Syntax> {
    let text = text(file)?;
    text.parse::<toml::Table>().map(drop).map_err(|problem| error(&toml_problem(&text, &problem)))
}
