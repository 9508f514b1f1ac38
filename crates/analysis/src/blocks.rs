//! The cycles that the code between two taken branches took, by what branch stacks measured.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use tachy_tasks::{Dso, DsoId, Place, Thread};

use crate::{Batch, Delivery, Filter, Resolver, RunError, Session, Summary, Worker};

/// One end of a [`Block`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct End {
    /// The offset in its file.
    pub offset: u64,
    /// Its function, and how far into that it is.
    pub function: Option<(String, u64)>,
    /// Its source file and line.
    pub line: Option<(String, u32)>,
}

/// The code that leads up to one branch.
#[derive(Clone, Debug)]
pub struct Block {
    /// The file that has it.
    pub dso: Option<Arc<Dso>>,
    /// The earliest place from which it was seen to run to its branch.
    pub start: Option<End>,
    /// The branch.
    pub end: End,
    /// The sum of its cycles.
    pub cycles: u64,
    /// How often it was measured.
    pub runs: u64,
}

/// One event's blocks.
#[derive(Clone, Debug)]
pub struct Blocks {
    /// The event's index in the recording.
    pub event: usize,
    /// The costliest first.
    pub all: Vec<Block>,
}

/// An event, and the file and offset of a branch.
type BlockKey = (usize, Option<DsoId>, u64);

struct Adder<'a> {
    filter: &'a Filter,
    resolver: Resolver,
    blocks: BTreeMap<BlockKey, Block>,
}

impl Worker for Adder<'_> {
    fn process(&mut self, batch: &Batch) {
        self.resolver.follow(batch.header());
        for item in batch.items() {
            let is_wanted = |sample: &_| self.filter.allows_sample(sample, item.thread, &mut self.resolver);
            let Some(sample) = item.sample().filter(is_wanted) else { continue };
            let mut entered = None;
            for branch in sample.branches.iter().rev() {
                let (start, cycles) = (entered.replace(branch.to), branch.flags.cycles());
                if cycles != 0 {
                    self.add(item.event, item.thread, (start, branch.from), cycles.into());
                }
            }
        }
    }
}

impl Adder<'_> {
    fn add(&mut self, event: usize, thread: &Thread, (start, end): (Option<u64>, u64), cycles: u64) {
        let (resolver, end) = (&mut self.resolver, thread.locate_any(end));
        let block = self.blocks.entry((event, end.dso().map(|dso| dso.id), end.offset())).or_insert_with(|| Block {
            dso: end.dso().cloned(),
            start: None,
            end: describe(thread, &end, resolver),
            cycles: 0,
            runs: 0,
        });
        (block.cycles, block.runs) = (block.cycles + cycles, block.runs + 1);

        // Where branches were filtered out or lost, the last target is not where this code was entered.
        let Some(length) = start.and_then(|start| end.address.checked_sub(start)) else { return };
        let start = thread.locate_any(end.address - length);
        let is_inside = block.end.function.as_ref().is_none_or(|(_, inside)| length <= *inside)
            && start.dso().map(|dso| dso.id) == end.dso().map(|dso| dso.id);
        if is_inside && block.start.as_ref().is_none_or(|known| start.offset() < known.offset) {
            block.start = Some(describe(thread, &start, resolver));
        }
    }
}

fn describe(thread: &Thread, place: &Place<'_>, resolver: &mut Resolver) -> End {
    let offset = place.offset();
    let function = resolver.symbol(thread, place).map(|it| (resolver.name(&it), offset.wrapping_sub(it.start)));
    let innermost = resolver.source_frames(thread, place, false).into_iter().next();
    End { offset, function, line: innermost.and_then(|frame| frame.file.zip(frame.line)) }
}

/// Reads the whole recording, and gives the blocks of each event whose branches have cycles.
pub fn blocks(session: Session, filter: &Filter) -> Result<(Vec<Blocks>, Summary), RunError> {
    let (symbols, delivery) =
        (session.symbols().clone(), Delivery { switches: filter.switches, ..Delivery::default() });
    let (adders, summary) = session.run(delivery, || Adder {
        filter,
        resolver: Resolver::new(symbols.clone()),
        blocks: BTreeMap::new(),
    })?;
    let mut sums = BTreeMap::<usize, BTreeMap<BlockKey, Block>>::new();
    for (key, block) in adders.into_iter().flat_map(|adder| adder.blocks) {
        let sum = sums.entry(key.0).or_default().entry(key).or_insert(Block { cycles: 0, runs: 0, ..block.clone() });
        (sum.cycles, sum.runs) = (sum.cycles + block.cycles, sum.runs + block.runs);
        sum.start = sum.start.take().into_iter().chain(block.start).min();
    }
    let ranked = |(event, blocks): (usize, BTreeMap<BlockKey, Block>)| {
        let mut all: Vec<Block> = blocks.into_values().collect();
        all.sort_by_key(|block| Reverse(block.cycles));
        Blocks { event, all }
    };
    Ok((sums.into_iter().map(ranked).collect(), summary))
}
