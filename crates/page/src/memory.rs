//! The memory views of a page: the JSON of `mem report` and of `c2c report`, with the words that go with it.

use serde_json::Value;
use tachy_analysis::Summary;
use tachy_analysis::memory::Overview;
use tachy_analysis::profile::{Key, Profile, Query};
use tachy_analysis::sharing::{Count, Sharing};
use tachy_format::Operation;
use tachy_render::memory::{ESTIMATE, Limits, level_words, overview_json};
use tachy_render::sharing::{Layout, sharing_json};

const ROWS: usize = 50;
const LAYOUTS: usize = 5;
const CACHE_LINES: usize = 50;
const ACCESSES_OF_A_LINE: usize = 50;

/// A recording's accesses to memory.
pub struct Memory<'a> {
    /// The answer to [`queries::accesses`](crate::queries::accesses).
    pub profile: &'a Profile,
    /// What that pass saw.
    pub summary: &'a Summary,
    /// The kinds of access that count in the overview; with none, all do.
    pub kinds: Operation,
}

/// The view's own members, without those that the page has elsewhere.
fn parsed(json: &str) -> Value {
    let mut view: Value = serde_json::from_str(json).expect("it was just written");
    for member in ["recording", "trust"] {
        view[member].take();
    }
    view["disclaimer"] = ESTIMATE.into();
    view
}

impl Memory<'_> {
    /// Null if no sample is of an access.
    pub(crate) fn overview(&self) -> Value {
        let keys = vec![Key::SourceLine, Key::Symbol];
        let profile = self.profile.refine(Query { keys, trees: None, ..self.profile.query().clone() });
        let mut overviews = Vec::new();
        for overview in Overview::all(&profile, self.kinds, ROWS) {
            let layouts = overview.layouts(&profile).take(LAYOUTS).collect();
            overviews.push((overview, layouts));
        }
        if overviews.is_empty() {
            return Value::Null;
        }
        let limits = Limits { rows: ROWS, percent: 0.0, width: 0 };
        let mut view = parsed(&overview_json(&profile, self.summary, &[], &overviews, limits));
        let levels = overviews.iter().flat_map(|(overview, _)| &overview.levels);
        view["level_names"] = levels.map(|level| level_words(level.level)).collect();
        view
    }

    /// Null if no sample is a load or a store.
    pub(crate) fn sharing(&self) -> Value {
        let layout = Layout { full_names: true, ..Layout::usual(self.profile.events().header(), 0) };
        let mut sharing = Sharing::new(self.profile, layout.question);
        if sharing.counts.sum(&[Count::Loads, Count::Stores]) == 0 {
            return Value::Null;
        }
        sharing.left_out += sharing.lines.len().saturating_sub(CACHE_LINES);
        sharing.lines.truncate(CACHE_LINES);
        let mut view = parsed(&sharing_json(self.profile, self.summary, &[], &sharing, &layout));
        for (index, line) in sharing.lines.iter().enumerate() {
            keep_costliest_accesses(&mut view["lines"][index], line.uses.iter().map(|it| it.is_stray()));
        }
        view
    }
}

/// Strays are the one-off accesses, such as those that set the data up, which the verdict does not rest on.
fn keep_costliest_accesses(line: &mut Value, are_stray: impl Iterator<Item = bool>) {
    let Some(accesses) = line["accesses"].as_array_mut() else { return };
    accesses.iter_mut().zip(are_stray).for_each(|(access, is_stray)| access["stray"] = is_stray.into());
    accesses.sort_by_key(|access| std::cmp::Reverse(["cost", "writes", "reads"].map(|key| access[key].as_u64())));
    let left_out = accesses.len().saturating_sub(ACCESSES_OF_A_LINE);
    accesses.truncate(ACCESSES_OF_A_LINE);
    for stacks in accesses.iter_mut().filter_map(|access| access["stacks"].as_array_mut()) {
        stacks.truncate(1);
    }
    line["accesses_left_out"] = left_out.into();
}
