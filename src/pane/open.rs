//! Shows a file's diff in the user's pager, or the file in their editor.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use crossterm::event::{self, Event};
use crossterm::{cursor, terminal};

use super::input::{How, Opening};
use crate::mux;
use crate::project::Project;
use crate::render::cells::{escaped, file_name};
use crate::settings::Settings;

impl Opening {
    /// The command that does it, in whichever terminal it is given.
    pub fn argv(&self, settings: &Settings) -> Result<Vec<String>> {
        let how = if self.how == How::Diff { "diff" } else { "edit" };
        let (line, since) = (self.line.to_string(), self.since.to_string());
        mux::own_command(
            &["open", how, "--line", &line, "--since", &since, "--", &self.path],
            settings,
        )
    }

    /// This runs in a popup that closes at once, so it waits for a key over anything left to read.
    pub fn run(&self, settings: &Settings) -> Result<()> {
        let (started, cursor_was) = (Instant::now(), cursor::position().ok());
        let shown = if self.how == How::Diff { self.diff(settings) } else { self.edit(settings) };
        if let Err(error) = shown {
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

    fn edit(&self, settings: &Settings) -> Result<()> {
        let editor = settings.var("VISUAL").or(settings.var("EDITOR")).unwrap_or("vi");
        let program =
            shlex::split(editor).unwrap_or_default().into_iter().next().unwrap_or_default();
        let (path, line) = (&self.path, self.line);
        let args = match file_name(&program) {
            "code" | "code-insiders" | "codium" | "cursor" | "windsurf" => {
                vec!["--goto".into(), format!("{path}:{line}")]
            }
            "hx" | "helix" | "subl" | "zed" => vec![format!("{path}:{line}")],
            _ => vec![format!("+{line}"), path.clone()],
        };
        let status = users_command(editor, &self.project().root).args(args).status()?;
        ensure!(status.success(), "{editor} failed ({status})");
        Ok(())
    }

    fn diff(&self, settings: &Settings) -> Result<()> {
        let project = self.project();
        let git = |args: &[&str]| project.git().args(args).output().map(|output| output.stdout);
        let word =
            |args: &[&str]| git(args).map(|out| String::from_utf8_lossy(&out).trim().to_owned());
        let before = format!("--before=@{} +0000", self.since / 1000);
        let base = word(&["rev-list", "-1", "--first-parent", &before, "HEAD"])
            .context("cannot run git")?;
        let base = if base.is_empty() { "HEAD" } else { &base };
        let colour =
            if settings.var("NO_COLOR").is_some() { "--color=never" } else { "--color=always" };
        let path = self.path.as_str();
        let within =
            Path::new(path).strip_prefix(&project.root).map_or(path.into(), Path::to_string_lossy);
        // All since the first edit, committed or not; else its last commit; else it is new to git.
        let ways: [&[&str]; 3] = [
            &["diff", colour, base, "--", path],
            &["log", colour, "-1", "--patch", "--", path],
            &["diff", colour, "--no-index", "--", "/dev/null", &within],
        ];
        let Some(diff) =
            ways.into_iter().filter_map(|args| git(args).ok()).find(|diff| !diff.is_empty())
        else {
            bail!("git has no change to show for {path}");
        };

        let pager = word(&["var", "GIT_PAGER"])?;
        let mut command =
            users_command(if pager.is_empty() { "less" } else { &pager }, &project.root);
        let mut child = command
            .env("LESS", settings.var("LESS").unwrap_or("R"))
            .stdin(Stdio::piped())
            .spawn()?;
        // The user may quit the pager before it has read everything.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(&diff));
        let status = child.wait()?;
        ensure!(status.success(), "{pager} failed ({status})");
        Ok(())
    }

    fn project(&self) -> Project {
        Project::of(Path::new(&self.path).parent().unwrap_or(Path::new("/")))
    }
}

/// A command that the user configured, which by custom is shell text. Arguments stay arguments.
fn users_command(text: &str, dir: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{text} \"$@\""), "sh"]);
    command.current_dir(dir.ancestors().find(|dir| dir.is_dir()).unwrap_or(dir));
    command
}
