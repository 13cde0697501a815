//! The tree of a session's rows, which says what is in the model's context after each.

use foldhash::{HashMap, HashSet};

use super::rows::Row;

#[derive(Default)]
pub struct Tree {
    nodes: Vec<Node>,
    by_id: HashMap<String, usize>,
    /// The last row of the branch that the user has left, until `take_rewind` reports that.
    left: Option<usize>,
    /// The prompts that were reported as undone. The user may come back to one and leave it again.
    undone: HashSet<usize>,
}

struct Node {
    parent: Option<usize>,
    kind: Kind,
    /// The skills whose text this row holds.
    skills: Vec<String>,
}

enum Kind {
    Prompt(String),
    /// With the first row that it kept.
    Compaction(Option<usize>),
    /// Removes or replaces that row.
    Edit(Option<usize>),
    Other,
}

impl Tree {
    /// Adds a row, which becomes the end of the current branch.
    pub fn add(&mut self, row: &Row<'_>) {
        let (find, last) = (|id: &str| self.by_id.get(id).copied(), self.last());
        // The first version had no ids. A parent is also missing if its row was damaged.
        let is_root = row.parent_id.is_empty() && !row.id.is_empty();
        let parent = if is_root { None } else { find(&row.parent_id).or(last) };
        let kind = match (&*row.r#type, &*row.message.role) {
            ("compaction", _) => Kind::Compaction(find(&row.first_kept_entry_id)),
            ("context_edit", _) => Kind::Edit(find(&row.target_id)),
            (_, "user") => Kind::Prompt(row.id.to_string()),
            _ => Kind::Other,
        };
        if parent != last {
            self.left = self.left.or(last);
        }
        self.by_id.extend(row.id.present().map(|id| (id, self.nodes.len())));
        self.nodes.push(Node { parent, kind, skills: Vec::new() });
    }

    /// Notes that the last row holds this skill.
    pub fn load(&mut self, skill: &str) {
        if let Some(node) = self.nodes.last_mut() {
            node.skills.push(skill.into());
        }
    }

    fn last(&self) -> Option<usize> {
        self.nodes.len().checked_sub(1)
    }

    fn before_last(&self) -> Option<usize> {
        self.nodes.last()?.parent
    }

    /// The rows from `end` back to the root.
    fn branch(&self, end: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(end, |&at| self.nodes[at].parent)
    }

    /// The skills in the context now, the latest last.
    pub fn held(&self) -> Vec<String> {
        self.held_at(self.last())
    }

    /// The skills that were in the context before the last row.
    pub fn held_before(&self) -> Vec<String> {
        self.held_at(self.before_last())
    }

    fn held_at(&self, end: Option<usize>) -> Vec<String> {
        let (mut first_kept, mut edited, mut held) = (None, HashSet::default(), Vec::new());
        for at in self.branch(end) {
            if first_kept.is_some_and(|first| at < first) {
                break;
            }
            match self.nodes[at].kind {
                Kind::Compaction(first) => _ = first_kept.get_or_insert(first.unwrap_or(at)),
                Kind::Edit(target) => edited.extend(target),
                Kind::Prompt(_) | Kind::Other => {}
            }
            for skill in self.nodes[at].skills.iter().rev().filter(|_| !edited.contains(&at)) {
                if !held.contains(skill) {
                    held.push(skill.clone());
                }
            }
        }
        held.reverse();
        held
    }

    /// If the user has moved to another branch: the prompts that left the context, oldest first.
    /// `None` also if the move changed neither the prompts nor the skills.
    pub fn take_rewind(&mut self) -> Option<Vec<String>> {
        let left = Some(self.left.take()?);
        let stays: HashSet<usize> = self.branch(self.before_last()).collect();
        let gone: Vec<usize> = self.branch(left).take_while(|at| !stays.contains(at)).collect();
        let prompts = gone.into_iter().rev().filter_map(|at| match &self.nodes[at].kind {
            Kind::Prompt(id) if self.undone.insert(at) => Some(id.clone()),
            _ => None,
        });
        let prompts: Vec<String> = prompts.collect();
        (!prompts.is_empty() || self.held_at(left) != self.held_before()).then_some(prompts)
    }
}
