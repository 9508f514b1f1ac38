//! Where the samples were: one [`Query`] in, tables and call trees out.
//!
//! Each worker enters its samples' stacks in a prefix tree of functions. Everything after that costs by the distinct
//! stack, not by the sample.

mod access_list;
mod accesses;
mod assemble;
mod callers;
mod cell;
mod cells;
mod collect;
mod column;
mod context;
mod data_keys;
mod entries;
mod fading;
mod files;
mod flat_map;
mod forest;
mod gathered;
pub(crate) mod instructions;
mod labels;
mod late_lines;
mod live;
mod merge;
mod order;
mod paths;
mod query;
mod ranked;
mod reshape;
mod roots;
mod rows;
mod samples;
mod site_cache;
mod sites;
mod stack_tree;
mod stacks;
mod table;
mod tree;
mod unnamed;
mod weight;

use std::sync::{Arc, Mutex};

pub(crate) use access_list::Touch;
pub use access_list::{Counted, Detail};
pub use callers::Callers;
pub use cell::Cell;
use collect::Collector;
use column::Columns;
pub use data_keys::DataKey;
use entries::Entries;
pub use files::CodeFile;
use gathered::{Gathered, Placed, Shares};
pub use labels::{TraceField, socket_of};
pub use live::Live;
pub use merge::Merger;
pub use order::SortBy;
pub use paths::CallPath;
pub use query::{FrameKey, Grouping, Key, Query};
pub use samples::{NamedFrame, NamedSample, SampleReader, SampleTables};
use sites::Sites;
pub use stack_tree::{Moment, StackFrame, StackNode, StackSamples, StackTree};
pub use table::{EventTotals, Measure, MeasureKind, Row, Table, UsedCells};
use tachy_format::{Attr, RecordKind, SampleType};
use tachy_trust::Trust;
pub use tree::{CallTree, Direction, Threshold, TreeNode};
pub use weight::Weight;

use crate::memory::DataTable;
use crate::pipeline::lock;
use crate::threads::side_by_side;
use crate::{Delivery, Events, RunError, Session, Shortfall, Summary};

/// The answer to a [`Query`].
pub struct Profile {
    query: Query,
    gathered: Arc<Gathered>,
    /// These two are those that were gathered, unless the query's shape changes them.
    sites: Arc<Sites>,
    placed: Arc<Placed>,
    columns: Columns,
    entries: Vec<Entries>,
    tables: Vec<Table>,
    /// The rows are no longer in the order of their classes.
    is_sorted: bool,
}

/// One pass over a recording.
fn read(session: Session, query: &Query, data: &Mutex<DataTable>) -> Result<(Shares, Summary), RunError> {
    let (events, symbols) = (session.events().clone(), session.symbols().clone());
    let delivery = Delivery { switches: query.filter.switches, ..Delivery::default() };
    let (collectors, summary) = session.run(delivery, || Collector::new(query, &events, &symbols, data))?;
    let samples = summary.tally.count(RecordKind::SAMPLE) as usize;
    let collected = side_by_side(collectors, samples, Collector::finish);
    symbols.release_pages();
    Ok((Shares::join(collected), summary))
}

impl Profile {
    /// Reads the whole recording. Rows are in the order of their cells until [`sort`](Self::sort) is called.
    pub fn build(session: Session, query: Query) -> Result<(Self, Summary), RunError> {
        let (events, symbols, data) = (session.events().clone(), session.symbols().clone(), Mutex::default());
        let (shares, summary) = read(session, &query, &data)?;
        let data = std::mem::take(&mut *lock(&data));
        Ok((assemble::profile(query, events, shares, symbols, data), summary))
    }

    /// Answers another question about the same samples, without reading them again.
    ///
    /// It may drop or reorder keys, ask less finely about code, and change `children`, `grouping`, `shape`, `only`, and
    /// the filter's files and functions. What the first query did not keep is unknown to it.
    pub fn refine(&self, query: Query) -> Self {
        assemble::refined(query, self.gathered.clone())
    }

    /// The question.
    pub fn query(&self) -> &Query {
        &self.query
    }

    /// The recording's events.
    pub fn events(&self) -> &Events {
        &self.gathered.events
    }

    /// One table for each event or group that has samples.
    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// Whether an event of a query about memory measured no latency, so that each of its samples weighs one.
    pub fn is_unweighed(&self, event: usize) -> bool {
        self.gathered.unweighed.contains(&event)
    }

    /// How far these tables can be trusted.
    pub fn trust(&self, summary: &Summary) -> Trust {
        let names = self.gathered.quality.names.clone().filter(|_| self.query.needs_symbols());
        Trust { stacks: self.gathered.quality.whole.clone(), names, ..summary.trust() }
    }

    /// What these tables lack, beyond the [`Summary`]'s lost records and missing files.
    pub fn shortfalls(&self, summary: &Summary) -> Vec<Shortfall> {
        let mut all = self.gathered.quality.names.as_ref().map(unnamed::shortfalls).unwrap_or_default();
        all.extend(self.gathered.of_each.clone().unwrap_or_else(|| self.query.shortfalls(summary)));
        let attrs = || self.events().header().events().iter().map(|event| &event.attr);
        let has = |field| attrs().any(|attr| attr.sample_type.contains(field));
        for (key, is_recorded, what, flag) in [
            (Key::Cpu, has(SampleType::CPU), "CPU", "--sample-cpu"),
            (Key::Socket, has(SampleType::CPU), "CPU", "--sample-cpu"),
            (Key::Cgroup, has(SampleType::CGROUP), "cgroups", "--all-cgroups"),
            (Key::CgroupNamespace, summary.tally.count(RecordKind::NAMESPACES) > 0, "namespaces", "--namespaces"),
            (Key::Transaction, has(SampleType::TRANSACTION), "flags of transactions", "--transaction"),
            (Key::Time, has(SampleType::TIME), "time", "-T"),
            (Key::Trace, attrs().any(|attr| attr.kind == Attr::TRACEPOINT), "tracepoint text", "-e and a tracepoint"),
        ] {
            all.extend((self.query.has(key) && !is_recorded).then_some(Shortfall::NotRecorded(what, flag)));
        }
        let shape = &self.query.shape;
        if (shape.fold_recursion || !shape.focus.is_empty() || !shape.collapse.is_empty())
            && !has(SampleType::CALLCHAIN)
        {
            all.push(Shortfall::NotRecorded("call stacks to fold, focus or collapse", "-g or --call-graph dwarf"));
        }
        for key in self.query.data_keys().chain(self.query.averages.then_some(DataKey::Weight(0))) {
            let (field, what, flag) = key.needs();
            let shortfall = Shortfall::NotRecorded(what, flag);
            if !attrs().any(|attr| attr.sample_type.intersects(field)) && !all.contains(&shortfall) {
                all.push(shortfall);
            }
        }
        if self.tables.iter().all(|table| table.rows.is_empty()) {
            let has_samples = summary.tally.events.iter().any(|event| event.samples > 0);
            if has_samples && (!self.query.allows_all() || self.query.hide_unresolved) {
                all.push(Shortfall::NoMatch);
            } else if has_samples && self.query.memory.is_some() {
                all.push(Shortfall::NotRecorded("memory accesses of that kind", "`tachy mem record`"));
            } else if !summary.is_incomplete() {
                all.push(Shortfall::NoSamples);
            }
        }
        all
    }
}
