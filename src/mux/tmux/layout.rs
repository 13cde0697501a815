//! Gives the other panes of a window their widths back when the side pane closes.
//!
//! tmux takes the side pane's columns from all panes, but returns them to the nearest one only. So
//! the vertical borders are moved afterwards, by rewriting the window's layout string.
//!
//! In that string, each cell is `WIDTHxHEIGHT,LEFT,TOP`, followed by a pane's number or by the
//! cells inside it: `b25f,80x24,0,0{40x24,0,0,1,39x24,41,0,2}`. The first field is a checksum.

use std::collections::BTreeSet;

#[derive(Clone, Debug, PartialEq)]
pub struct Layout(Vec<Cell>);

#[derive(Clone, Debug, PartialEq)]
struct Cell {
    width: u32,
    height: u32,
    left: u32,
    /// All the text from the cell's top to the next cell, such as `0,1,` or `0{`.
    rest: String,
}

impl Cell {
    /// Where a cell to the right of this one would start, after the border.
    fn end(&self) -> u32 {
        self.left + self.width + 1
    }

    fn pane(&self) -> Option<&str> {
        self.rest.split([',', '}', ']']).nth(1).filter(|number| !number.is_empty())
    }
}

impl Layout {
    pub fn parse(text: &str) -> Option<Self> {
        // `x` occurs once in each cell, right after its width.
        let mut pieces = text.split_once(',')?.1.split('x');
        let mut width = pieces.next()?;
        let mut cells = Vec::new();
        while let Some(piece) = pieces.next() {
            let is_last = pieces.clone().next().is_none();
            let next_width = if is_last { piece.len() } else { piece.rfind([',', '{', '['])? + 1 };
            let (height, rest) = piece[..next_width].split_once(',')?;
            let (left, rest) = rest.split_once(',')?;
            let number = |text: &str| text.parse::<u16>().ok().map(u32::from);
            cells.push(Cell {
                width: number(width)?,
                height: number(height)?,
                left: number(left)?,
                rest: rest.into(),
            });
            width = &piece[next_width..];
        }
        (!cells.is_empty()).then_some(Layout(cells))
    }

    /// The numbers of the panes, in the order in which tmux fills a layout that it is given.
    pub fn panes(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(Cell::pane)
    }

    /// The columns at which cells start, and the one after the window's end.
    fn edges(&self) -> Vec<u32> {
        let edges = self.0.iter().flat_map(|cell| [cell.left, cell.end()]);
        edges.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The layout string to apply after the side pane `side` has closed, and left `self`.
    ///
    /// `last` is the layout that it was last in. `opening` is the layouts before and after it
    /// opened. If no vertical border has moved since then, each goes back to where it was.
    /// Otherwise the panes grow in proportion.
    pub fn restored(
        &self,
        side: &str,
        last: &Layout,
        opening: Option<(Layout, Layout)>,
    ) -> Option<String> {
        let (window, edges) = (&self.0[0], self.edges());
        let side = last.0.iter().find(|cell| cell.pane() == Some(side))?;
        let at_an_edge = side.left == 0 || side.end() == window.end();
        if !at_an_edge || side.height != window.height || last.0[0].width != window.width {
            return None;
        }
        let original = opening.filter(|(_, opened)| opened.edges() == last.edges());
        let original =
            original.map(|(before, _)| before.edges()).filter(|it| it.len() == edges.len());
        let (taken, whole) = (side.width + 1, window.end());
        let shift = if side.left == 0 { taken } else { 0 };
        let moved = |edge: u32| match &original {
            Some(original) => original.get(edges.binary_search(&edge).ok()?).copied(),
            None if edge == 0 || edge == whole => Some(edge),
            None => (edge.checked_sub(shift)? * whole).checked_div(whole.checked_sub(taken)?),
        };
        let cell = |cell: &Cell| {
            let (left, end) = (moved(cell.left)?, moved(cell.end())?);
            let width = end.checked_sub(left + 1).filter(|&width| width > 0)?;
            Some(format!("{width}x{},{left},{}", cell.height, cell.rest))
        };
        let cells: String = self.0.iter().map(cell).collect::<Option<_>>()?;
        let checksum =
            cells.bytes().fold(0u16, |sum, byte| sum.rotate_right(1).wrapping_add(byte.into()));
        Some(format!("{checksum:04x},{cells}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const OPEN: &str =
        "0000,200x50,0,0{79x50,0,0,0,79x50,80,0[79x25,80,0,1,79x24,80,26,12],40x50,160,0,3}";
    const CLOSED: &str = "0000,200x50,0,0{79x50,0,0,0,120x50,80,0[120x25,80,0,1,120x24,80,26,12]}";

    #[test]
    fn with_nothing_remembered_the_panes_grow_in_proportion() {
        let [open, closed] = [OPEN, CLOSED].map(|text| Layout::parse(text).unwrap());
        assert_eq!(closed.panes().collect::<Vec<_>>(), ["0", "1", "12"]);
        assert_eq!(
            closed.restored("3", &open, None).unwrap()[5..],
            *"200x50,0,0{99x50,0,0,0,100x50,100,0[100x25,100,0,1,100x24,100,26,12]}"
        );
        // A pane in the middle, or of half the height, gave its columns to no one.
        assert_eq!(closed.restored("12", &open, None), None);
    }

    proptest! {
        #![proptest_config(crate::timeline::tests::seeded())]
        #[test]
        fn a_damaged_layout_never_panics(at in 0..OPEN.len(), damage in "[x,{}\\[\\]0-9é]{0,6}") {
            let damaged = Layout::parse(&format!("{}{damage}{}", &OPEN[..at], &OPEN[at..]));
            let restored = damaged.and_then(|it| it.restored("3", &it, Some((it.clone(), it.clone()))));
            prop_assert!(restored.is_none_or(|text| Layout::parse(&text).is_some()));
        }
    }
}
