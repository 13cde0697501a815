//! Auto mode and the chosen model, each a flag file that other hand-off tools share.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::opencode;
use super::process::{self, Ending, Stream};
use crate::error::hinted;
use crate::handwritten::read_typed;
use crate::hosts::install::program;
use crate::render::cells::escaped;
use crate::settings::Settings;
use crate::store::files::open_private;

const LONGEST_LISTING: Duration = Duration::from_secs(25);

/// Where the shared files are. The other tools ignore `XDG_DATA_HOME`.
pub fn shared_dir(settings: &Settings) -> PathBuf {
    settings.home.join(".local/share")
}

pub struct Switches {
    auto: PathBuf,
    model: PathBuf,
}

impl Switches {
    pub fn of(settings: &Settings) -> Self {
        let dir = shared_dir(settings);
        Switches { auto: dir.join("opencode-auto.flag"), model: dir.join("opencode-model.flag") }
    }

    pub fn auto(&self) -> bool {
        self.auto.exists()
    }

    pub fn set_auto(&self, on: bool) -> Result<()> {
        set(&self.auto, on.then_some(""))
    }

    /// `None` leaves the choice to opencode.
    pub fn model(&self) -> Result<Option<String>> {
        let context = || format!("cannot use {}", self.model.display());
        let text = read_typed(&self.model).with_context(context)?.unwrap_or_default();
        let model: String = text.split_whitespace().collect();
        (!model.is_empty()).then(|| model_name(&model)).transpose().with_context(context)
    }

    pub fn set_model(&self, model: Option<&str>) -> Result<()> {
        let line = model.map(model_name).transpose()?.map(|model| model + "\n");
        set(&self.model, line.as_deref())
    }

    /// Sets the model from its name, or its number in the [`menu`].
    pub fn pick(&self, choice: &str, models: impl FnOnce() -> Result<Vec<String>>) -> Result<()> {
        let Ok(number) = choice.parse::<usize>() else { return self.set_model(Some(choice)) };
        let models = models()?;
        match models.get(number.wrapping_sub(1)) {
            Some(model) => self.set_model(Some(model)),
            None => bail!("there is no model {number}: choose from 1 to {}", models.len()),
        }
    }

    pub fn status(&self) -> Result<String> {
        let model = self.model()?.unwrap_or("opencode's default".into());
        let auto = if self.auto() { "on" } else { "off" };
        Ok(format!("auto hand-off: {auto}\nmodel: {}", escaped(&model)))
    }
}

fn set(flag: &Path, content: Option<&str>) -> Result<()> {
    let changed = match content {
        Some(content) => open_private(flag, File::options().write(true).truncate(true))
            .and_then(|(mut file, _)| file.write_all(content.as_bytes())),
        None => fs::remove_file(flag)
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) }),
    };
    changed.with_context(|| format!("cannot change {}", flag.display()))
}

/// Refuses what opencode would not take for a model.
pub fn model_name(model: &str) -> Result<String> {
    let is_named =
        model.split_once('/').is_some_and(|(by, name)| !by.is_empty() && !name.is_empty());
    if !is_named || model.starts_with('-') || model.contains(char::is_whitespace) {
        let cause = format!("{model:?} is not of the form provider/model");
        return Err(hinted(cause, "skill-audit handoff model pick lists the models"));
    }
    Ok(model.to_owned())
}

pub fn opencode(settings: &Settings) -> Result<PathBuf> {
    program::find(opencode::HOST.name(), settings).ok_or_else(|| {
        hinted("opencode is not on PATH", "install it: npm install -g @opencode/cli")
    })
}

/// The models that opencode offers.
pub fn models(settings: &Settings) -> Result<Vec<String>> {
    let mut command = opencode::Program::at(opencode(settings)?, settings).command("models");
    let mut running = process::start(&mut command, b"", LONGEST_LISTING, None)?;
    let mut models = Vec::new();
    let ending = running.follow(|source, line| {
        let line = line.filter(|_| source == Stream::Stdout).map(String::from_utf8_lossy);
        models.extend(line.and_then(|line| model_name(line.trim()).ok()));
    })?;
    match ending {
        Ending::Exited(status) if status.success() && !models.is_empty() => Ok(models),
        _ => Err(hinted("opencode listed no models", "run opencode models to see why")),
    }
}

pub fn menu(models: &[String]) -> String {
    let line = |(model, number): (&String, _)| format!("{number:>3}  {}\n", escaped(model));
    models.iter().zip(1..).map(line).collect()
}
