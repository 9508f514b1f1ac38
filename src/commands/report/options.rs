//! What the flags of `report` have said, and which of them go together.

use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::Result;
use regex_lite::Regex;
use tachy_analysis::Session;
use tachy_analysis::profile::{Direction, Grouping};
use tachy_analysis::shape::Shape;
use tachy_format::Operation;
use tachy_render::report::Field;

use super::call_graph::CallGraph;
use super::defaults::Defaults;
use super::keys::KeyList;
use super::values::Colour;
use crate::flags::UsageError;
use crate::input::{FilterOptions, Itrace, ListingOptions};

/// What is shown.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum View {
    #[default]
    Profile,
    Header,
    Stats,
    Dump,
    Tasks,
    Blocks,
}

#[derive(Default)]
pub(crate) struct Options {
    pub view: View,
    has_two_views: bool,
    pub json: bool,
    pub html: Option<PathBuf>,
    /// `--tui` or `--stdio`.
    pub interactive: Option<bool>,
    pub header: bool,
    pub full_header: bool,
    pub quiet: bool,
    pub verbose: bool,
    pub sort: Option<KeyList>,
    pub fields: Option<KeyList>,
    pub children: Option<bool>,
    pub call_graph: Option<CallGraph>,
    pub inverted: bool,
    pub branches: Option<bool>,
    /// The kinds of access that count; with none, all do.
    pub memory: Option<Operation>,
    pub inline: Option<bool>,
    pub max_stack: Option<usize>,
    pub parent: Option<Regex>,
    pub needs_parent: bool,
    /// `--ignore-callees`.
    pub absorbing: Option<Regex>,
    pub borrows_trees: bool,
    pub branch_history: bool,
    pub hierarchy: bool,
    pub grouping: Option<Grouping>,
    pub ordering_member: usize,
    pub skips_empty: Option<bool>,
    pub widths: Vec<usize>,
    pub colour: Colour,
    pub thread_counts: bool,
    pub raw_counts: bool,
    pub mappings: bool,
    pub in_file_order: bool,
    pub socket: Option<u32>,
    pub samples: bool,
    pub period: bool,
    pub modes: bool,
    pub separator: Option<String>,
    pub percent_limit: Option<f64>,
    pub relative: Option<bool>,
    pub hide_unresolved: bool,
    pub nanoseconds: bool,
    pub time_quantum: Option<NonZeroU64>,
    pub raw_trace: bool,
    pub full_source_paths: bool,
    pub dsos: Vec<String>,
    pub symbol_part: Option<String>,
    pub shape: Shape,
    pub itrace: Itrace,
    pub listing: ListingOptions,
    pub defaults: Defaults,
}

impl Options {
    pub(super) fn show(&mut self, view: View) {
        self.has_two_views |= ![View::Profile, view].contains(&self.view);
        self.view = view;
    }

    /// Whether a flag was given that means nothing outside `report`'s own views.
    pub fn shapes_table(&self) -> bool {
        let lists = self.sort.is_some() || self.fields.is_some();
        let stacks =
            self.children.is_some() || self.call_graph.is_some() || self.inline.is_some() || self.max_stack.is_some();
        let columns = self.period || self.modes || self.separator.is_some() || self.grouping.is_some();
        let others = self.inverted
            || self.branches.is_some()
            || self.memory.is_some()
            || self.relative == Some(true)
            || self.header;
        let cells = self.raw_trace || self.time_quantum.is_some() || self.nanoseconds;
        let callers =
            self.absorbing.is_some() || self.asks_for_parent() || self.asks_for_history() || self.borrows_trees;
        let layout = self.hierarchy || self.thread_counts || !self.widths.is_empty() || self.ordering_member > 0;
        callers
            || layout
            || self.skips_empty == Some(false)
            || lists
            || stacks
            || columns
            || cells
            || others
            || self.itrace.is_given()
            || self.view != View::Profile
    }

    /// Whether to browse rather than print. Flags that only make sense of text choose text.
    pub fn is_interactive(&self) -> bool {
        let has_stacks = self.call_graph.is_some_and(|graph| graph.is_of_stacks());
        let prints = self.json || self.is_only_for_text() || has_stacks || self.defaults.prints;
        self.interactive.unwrap_or_else(|| !prints && crate::terminal::is_interactive())
    }

    fn is_only_for_text(&self) -> bool {
        let of_table = self.separator.is_some() || self.thread_counts || self.borrows_trees;
        self.header || of_table || self.view != View::Profile
    }

    /// What a browser starts with.
    pub fn browser_settings(&self) -> tachy_tui::Settings {
        let hides_headings = self.defaults.hides_headings;
        tachy_tui::Settings { annotation: self.listing.settings(), hides_headings, ..Default::default() }
    }

    pub fn is_relative(&self) -> bool {
        self.relative.unwrap_or(self.defaults.relative)
    }

    pub fn keeps_empty(&self) -> bool {
        self.skips_empty.map_or(self.defaults.keeps_empty, |skips| !skips)
    }

    pub fn asks_for_parent(&self) -> bool {
        self.parent.is_some() || self.needs_parent
    }

    pub fn asks_for_history(&self) -> bool {
        self.branch_history || self.call_graph.is_some_and(|graph| graph.has_branches)
    }

    /// Chooses the events that hardware trace gives: each access once for a report of memory, and otherwise as perf does.
    pub fn prepare(&self, session: Session) -> Result<Session> {
        self.itrace.prepare(session, self.is_about_memory())
    }

    /// The keys and columns that were asked for.
    pub fn asked(&self) -> impl Iterator<Item = &Field> {
        [&self.sort, &self.fields].into_iter().flatten().flat_map(KeyList::known)
    }

    /// Whether it is accesses to memory that are counted.
    pub fn is_about_memory(&self) -> bool {
        self.memory.is_some() || self.asked().any(Field::needs_memory)
    }

    /// Asks for the table of `perf mem report`, with these keys added.
    pub fn use_for_memory(&mut self, kinds: Operation, keys: &[&str], separator: Option<String>) -> Result<()> {
        (self.memory, self.samples) = (Some(kinds), true);
        self.separator = separator.or(self.separator.take());
        let usual = match keys {
            ["type", ..] => Some("mem,snoop,tlb"),
            // Stores have no latency.
            _ if kinds == Operation::STORE => Some("mem,symbol,dso,symbol_daddr,dso_daddr,tlb,locked"),
            [] => None,
            _ => Some("local_weight,mem,symbol,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked"),
        };
        if let (None, Some(usual)) = (&self.sort, usual) {
            self.sort = Some(KeyList::parse(usual)?);
        }
        if let Some(sort) = &mut self.sort {
            keys.iter().flat_map(|key| Field::named(key)).for_each(|key| sort.push(key));
        }
        Ok(())
    }

    /// Refuses flags that the chosen view would have to ignore.
    pub fn check(&self, filter: &FilterOptions) -> Result<(), UsageError> {
        let refuse = |message: &str| Err(UsageError(message.into()));
        let (graph, is_drawn) =
            (self.call_graph.unwrap_or_default(), self.html.is_some() || self.interactive == Some(true));
        match self.view {
            _ if self.has_two_views => refuse(
                "give only one of --header-only, --stats, --tasks, --total-cycles and -D; --header goes with any",
            ),
            _ if self.html.is_some() && self.interactive.is_some() => {
                refuse("give only one of --html, --tui and --stdio")
            }
            _ if is_drawn && (self.json || self.is_only_for_text()) => refuse(
                "--json, --header, --stats, --tasks, --total-cycles, --show-ref-call-graph, -D, -T and -t are for text; leave them out, or leave out --html and --tui",
            ),
            _ if self.interactive == Some(true) && graph.is_of_stacks() => {
                refuse("flat and folded stacks are for text; leave out that word or --tui")
            }
            View::Dump if self.json => refuse("-D has no JSON form; leave out --json"),
            _ if self.json
                && (matches!(self.view, View::Tasks | View::Blocks)
                    || self.hierarchy
                    || self.thread_counts
                    || self.borrows_trees) =>
            {
                refuse("--tasks, --total-cycles, --show-ref-call-graph, -H and -T have no JSON form; leave out --json")
            }
            View::Header | View::Stats | View::Dump | View::Tasks if !filter.allows_all() => refuse(
                "--header-only, --stats, --tasks and -D cover the whole recording; leave out the filters, or use `tachy script`",
            ),
            _ if self.view != View::Profile && self.shape != Shape::default() => {
                refuse("only a profile has stacks; leave out the flags that change those")
            }
            View::Blocks
                if self.sort.is_some() || self.fields.is_some() || self.separator.is_some() || self.hierarchy =>
            {
                refuse("--total-cycles has its own columns; leave out --sort, --fields, -H and -t")
            }
            _ if self.hierarchy && self.fields.is_some() => {
                refuse("-H nests the keys of --sort; leave out it or --fields")
            }
            _ if self.inverted && graph.direction == Some(Direction::Up) => {
                refuse("-G means `caller` order; leave out it or `callee`")
            }
            _ if self.json && graph.is_of_stacks() => {
                refuse("JSON has trees, not flat or folded stacks; leave out --json or that word")
            }
            _ if self.json && self.separator.is_some() => {
                refuse("-t separates columns of text; leave out -t or --json")
            }
            _ => Ok(()),
        }
    }
}
