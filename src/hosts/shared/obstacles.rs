//! What keeps a host's model from choosing a skill.

use serde::Serialize;

use super::skills::InstalledSkill;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    /// It can be typed, but the model is not told of it.
    UserOnly,
    Off,
    NoDescription,
    /// The host cannot read its front matter.
    Rejected,
    /// Another skill has its name.
    Hidden,
    FolderNotRead,
    PathsNeverMatched,
    DescriptionCut,
}

#[derive(Clone, Debug)]
pub struct Obstacle {
    pub skill: InstalledSkill,
    pub cause: Cause,
    /// A sentence for the user, without its full stop.
    pub text: String,
}

impl Obstacle {
    pub fn new(skill: InstalledSkill, cause: Cause, text: impl Into<String>) -> Self {
        Obstacle { skill, cause, text: text.into() }
    }
}
