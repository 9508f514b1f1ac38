//! Samples that belong to the instruction before.
//!
//! An interrupt waits for the oldest instruction to finish, so a sample that is not exact lands just after a slow one.

use tachy_format::{Attr, Event};
use tachy_symbols::disassembly::Disassembly;
use tachy_symbols::instructions::Flow;

use super::listing::index_of;
use super::{Instruction, Warning, Weights};
use crate::Summary;
use crate::memory::{Mechanism, MemoryEvent};

/// An instruction with less of its function than this, or fewer samples, is not worth a warning.
const LEAST_PERCENT: f64 = 10.0;
const LEAST_SAMPLES: u64 = 5;
const EXECUTION_BREAKPOINT: u32 = 4;

/// How the mnemonics start of the instructions that are slow although they name no memory.
const SLOW: [(&str, &str); 4] = [
    ("div idiv vdiv fdiv fidiv sdiv udiv", "divides"),
    ("sqrt vsqrt fsqrt", "takes a square root"),
    ("pause mfence lfence sfence cpuid rdtsc rdrand rdseed dmb dsb isb wfe yield", "makes the processor wait"),
    ("syscall svc", "enters the kernel"),
];

/// For each event, whether its samples skid.
pub(super) fn events(summary: &Summary) -> Vec<bool> {
    let header = summary.events.header();
    let is_x86 = header.features.arch.as_deref().is_none_or(|arch| arch == "x86_64");
    let skids = |(index, event): (usize, &Event)| {
        let (attr, tally) = (&event.attr, summary.tally.events.get(index).copied().unwrap_or_default());
        match (MemoryEvent::of(header, event).mechanism, attr.kind) {
            // The recorder has moved the first two back already, and the others follow one chosen operation.
            (Mechanism::Estimate | Mechanism::Watch | Mechanism::Ibs | Mechanism::Spe, _) => false,
            (_, Attr::SOFTWARE) => attr.is_clock(),
            (_, Attr::TRACEPOINT) => false,
            (_, Attr::BREAKPOINT) => is_x86 && attr.bp_type != EXECUTION_BREAKPOINT,
            _ => tally.exact_samples < tally.samples.div_ceil(2),
        }
    };
    header.events().iter().enumerate().map(skids).collect()
}

/// Gives a culprit, and a warning, to each hot instruction that follows a slow one. The hottest is first.
pub(super) fn blame(code: &Disassembly, total: &Weights, skids: &[bool], all: &mut [Instruction]) -> Vec<Warning> {
    let (start, mut blamed) = (code.function.addresses().start, Vec::new());
    for index in 0..all.len() {
        let weights = &all[index].weights;
        let skidding = weights.events().filter(|&event| skids.get(event) == Some(&true));
        let counted = skidding.filter(|&event| weights.get(event).samples >= LEAST_SAMPLES);
        let percent = counted.map(|event| weights.get(event).percent_of(total.get(event))).fold(0.0, f64::max);
        let hot = code.function.index_of(all[index].address).filter(|_| percent >= LEAST_PERCENT);
        let Some((culprit, why)) = hot.and_then(|at| culprit(code, at)) else { continue };
        let (sampled, address) = (all[index].address, code.function.instructions()[culprit].address);
        all[index].culprit = index_of(all, address.wrapping_sub(start));
        let mnemonic = code.texts[culprit].mnemonic.clone();
        blamed.push((percent, Warning::Skid { sampled, culprit: address, mnemonic, why }));
    }
    blamed.sort_by(|a, b| b.0.total_cmp(&a.0));
    blamed.into_iter().map(|(_, warning)| warning).collect()
}

/// The slow instruction that most likely ran just before one, and what is slow about it.
fn culprit(code: &Disassembly, at: usize) -> Option<(usize, &'static str)> {
    let (function, all) = (&code.function, code.function.instructions());
    // A string instruction is interrupted between its elements, and a division needs no other to explain its samples.
    if all[at].memory.is_some_and(|access| access.is_repeated) || listed(code, at).is_some() {
        return None;
    }
    let slow = |last: usize| match all[last].flow {
        // A comparison with memory and its branch finish as one.
        Flow::Branch(_) => last.checked_sub(1).filter(|&it| all[it].can_fuse).and_then(|it| slowness(code, it)),
        Flow::Call(_) => None,
        _ => slowness(code, last),
    };
    // The branch that closes a loop is taken far more often than the loop is entered.
    let closes_loop = |end: &usize| *end >= at && all[at..=*end].iter().all(|it| it.flow.falls_through());
    match only(function.predecessors(at).filter(closes_loop)) {
        Some(end) => slow(end),
        None => only(function.predecessors(at).filter_map(slow)),
    }
}

fn listed(code: &Disassembly, index: usize) -> Option<&'static str> {
    let mnemonic = code.texts[index].mnemonic.rsplit(' ').next().unwrap_or_default();
    SLOW.iter().find(|(starts, _)| starts.split(' ').any(|start| mnemonic.starts_with(start))).map(|(_, why)| *why)
}

fn slowness(code: &Disassembly, index: usize) -> Option<(usize, &'static str)> {
    let access = code.function.instructions()[index].memory.map(|access| match access {
        _ if access.is_locked => "is atomic",
        _ if access.reads => "reads memory",
        _ => "writes memory",
    });
    Some((index, listed(code, index).or(access)?))
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
