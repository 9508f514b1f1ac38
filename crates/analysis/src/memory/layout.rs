//! A structure's members and padding, each with its cost.

use std::ops::Range;

use tachy_symbols::types::{Member, TypeLayout};

use super::{Overview, Sums};
use crate::profile::{Profile, Weight};

/// A member of a structure, or a gap between members.
#[derive(Clone, Debug)]
pub struct Part {
    /// The member's name and type; `None` for padding.
    pub member: Option<(String, String)>,
    /// How far into the whole structure it is.
    pub offset: u64,
    /// Its bytes.
    pub size: u64,
    /// How many members it is inside.
    pub depth: u8,
    /// Its bits, if it is a bit field.
    pub bits: Option<Range<u8>>,
    /// What the accesses to its bytes cost.
    pub weight: Weight,
}

/// A structure, with what each part of it cost.
#[derive(Clone, Debug)]
pub struct CostedLayout {
    /// Its name.
    pub name: String,
    /// Its bytes.
    pub size: u64,
    /// What it cost.
    pub weight: Weight,
    /// In order, each nested member after the one that holds it.
    pub parts: Vec<Part>,
}

impl CostedLayout {
    /// Whether it has this name. `node` finds `struct node`, and `Node` finds `app::Node<u64>`.
    pub fn is_named(&self, name: &str) -> bool {
        let plain = self.name.split('<').next().unwrap_or(&self.name);
        let ends_so =
            |full: &str| full.strip_suffix(name.trim()).is_some_and(|it| it.is_empty() || it.ends_with([' ', ':']));
        ends_so(&self.name) || ends_so(plain)
    }
}

impl Overview<'_> {
    /// The types that were touched and have members, the costliest first.
    pub fn layouts<'s>(&'s self, profile: &'s Profile) -> impl Iterator<Item = CostedLayout> + 's {
        let by_name = Sums::from_iter(self.origins.iter().map(|(field, weight)| (&field.type_name, *weight)));
        by_name.ranked().into_iter().flat_map(move |(name, _)| {
            // Each unit of a program describes a type anew, and two types may have one name.
            let mut distinct: Vec<(TypeLayout, Vec<(u64, Weight)>)> = Vec::new();
            for (field, weight) in self.origins.iter().filter(|(field, _)| field.type_name == *name) {
                let Some(layout) = profile.layout(field).filter(|layout| !layout.members.is_empty()) else { continue };
                let place = |member: &Member| (member.name.clone(), member.offset);
                let is_same = |known: &TypeLayout| {
                    known.size == layout.size && known.members.iter().map(place).eq(layout.members.iter().map(place))
                };
                match distinct.iter_mut().find(|(known, _)| is_same(known)) {
                    Some((_, costs)) => costs.push((field.offset, *weight)),
                    None => distinct.push((layout, vec![(field.offset, *weight)])),
                }
            }
            let mut all: Vec<_> = distinct.into_iter().map(|(layout, costs)| costed(layout, &costs)).collect();
            all.sort_by_key(|layout| (std::cmp::Reverse(layout.weight), layout.size));
            all
        })
    }
}

fn costed(TypeLayout { name, size, members }: TypeLayout, costs: &[(u64, Weight)]) -> CostedLayout {
    let cost = |bytes: Range<u64>| costs.iter().filter(|(at, _)| bytes.contains(at)).map(|(_, weight)| *weight).sum();
    let gap = |bytes: Range<u64>, depth: usize| {
        let (offset, size) = (bytes.start, bytes.end.checked_sub(bytes.start).filter(|size| *size > 0)?);
        Some(Part { member: None, offset, size, depth: depth as u8, bits: None, weight: cost(bytes) })
    };
    // What is left of each member that is open, outermost first.
    let (mut parts, mut open) = (Vec::new(), Vec::from_iter(Some(0..size)));
    let mut members = members.into_iter().peekable();
    while let Some(Member { name, type_name, offset, size, depth, bits }) = members.next() {
        let end = offset.saturating_add(size);
        if let Some(left) = open.last_mut() {
            parts.extend(gap(left.start..offset, depth.into()));
            left.start = left.start.max(end);
        }
        // An array of no length at the end stands for all that follows.
        let reach = if size == 0 && members.peek().is_none() { u64::MAX } else { end };
        parts.push(Part { member: Some((name, type_name)), offset, size, depth, bits, weight: cost(offset..reach) });
        let next_depth = members.peek().map(|next| usize::from(next.depth));
        open.extend(next_depth.filter(|next| *next > depth.into()).map(|_| offset..end));
        while open.len() > next_depth.map_or(0, |next| next + 1) {
            parts.extend(open.pop().and_then(|left| gap(left, open.len())));
        }
    }
    CostedLayout { name, size, weight: costs.iter().map(|(_, weight)| *weight).sum(), parts }
}
