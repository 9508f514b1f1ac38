//! Lines from jumps to their targets, in a margin.

use std::collections::BTreeMap;

use tachy_analysis::annotate::Annotation;

const UP: u8 = 1;
const DOWN: u8 = 2;
const LEFT: u8 = 4;
const RIGHT: u8 = 8;
/// By the sides that a cell's line leaves through.
const SHAPES: [char; 16] = [' ', '│', '│', '│', '─', '┘', '┐', '┤', '─', '└', '┌', '├', '─', '┴', '┬', '┼'];

/// The margin of an annotation. Jumps to one target share an arrow, and short arrows are nearest the code.
#[derive(Clone, Debug, Default)]
pub struct Arrows {
    /// For each lane from the innermost, and each line, the sides of the cell.
    lanes: Vec<Vec<u8>>,
    /// The targets of the arrows that are drawn, in order.
    heads: Vec<usize>,
}

impl Arrows {
    /// How many arrows usually run side by side.
    pub const USUAL_LANES: usize = 8;

    /// All of a function's jumps, as far as they fit in `max_lanes`. The longest are left out.
    pub fn new(annotation: &Annotation, max_lanes: usize) -> Self {
        let jumps = annotation.instructions().filter_map(|(from, instruction)| Some((from, instruction.jump?)));
        Self::of_jumps(jumps, annotation.lines.len(), max_lanes)
    }

    /// These jumps, each from one line to another, among so many `lines`.
    pub(crate) fn of_jumps(jumps: impl IntoIterator<Item = (usize, usize)>, lines: usize, max_lanes: usize) -> Self {
        let mut by_target = BTreeMap::<usize, Vec<usize>>::new();
        for (from, to) in jumps.into_iter().filter(|(from, to)| from.max(to) < &lines) {
            by_target.entry(to).or_default().push(from);
        }
        let span = |(to, from): (usize, Vec<usize>)| {
            let (top, bottom) = from.iter().fold((to, to), |(top, bottom), &at| (top.min(at), bottom.max(at)));
            (top, bottom, to, from)
        };
        let mut spans: Vec<_> = by_target.into_iter().map(span).collect();
        spans.sort_by_key(|(top, bottom, ..)| bottom - top);

        let (mut arrows, mut taken) = (Self::default(), Vec::<BTreeMap<usize, usize>>::new());
        for (top, bottom, to, from) in spans {
            let is_free = |lane: &BTreeMap<_, _>| lane.range(..=bottom).next_back().is_none_or(|(_, end)| *end < top);
            let lane = taken.iter().position(is_free).unwrap_or(taken.len());
            if lane >= max_lanes {
                continue;
            } else if lane == taken.len() {
                taken.push(BTreeMap::new());
                arrows.lanes.push(vec![0; lines]);
            }
            taken[lane].insert(top, bottom);
            let cells = &mut arrows.lanes[lane];
            cells[top..bottom].iter_mut().for_each(|cell| *cell |= DOWN);
            cells[top + 1..=bottom].iter_mut().for_each(|cell| *cell |= UP);
            from.into_iter().chain([to]).for_each(|end| cells[end] |= RIGHT);
            arrows.heads.push(to);
        }
        arrows.heads.sort_unstable();
        arrows
    }

    /// The columns that each line's part takes; none if there is no arrow.
    pub fn width(&self) -> usize {
        if self.lanes.is_empty() { 0 } else { self.lanes.len() + 1 }
    }

    /// A line's part, of [`width`](Self::width) characters.
    pub fn at(&self, line: usize) -> String {
        let (mut text, mut is_crossed) = (String::new(), false);
        for sides in self.lanes.iter().rev().map(|lane| lane.get(line).copied().unwrap_or(0)) {
            text.push(SHAPES[usize::from(if is_crossed { sides | LEFT | RIGHT } else { sides })]);
            is_crossed |= sides & RIGHT != 0;
        }
        text.extend((!self.lanes.is_empty()).then(|| match is_crossed {
            true if self.heads.binary_search(&line).is_ok() => '>',
            true => '─',
            false => ' ',
        }));
        text
    }
}
