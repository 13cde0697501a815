//! All that the pane remembers of what the user did.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::accept::Accepting;
use crate::event::SessionId;
use crate::mux::Location;
use crate::render::Audit;
use crate::render::layout::{Group, GroupKind, Section};
use crate::store::focus::Focus;

/// How many sessions keep their folds and scroll position.
const PLACES_KEPT: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The session that the user chose; with none, the pane follows the focus.
    pub pinned: Option<SessionId>,
    /// What `pinned` was before each step to an earlier session, so that Esc can go back.
    pub came_from: Vec<Option<SessionId>>,
    pub focus: Focus,
    pub size: Size,
    pub view: View,
    pub board: BoardState,
    /// Where the terminal panes were when their multiplexers last told.
    pub locations: Vec<Location>,
    pub overlay: Option<Overlay>,
    pub filter: Filter,
    /// Whether keys go into the text of the board's filter if that is open, else of the view's.
    pub typing: bool,
    /// The flags that keys type a reason for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) accepting: Option<Accepting>,
    /// Whether only the title row shows.
    pub collapsed: bool,
    /// Shown in the bottom row until the next input.
    pub message: String,
    /// The session that `place` belongs to.
    pub shown: Option<SessionId>,
    pub place: Place,
    /// The places in sessions that were shown earlier, the latest last.
    others: Vec<(SessionId, Place)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub width: usize,
    /// With none, every row is laid out.
    pub height: Option<usize>,
    /// For a surface that takes no keys: no foot, and no blank rows to fill the height.
    pub bare: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum View {
    #[default]
    Timeline,
    Files,
    /// The files of every session on the branch.
    Branch,
}

/// What covers the view. Each holds how far it is scrolled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Overlay {
    Help(usize),
    /// Of the selected row.
    Detail(usize),
    /// The project's own steps.
    Steps(usize),
}

/// The list of all sessions, which takes the place of the view while it is open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BoardState {
    pub is_open: bool,
    /// Whether the pane started on the board. It then stays there when the user goes to an agent.
    pub is_home: bool,
    /// Whether the pinned session was chosen on the board, so that Esc leads back there.
    pub led_away: bool,
    /// `None` selects whichever is first.
    pub selected: Option<SessionId>,
    /// The index of the first session in sight.
    pub top: usize,
    pub filter: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Filter {
    pub text: String,
    pub flagged: bool,
}

/// The folds and scroll positions in one session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub folds: BTreeSet<Fold>,
    /// `None` sticks to the newest row.
    pub timeline: Option<Scroll>,
    pub files: Option<Scroll>,
}

/// A folded heading, named by the serial of its first entry, which a backfill does not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fold {
    Section(u32),
    /// An hour or a prompt.
    Group(u32),
    Subagent(u32),
}

impl Fold {
    pub fn of_section(audit: &Audit<'_>, section: &Section) -> Fold {
        Fold::Section(audit.timeline.entry(section.opener).serial)
    }

    /// `None` for a group with no heading.
    pub fn of_group(audit: &Audit<'_>, group: &Group) -> Option<Fold> {
        let serial = audit.timeline.entry(group.opener).serial;
        match group.kind {
            GroupKind::Hour | GroupKind::Turn => Some(Fold::Group(serial)),
            GroupKind::Subagent => Some(Fold::Subagent(serial)),
            GroupKind::MoreOfTurn => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scroll {
    pub top: Anchor,
    pub cursor: Anchor,
}

/// Names a row so that it is found again after others come and go. Rows are in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Anchor {
    /// The number of the section, from 1. In a by-file view, the index of the file.
    pub section: u32,
    pub group: u32,
    /// The position among the group's items at which the row starts.
    pub item: u32,
    pub level: Level,
    /// Which of the item's lines it is.
    pub part: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    Section,
    Group,
    Item,
    /// A further line about the item above it, which the cursor skips.
    Remark,
}

impl Anchor {
    /// Before all sections. The row that leads to an earlier session is here.
    pub const FIRST: Anchor =
        Anchor { section: 0, group: 0, item: 0, level: Level::Section, part: 0 };

    pub fn of_section(index: usize) -> Self {
        Anchor { section: index as u32 + 1, ..Anchor::FIRST }
    }

    pub fn of_group((section, group): (usize, usize)) -> Self {
        Anchor { group: group as u32, level: Level::Group, ..Anchor::of_section(section) }
    }

    /// The indexes of its section and group in the timeline's layout.
    pub fn place(self) -> Option<(usize, usize)> {
        Some((self.section.checked_sub(1)? as usize, self.group as usize))
    }
}

impl Filter {
    pub fn is_on(&self) -> bool {
        self.flagged || !self.text.is_empty()
    }
}

impl State {
    pub fn start_on_board(&mut self) {
        (self.board.is_open, self.board.is_home) = (true, true);
    }

    /// Leaves the board for the timeline of a session.
    pub fn pin_from_board(&mut self, session: SessionId) {
        let was = self.pinned.replace(session);
        self.came_from.push(was);
        self.came_from.truncate(1);
        self.board.led_away = std::mem::take(&mut self.board.is_open);
        (self.view, self.overlay) = (View::Timeline, None);
    }

    /// Saves the folds and scroll position of the session that was shown, and restores this one's.
    pub fn show(&mut self, session: Option<&SessionId>) {
        if self.shown.as_ref() == session {
            return;
        }
        let kept = self.others.iter().position(|(id, _)| Some(id) == session);
        let kept = kept.map(|index| self.others.remove(index).1).unwrap_or_default();
        let left = std::mem::replace(&mut self.place, kept);
        let last = std::mem::replace(&mut self.shown, session.cloned());
        self.others.extend(last.filter(|_| left != Place::default()).map(|id| (id, left)));
        self.others.drain(..self.others.len().saturating_sub(PLACES_KEPT));
        self.overlay.take_if(|overlay| matches!(overlay, Overlay::Detail(_)));
    }

    pub fn scroll(&self) -> Option<Scroll> {
        if self.view == View::Timeline { self.place.timeline } else { self.place.files }
    }

    pub fn set_scroll(&mut self, scroll: Option<Scroll>) {
        let Place { timeline, files, .. } = &mut self.place;
        *(if self.view == View::Timeline { timeline } else { files }) = scroll;
    }
}
