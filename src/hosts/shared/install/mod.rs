//! Sets a host up to call our hook, and undoes that.

pub mod binary;
pub mod bundle;
mod health;
pub mod loader;
pub mod program;
pub mod version;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::profile::Profile;
use crate::event::Millis;
use crate::settings::Settings;
use crate::store::host_marks::Mark;
use crate::store::{self, Store, files};
pub use binary::binary;
use bundle::{Bundle, Receipt};
pub use health::{Problem, has_our_name};

/// The name of the marketplace that `install` registers. The repository's is `skill-audit`.
pub const MARKETPLACE: &str = "skill-audit-local";

/// Slash commands that a plain install leaves out.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Feature {
    /// Skill history
    Trace,
    /// Scoped, expiring grants
    Guard,
    /// Giving tasks to opencode
    Handoff,
}

impl Feature {
    pub fn name(self) -> &'static str {
        match self {
            Feature::Trace => "trace",
            Feature::Guard => "guard",
            Feature::Handoff => "handoff",
        }
    }
}

/// The part of a host's adapter that registers our plugin and checks the registration.
pub trait Installer: Sync {
    /// Unpacks the bundle and registers it. It must be safe to repeat.
    fn install(&self, setup: &Setup<'_>, bundle: &Bundle) -> Result<()>;

    /// Undoes the registration, and returns whether there was one.
    fn uninstall(&self, setup: &Setup<'_>) -> Result<bool>;

    /// Whether the plugin that `install` registered is turned on.
    fn is_registered(&self, setup: &Setup<'_>) -> Result<bool>;

    /// What keeps the host from running the registered plugin in a session that starts in `dir`.
    fn problems(&self, setup: &Setup<'_>, dir: &Path) -> Result<Vec<Problem>>;

    /// Other loggers that would record every event a second time.
    fn duplicate_loggers(&self, setup: &Setup<'_>) -> Vec<Problem>;

    /// The folders of enabled plugins that have our name but do not come from `install`.
    fn same_name_folders(&self, _: &Setup<'_>) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The folders from which the host runs our plugin. Some hosts make copies of their own.
    fn running_copies(&self, setup: &Setup<'_>) -> Vec<PathBuf> {
        vec![setup.dir().join(bundle::PLUGIN)]
    }
}

/// Our install in one host, for all of the user's projects or for one.
#[derive(Clone)]
pub struct Setup<'s> {
    pub profile: &'static Profile,
    pub installer: &'static dyn Installer,
    pub project: Option<PathBuf>,
    pub settings: &'s Settings,
}

impl Setup<'_> {
    /// The host's name.
    pub fn name(&self) -> &'static str {
        self.profile.host.name()
    }

    /// Where our plugin is unpacked.
    pub fn dir(&self) -> PathBuf {
        let name = format!("{}{}", self.name(), self.suffix());
        self.settings.plugin_dir().join(name)
    }

    /// The name of the marketplace that we register, which holds only our plugin. Removing a
    /// marketplace removes its plugins from every project, so each project gets its own.
    pub fn marketplace(&self) -> String {
        format!("{MARKETPLACE}{}", self.suffix())
    }

    /// Our plugin, as the host's commands name it.
    pub fn plugin(&self) -> String {
        format!("skill-audit@{}", self.marketplace())
    }

    fn suffix(&self) -> String {
        let digest = |project: &PathBuf| Sha256::digest(project.as_os_str().as_encoded_bytes());
        self.project.iter().map(|dir| format!("-{}", hex::encode(&digest(dir)[..4]))).collect()
    }

    /// What was last installed here.
    pub fn receipt(&self) -> Option<Receipt> {
        Receipt::read(&self.dir())
    }

    /// When the install here last changed.
    pub fn installed_at(&self) -> Option<Millis> {
        Some(store::modified(&self.dir().join(bundle::RECEIPT).metadata().ok()?))
    }

    /// Unpacks and registers the plugin with exactly these features. It can be repeated.
    pub fn install(&self, features: Vec<Feature>) -> Result<()> {
        let project = self.project.as_ref().map(|dir| dir.to_string_lossy().into_owned());
        let bundle =
            Bundle::new(self, Receipt { binary: binary(self.settings)?, features, project });
        self.installer.install(self, &bundle)?;
        Store::new(&self.settings.dir).mark_host(self.profile.host, Mark::Expected);
        Ok(())
    }

    /// Removes all that `install` made, and returns whether there was anything.
    pub fn uninstall(&self) -> Result<bool> {
        let registered = self.installer.uninstall(self)?;
        let unpacked = files::remove(&self.dir())?;
        // This fails, as it should, while the folder holds another host's plugin.
        let _ = std::fs::remove_dir(self.settings.plugin_dir());
        Ok(registered || unpacked)
    }

    /// The projects in which `install --project` was run for this host.
    pub fn projects(&self) -> Vec<String> {
        let prefix = format!("{}-", self.name());
        let dirs = self.settings.plugin_dir().read_dir().into_iter().flatten().flatten();
        let dirs = dirs.filter(|dir| dir.file_name().to_string_lossy().starts_with(&prefix));
        dirs.filter_map(|dir| Receipt::read(&dir.path())?.project).collect()
    }
}
