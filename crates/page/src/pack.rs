//! The page's data as bytes, which `assets/unpack.js` reads.
//!
//! They are gzipped: the length of a JSON object, that object, and for each event its columns of numbers. Numbers take
//! seven bits a byte, the lowest first. Most are differences from the one before, which is what makes them small.

use std::borrow::Cow;
use std::io::Write;
use std::num::NonZeroU64;

use flate2::Compression;
use flate2::write::GzEncoder;
use hashbrown::HashMap;
use serde_json::{Value, json};
use tachy_render::printable;

use crate::event::Event;
use crate::functions::RARE_NAME;
use crate::stacks::{Sample, Stacks};

const MAX_PAGE_BYTES: usize = 10_000_000;
/// A browser takes too long to add up more frames of one event than this.
const MAX_NODES: usize = 1_500_000;
const MOST_SLICES: u64 = 2000;
const FEWEST_SLICES: u64 = 50;
/// Stacks of more samples than this stay, however large the page is.
const MAX_RAREST: u64 = 4096;

/// How much detail a page has.
#[derive(Clone, Copy)]
pub(crate) struct Fineness {
    /// The first and last times.
    span: (u64, u64),
    quantum: Option<NonZeroU64>,
    slices: u64,
    /// Frames that weigh at most so many samples are pruned.
    rarest: u64,
}

impl Fineness {
    pub fn finest(events: &[Event], quantum: Option<NonZeroU64>) -> Self {
        let samples = events.iter().flat_map(|event| &event.stacks.samples);
        let times = samples.map(|sample| sample.time).filter(|time| *time != 0);
        let span = (times.clone().min().unwrap_or(0), times.max().unwrap_or(0));
        Self { span, quantum, slices: MOST_SLICES, rarest: 0 }
    }

    /// What to try next, if this gave too large a page. Fine slices are missed less than stacks, so they go first.
    pub fn coarser(self, bytes: usize) -> Option<Self> {
        match self {
            _ if bytes < MAX_PAGE_BYTES || self.rarest >= MAX_RAREST => None,
            Self { slices: MOST_SLICES, span: (1.., _), .. } => Some(Self { slices: MOST_SLICES / 8, ..self }),
            Self { rarest: 0, .. } => Some(Self { rarest: 1, ..self }),
            _ => Some(Self { rarest: self.rarest * 4, slices: FEWEST_SLICES.max(self.slices / 2), ..self }),
        }
    }

    /// The time at which the first slice starts, and the length of each: the quantum, or a round number.
    fn slicing(self) -> (u64, u64) {
        let least = (self.span.1 - self.span.0) / self.slices + 1;
        let unit = self.quantum.map_or(1000, NonZeroU64::get);
        let mut lengths =
            (0..20).flat_map(|power| [1, 2, 5].map(|it| 10u64.pow(power).saturating_mul(it).saturating_mul(unit)));
        (self.span.0, lengths.find(|length| *length >= least).unwrap_or(u64::MAX))
    }
}

/// Returns the bytes, and what was left out of them.
pub(crate) fn pack(head: &Value, events: &[Event], fineness: Fineness) -> (Vec<u8>, Vec<String>) {
    let (mut packer, mut cuts) = (Packer::default(), Vec::new());
    let mut head = head.clone();
    head["events"] = events.iter().map(|event| packer.event(event, fineness, &mut cuts)).collect();
    let (start, length) = fineness.slicing();
    let count = (fineness.span.1 - start) / length + 1;
    head["slices"] =
        if start == 0 { Value::Null } else { json!({ "start": start.to_string(), "length": length, "count": count }) };
    head["cuts"] = json!(cuts);
    make_printable(&mut head);
    head["names"] = json!(packer.names);

    let text = head.to_string();
    let mut length = Vec::new();
    put(&mut length, text.len() as u64);
    let mut out = GzEncoder::new(Vec::new(), Compression::new(6));
    // Flushing gives each column codes of its own.
    let mut parts = [&length[..], text.as_bytes()].into_iter().chain(packer.columns.iter().map(Vec::as_slice));
    let written = parts.try_for_each(|part| out.write_all(part).and_then(|()| out.flush()));
    (written.and_then(|()| out.finish()).expect("writing to memory cannot fail"), cuts)
}

/// Browsers do not act on control characters, but hide them, and let some reorder a line.
fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(escaped) = printable(text) {
                *text = escaped;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(members) => members.values_mut().for_each(make_printable),
        _ => {}
    }
}

fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// Small differences of either sign become small numbers.
fn zigzag(now: u32, before: u32) -> u64 {
    if now >= before { 2 * u64::from(now - before) } else { 2 * u64::from(before - now) - 1 }
}

#[derive(Default)]
struct Packer<'a> {
    names: Vec<&'a str>,
    known: HashMap<&'a str, u32>,
    columns: Vec<Vec<u8>>,
}

impl<'a> Packer<'a> {
    fn column(&mut self, numbers: impl Iterator<Item = u64>) {
        let mut bytes = Vec::new();
        numbers.for_each(|number| put(&mut bytes, number));
        self.columns.push(bytes);
    }

    fn event(&mut self, event: &'a Event, fineness: Fineness, cuts: &mut Vec<String>) -> Value {
        let (mut head, mut rarest) = (event.head.clone(), fineness.rarest);
        let prune = |rarest| (rarest > 0).then(|| event.stacks.pruned(rarest, &event.functions));
        let mut pruned = prune(rarest);
        while pruned.as_ref().map_or(&event.stacks, |(stacks, _)| stacks).nodes.len() > MAX_NODES && rarest < MAX_RAREST
        {
            rarest = (rarest * 2).max(1);
            pruned = prune(rarest);
        }
        let pruned = pruned.filter(|(_, shortened)| *shortened > 0);
        let stacks = pruned.as_ref().map_or(&event.stacks, |(stacks, _)| stacks);
        self.functions(event);
        self.nodes(stacks, event.functions.len());
        let (cells, least_period) = self.cells(stacks, fineness, event.functions.len());
        if let Some((_, shortened)) = &pruned {
            self.exact_totals(event);
            cuts.push(format!(
                "{}: to keep the page small and quick, {RARE_NAME} stands for the calls that weigh no more than {rarest} \
                 sample{}, in {:.1}% of the stacks; every sample is still counted in its own function, and filters such \
                 as --time or --focus bring the calls back",
                head["name"].as_str().unwrap_or_default(),
                if rarest == 1 { "" } else { "s" },
                100.0 * *shortened as f64 / stacks.samples.len() as f64,
            ));
        }
        head["counts"] = json!({ "functions": event.functions.len(), "nodes": stacks.nodes.len(), "cells": cells });
        (head["leastPeriod"], head["isPruned"]) = (least_period.into(), pruned.is_some().into());
        head
    }

    fn functions(&mut self, event: &'a Event) {
        let mut rows = Vec::new();
        for function in &event.functions {
            let [whole, short, namespace, group, library] = &function.names;
            rows.push([whole, short, namespace, group, library, &function.file].map(|name| {
                *self.known.entry(name).or_insert_with(|| {
                    self.names.push(name);
                    self.names.len() as u32 - 1
                })
            }));
        }
        for column in 0..6 {
            self.column(
                rows.iter().scan(0, |before, row| Some(zigzag(row[column], std::mem::replace(before, row[column])))),
            );
        }
        self.column(event.functions.iter().map(|it| u64::from(it.is_kernel) | u64::from(it.is_inlined) << 1));
    }

    /// For each node but the root: how far up from the one before its parent is, and its function. That is zero if
    /// its parent's function last called the same.
    fn nodes(&mut self, stacks: &Stacks, functions: usize) {
        let (nodes, mut depths) = (&stacks.nodes, vec![0u32]);
        nodes[1..].iter().for_each(|node| depths.push(depths[node.parent as usize] + 1));
        self.column(depths.windows(2).map(|pair| u64::from(pair[0] + 1 - pair[1])));
        let mut last_callees = vec![0; functions];
        self.column(nodes[1..].iter().map(|node| {
            let last = &mut last_callees[nodes[node.parent as usize].function as usize];
            if std::mem::replace(last, node.function) == node.function { 0 } else { u64::from(node.function) + 1 }
        }));
    }

    /// A cell has the samples of one node, track, slice and line. Returns how many there are, and the least period.
    fn cells(&mut self, stacks: &Stacks, fineness: Fineness, functions: usize) -> (usize, u64) {
        let (start, length) = fineness.slicing();
        let sliced = |sample: &Sample| Sample { time: sample.time.saturating_sub(start) / length, ..*sample };
        let mut samples: Vec<Sample> = stacks.samples.iter().map(sliced).collect();
        samples.sort();
        let least_period = samples.iter().map(|sample| sample.period).min().unwrap_or(0);
        let (mut columns, mut last_lines) = (<[Vec<u8>; 6]>::default(), vec![0; functions]);
        let (mut before, mut count) = (Sample::default(), 0);
        for alike in samples.chunk_by(|one, next| Sample { period: next.period, ..*one } == *next) {
            let cell = alike[0];
            let is_same_node = cell.node == before.node;
            let last_line = &mut last_lines[stacks.nodes[cell.node as usize].function as usize];
            let numbers = [
                u64::from(cell.node - before.node),
                u64::from(cell.track - if is_same_node { before.track } else { 0 }),
                cell.time - if is_same_node && cell.track == before.track { before.time } else { 0 },
                zigzag(cell.line, std::mem::replace(last_line, cell.line)),
                alike.len() as u64,
                alike.iter().map(|sample| sample.period - least_period).fold(0, u64::saturating_add),
            ];
            columns.iter_mut().zip(numbers).for_each(|(column, number)| put(column, number));
            (before, count) = (cell, count + 1);
        }
        self.columns.extend(columns);
        (count, least_period)
    }

    /// What each function's total was before pruning.
    fn exact_totals(&mut self, event: &Event) {
        for side in 0..=u32::from(event.is_difference) {
            let is_wanted = |sample: &Sample| !event.is_difference || sample.track == side;
            let totals = event.stacks.function_totals(event.functions.len(), is_wanted);
            (0..2).for_each(|figure| self.column(totals.iter().map(|total| total[figure])));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_are_round_and_few_enough_for_any_span() {
        let slicing = |end, quantum| {
            Fineness { span: (5, end), quantum: NonZeroU64::new(quantum), slices: 2000, rarest: 0 }.slicing()
        };
        assert_eq!([slicing(5, 0), slicing(3_000_000_000, 0)], [(5, 1000), (5, 2_000_000)]);
        assert_eq!([slicing(3_000_000_000, 30_000_000), slicing(3_000_000_000, 3)], [(5, 30_000_000), (5, 1_500_000)]);
        assert!(u64::MAX / slicing(u64::MAX, 0).1 <= 2000);
    }

    #[test]
    fn a_page_that_stays_too_large_is_given_up_on() {
        let finest = Fineness { span: (5, 10), quantum: None, slices: MOST_SLICES, rarest: 0 };
        assert!(finest.coarser(MAX_PAGE_BYTES - 1).is_none());
        let tries: Vec<_> = std::iter::successors(Some(finest), |it| it.coarser(MAX_PAGE_BYTES)).take(20).collect();
        assert_eq!((tries[1].rarest, tries.len(), tries[8].slices), (0, 9, FEWEST_SLICES));
    }
}
