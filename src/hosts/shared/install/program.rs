//! Finds a host's program, and runs its own commands.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::Setup;
use crate::error::hinted;
use crate::settings::Settings;

pub fn find(name: &str, settings: &Settings) -> Option<PathBuf> {
    which::which_in_global(name, settings.path_var("PATH")).ok()?.find(|path| path.is_absolute())
}

impl Setup<'_> {
    /// The host's program, on `PATH` or where its own installer puts it.
    pub fn program(&self) -> Result<PathBuf> {
        let name = self.name();
        let usual = [".local/bin"].iter().chain(self.profile.program_folders);
        let mut usual = usual.map(|dir| self.settings.home.join(dir).join(name));
        find(name, self.settings).or_else(|| usual.find(|path| path.is_file())).ok_or_else(|| {
            hinted(format!("{name} is not on PATH"), "install it, or add its folder to PATH")
        })
    }

    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(self.program()?);
        command.current_dir(self.project.as_ref().unwrap_or(&self.settings.home));
        command.stdin(Stdio::null());
        // We ignore these if they are relative, and a host might write into the project instead.
        for name in ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"] {
            if self.settings.path_var(name).is_none() {
                command.env_remove(name);
            }
        }
        Ok(command)
    }

    /// Runs one of the host's commands, which must succeed.
    pub fn run(&self, args: &[&str]) -> Result<()> {
        let shown = format!("{} {}", self.name(), args.join(" "));
        let output = self.command()?.args(args).output();
        let output = output.with_context(|| format!("cannot run `{shown}`"))?;
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let printed = printed.split_whitespace().collect::<Vec<_>>().join(" ");
        ensure!(output.status.success(), "`{shown}` failed ({}): {printed}", output.status);
        Ok(())
    }
}
