//! One function's annotation, with what drawing it needs.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use tachy_analysis::annotate::{Annotation, Annotator, Function, Options};
use tachy_analysis::profile::{Callers, Cell, EventTotals, FrameKey, Key, Profile, Query};
use tachy_analysis::shape::Shape;
use tachy_analysis::{Filter, Summary};
use tachy_render::annotate::{Arrows, function_name};

use crate::table::listing::place_of;

/// Fewer than in text, since a terminal is narrow and the selected jump always has an arrow.
const LANES: usize = 4;

/// The query for instructions' samples. Any function may be gone into, so only the filters on threads and times stay.
pub(crate) fn query(table: &Profile) -> Query {
    let base = table.query();
    Query {
        keys: vec![Key::Address, Key::Comm, Key::Thread],
        filter: Filter { dsos: Vec::new(), symbols: Vec::new(), symbol_part: None, ..base.filter.clone() },
        shape: Shape { focus: base.shape.focus.clone(), ..Shape::default() },
        children: false,
        // An inlined function is found by its frames.
        trees: base.inline.then_some(FrameKey::Function),
        branches: false,
        branch_history: false,
        // Samples stay at their own instructions.
        callers: Callers { absorbing: None, ..base.callers.clone() },
        ..base.clone()
    }
}

/// What to annotate.
#[derive(Clone, PartialEq)]
pub(crate) struct Target {
    pub code: Cell,
    /// How many places from that function, among all from the hottest down.
    pub step: isize,
    pub event: Option<usize>,
    pub without_source: bool,
}

pub(crate) struct Sheet {
    pub profile: Arc<Profile>,
    pub annotation: Annotation,
    /// Those of the table, and the one among them that says what is hot.
    pub events: Vec<EventTotals>,
    pub totals: EventTotals,
    pub arrows: Arrows,
    /// The lines that have samples, the hottest first.
    pub hottest: Vec<usize>,
    /// How many jumps go to a line.
    pub jumps_to: HashMap<usize, usize>,
}

impl Sheet {
    /// The error is for the user.
    pub fn new(profile: &Arc<Profile>, summary: &Summary, options: &Options, target: &Target) -> Result<Self, String> {
        let (table, member) = place_of(profile, target.event);
        let events = profile.tables().get(table).ok_or("There are no samples.")?.events.clone();
        let (totals, name) = (events[member], function_name(&target.code));
        let mut function = Function::find(profile, &target.code)
            .ok_or_else(|| format!("{name} has no samples of its own, and its code cannot be found."))?;
        if target.step != 0 {
            let mut all = Function::all(profile);
            all.retain(|it| !it.total.get(totals.event).is_empty());
            all.sort_by_key(|it| Reverse(it.total.get(totals.event)));
            let place = all.iter().position(|it| it.cell == function.cell).unwrap_or(all.len());
            let next = place.saturating_add_signed(target.step).min(all.len().saturating_sub(1));
            function = all.into_iter().nth(next).unwrap_or(function);
        }
        let options = Options { without_source: target.without_source, ..options.clone() };
        let (annotation, mut jumps_to) =
            (Annotator::new(summary, options).annotate(profile, &function), HashMap::new());
        annotation
            .instructions()
            .filter_map(|(_, it)| it.jump)
            .for_each(|line| *jumps_to.entry(line).or_default() += 1);
        let (arrows, hottest) = (Arrows::new(&annotation, LANES), annotation.hottest(totals.event));
        Ok(Self { profile: profile.clone(), annotation, events, totals, arrows, hottest, jumps_to })
    }

    /// The offset of the first instruction at a line or after it, and how many lines after it that is.
    pub fn anchor(&self, line: usize) -> Option<(u64, usize)> {
        let mut following = self.annotation.lines.iter().skip(line).enumerate();
        following.find_map(|(distance, line)| Some((line.instruction()?.offset, distance)))
    }

    /// The line that has the same anchor here.
    pub fn line_at(&self, (offset, distance): (u64, usize)) -> Option<usize> {
        let (line, _) = self.annotation.instructions().find(|(_, instruction)| instruction.offset >= offset)?;
        let above = self.annotation.lines[..line].iter().rev().take(distance);
        Some(line - above.take_while(|line| line.instruction().is_none()).count())
    }
}
