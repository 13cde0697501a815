//! Shows diffs in the user's pager, or a file in their editor.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use crossterm::event::{self, Event};
use crossterm::{cursor, terminal};

use super::diff;
use super::input::Opening;
use crate::event::SessionId;
use crate::mux;
use crate::project::Project;
use crate::render::cells::{escaped, file_name};
use crate::render::diff::Diff;
use crate::render::row::Row;
use crate::settings::Settings;

impl Opening {
    /// Our own `open` command for this, which a multiplexer runs in a popup.
    pub fn argv(&self, settings: &Settings) -> Result<Vec<String>> {
        let (how, option, value, subject) = match self {
            Opening::Changes { edits, session } => {
                let ranges: Vec<String> =
                    edits.iter().map(|(first, last)| format!("{first}-{last}")).collect();
                ("changes", "--edits", ranges.join(","), session)
            }
            Opening::Diff { since, path } => ("diff", "--since", since.to_string(), path),
            Opening::Edit { line, path } => ("edit", "--line", line.to_string(), path),
        };
        mux::own_command(&["open", how, option, &value, "--", subject], settings)
    }

    /// The popup closes when this returns. So if there is an error, or the pager printed a short
    /// diff and quit at once, this waits for a key.
    pub fn run(&self, settings: &Settings) -> Result<()> {
        if !io::stdout().is_terminal() {
            return self.show(settings);
        }
        let (started, cursor_was) = (Instant::now(), cursor::position().ok());
        if let Err(error) = self.show(settings) {
            writeln!(io::stdout(), "error: {}", escaped(&format!("{error:#}")))?;
        } else if started.elapsed() > Duration::from_secs(1)
            || cursor::position().ok() == cursor_was
        {
            return Ok(());
        }
        write!(io::stdout(), "\npress any key")?;
        io::stdout().flush()?;
        terminal::enable_raw_mode()?;
        while event::read().is_ok_and(|event| !matches!(event, Event::Key(_))) {}
        Ok(terminal::disable_raw_mode()?)
    }

    fn show(&self, settings: &Settings) -> Result<()> {
        match self {
            Opening::Changes { edits, session } => {
                let wanted =
                    |serial| edits.iter().any(|&(first, last)| (first..=last).contains(&serial));
                let diffs = diff::of_edits(&SessionId::new(session), wanted, settings)?;
                ensure!(
                    !diffs.is_empty(),
                    "the log of session {session} no longer has these edits"
                );
                page(&diffs, &std::env::current_dir().unwrap_or_default(), settings)
            }
            Opening::Diff { since, path } => {
                page(&[diff::of_file(Path::new(path), *since)?], &root_of(path), settings)
            }
            Opening::Edit { line, path } => edit(path, *line, settings),
        }
    }
}

fn edit(path: &str, line: u32, settings: &Settings) -> Result<()> {
    let editor = settings.var("VISUAL").or(settings.var("EDITOR")).unwrap_or("vi");
    let program = shlex::split(editor).unwrap_or_default().into_iter().next().unwrap_or_default();
    let args = match file_name(&program) {
        "code" | "code-insiders" | "codium" | "cursor" | "windsurf" => {
            vec!["--goto".into(), format!("{path}:{line}")]
        }
        "hx" | "helix" | "subl" | "zed" => vec![format!("{path}:{line}")],
        _ => vec![format!("+{line}"), path.to_owned()],
    };
    let status = users_command(editor, &root_of(path)).args(args).status()?;
    ensure!(status.success(), "{editor} failed ({status})");
    Ok(())
}

/// Shows diffs in the pager that git uses in `dir`.
fn page(diffs: &[Diff], dir: &Path, settings: &Settings) -> Result<()> {
    let (mut text, colour) = (Vec::new(), settings.var("NO_COLOR").is_none());
    let rows = diffs.iter().map(Diff::rows).collect::<Vec<_>>().join(&Row::default());
    rows.iter().try_for_each(|row| row.write(&mut text, colour))?;
    let pager = Project::of(dir).git().text(&["var", "GIT_PAGER"]).unwrap_or("less".into());
    let mut child = users_command(&pager, dir)
        .env("LESS", settings.var("LESS").unwrap_or("R"))
        .stdin(Stdio::piped())
        .spawn()?;
    // The user may quit the pager before it has read everything.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(&text));
    let status = child.wait()?;
    ensure!(status.success(), "{pager} failed ({status})");
    Ok(())
}

fn root_of(file: &str) -> PathBuf {
    Project::of(Path::new(file).parent().unwrap_or(Path::new("/"))).root
}

/// Runs a setting such as `$EDITOR`, which is shell text. Arguments added later are not expanded.
fn users_command(text: &str, dir: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{text} \"$@\""), "sh"]);
    command.current_dir(dir.ancestors().find(|dir| dir.is_dir()).unwrap_or(dir));
    command
}
