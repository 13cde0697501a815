//! What a session's agent is doing now, and since when.

use serde::{Deserialize, Serialize};

use crate::event::Millis;

/// What an agent needs from the user before it can go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Need {
    Permission,
    Answer,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Working,
    Waiting(Need),
    /// It ended its turn by itself.
    Done,
    /// It is not working, and has nothing new for the user. For example, it has just started, or
    /// the user interrupted it.
    #[default]
    Idle,
    /// Its turn ended because a request to the model failed.
    Error,
    Ended,
}

impl Activity {
    /// Its name in `list` and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Activity::Working => "working",
            Activity::Waiting(_) => "waiting",
            Activity::Done | Activity::Idle => "done",
            Activity::Error => "error",
            Activity::Ended => "ended",
        }
    }

    /// The lower, the more it needs the user.
    pub fn rank(self) -> u8 {
        match self {
            Activity::Waiting(_) => 0,
            Activity::Error => 1,
            Activity::Done => 2,
            Activity::Working => 3,
            Activity::Idle => 4,
            Activity::Ended => 5,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub activity: Activity,
    pub since: Millis,
}

impl Status {
    /// Keeps `since` if the activity is the same.
    pub fn change(&mut self, activity: Activity, at: Millis) {
        if self.activity != activity {
            *self = Status { activity, since: at };
        }
    }
}

/// What a host says of an agent's status, beyond what its other actions show. It is never logged.
#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    /// It shows the user a prompt, for the call or request with this id. Without an id, the wait
    /// ends when any call of that agent starts or ends.
    Waiting(Need, Option<String>),
    /// The prompt with this id was answered. Without an id, the agent is at work again.
    Resumed(Option<String>),
    /// Its turn ended because a request to the model failed.
    Failed,
    /// The step's process shows the session now. A host sends this if its other steps come from a
    /// daemon, which does not know the terminal.
    Shown,
}

/// A prompt that the user has not answered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub agent: Option<String>,
    pub id: Option<String>,
    pub need: Need,
    pub since: Millis,
}

impl Wait {
    pub fn status(&self) -> Status {
        Status { activity: Activity::Waiting(self.need), since: self.since }
    }
}

/// What a session's hooks have told of its status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reported {
    /// The main agent's, apart from any wait.
    pub main: Status,
    /// Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Wait>,
    /// Whether the main agent has stopped, and counts as working only until its subagents have too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_subagents: bool,
}

impl Reported {
    /// The session waits as long as any of its agents does.
    pub fn status(&self) -> Status {
        self.waits.first().map_or(self.main, Wait::status)
    }
}
