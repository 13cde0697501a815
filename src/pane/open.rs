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
    /// Our own `open` command for this file, which a multiplexer runs in a popup.
    pub fn argv(&self, settings: &Settings) -> Result<Vec<String>> {
        let how = if self.how == How::Diff { "diff" } else { "edit" };
        let (line, since) = (self.line.to_string(), self.since.to_string());
        mux::own_command(
            &["open", how, "--line", &line, "--since", &since, "--", &self.path],
            settings,
        )
    }

    /// The popup closes when this returns. So if there is an error, or the pager printed a short
    /// diff and quit at once, this waits for a key.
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
        let git = project.git();
        let before = format!("--before=@{} +0000", self.since / 1000);
        let base = git.text(&["rev-list", "-1", "--first-parent", &before, "HEAD"]);
        let base = base.as_deref().unwrap_or("HEAD");
        let colour =
            if settings.var("NO_COLOR").is_some() { "--color=never" } else { "--color=always" };
        let path = self.path.as_str();
        let within =
            Path::new(path).strip_prefix(&project.root).map_or(path.into(), Path::to_string_lossy);
        // The first that is not empty is shown: all changes since the first edit, committed or not;
        // the file's last commit; or, for a file that git does not know, all of it.
        let ways: [&[&str]; 3] = [
            &["diff", colour, base, "--", path],
            &["log", colour, "-1", "--patch", "--", path],
            &["diff", colour, "--no-index", "--", "/dev/null", &within],
        ];
        let mut diffs = ways.into_iter().map(|args| git.run(args).map(|output| output.stdout));
        let Some(diff) = diffs.find(|diff| !diff.as_ref().is_ok_and(Vec::is_empty)) else {
            bail!("git has no change to show for {path}");
        };
        let diff = diff.context("cannot run git")?;

        let pager = git.text(&["var", "GIT_PAGER"]).unwrap_or("less".into());
        let mut command = users_command(&pager, &project.root);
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

/// Runs a setting such as `$EDITOR`, which is shell text. Arguments added later are not expanded.
fn users_command(text: &str, dir: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{text} \"$@\""), "sh"]);
    command.current_dir(dir.ancestors().find(|dir| dir.is_dir()).unwrap_or(dir));
    command
}
