//! The way from a type down to what is at an offset in it.

use std::sync::Arc;

use super::graph::{Field, Kind, Type};

/// How many fields one walk may try. Unions of unions could otherwise take for ever.
const MAX_TRIES: u32 = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Link {
    /// The object that the walk starts from.
    Start,
    Field(String),
    /// `None` if it varies.
    Index(Option<u64>),
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub link: Link,
    /// The type that it arrives at, how much room that takes, and the offset within it.
    pub ty: Arc<Type>,
    pub size: u64,
    pub offset: u64,
}

/// An access of `width` bytes at `offset` plus some multiple of `stride`. A width of 0 is any.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub offset: u64,
    pub stride: u64,
    pub width: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// At a scalar or a pointer.
    Leaf,
    /// At a union, any of whose members may be meant.
    Overlap,
    Padding,
}

#[derive(Clone, Debug)]
pub(super) struct Path {
    /// Never empty.
    pub steps: Vec<Step>,
    pub end: End,
    /// Whether the arrays on the way explain the probe's stride.
    pub fits_stride: bool,
}

impl Path {
    pub fn walk(root: &Arc<Type>, probe: Probe) -> Self {
        let mut tries = MAX_TRIES;
        let mut path = descend(Link::Start, root, root.size, probe, &mut tries);
        path.steps.reverse();
        // Where an index varies, the first element stands for all.
        let mut skipped = 0;
        for at in (1..path.steps.len()).rev() {
            let (before, after) = path.steps.split_at_mut(at);
            let outer = &mut before[at - 1];
            outer.offset -= skipped;
            if after[0].link == Link::Index(None) {
                skipped += outer.offset - after[0].offset;
                outer.offset = after[0].offset;
            }
        }
        path
    }

    pub fn last(&self) -> &Step {
        &self.steps[self.steps.len() - 1]
    }

    /// Whether an access takes one whole leaf.
    pub fn is_exactly(&self, width: u64) -> bool {
        self.end == End::Leaf && self.last().offset == 0 && self.last().size == width
    }
}

/// The steps come innermost first.
fn descend(link: Link, ty: &Arc<Type>, size: u64, probe: Probe, tries: &mut u32) -> Path {
    let stop = |end| Path { steps: Vec::new(), end, fits_stride: probe.stride == 0 };
    let mut path = match &ty.kind {
        Kind::Array(element, _) if element.size > 0 => {
            let index = (probe.stride == 0).then(|| probe.offset / element.size);
            let stride = if probe.stride.is_multiple_of(element.size) { 0 } else { probe.stride };
            let inner = Probe { offset: probe.offset % element.size, stride, ..probe };
            let mut path = descend(Link::Index(index), element, element.size, inner, tries);
            // Whatever the step is, it leads to some element of an array of numbers.
            path.fits_stride |= path.steps.len() == 1 && path.end == End::Leaf;
            path
        }
        Kind::Array(..) | Kind::Declared(_) => stop(End::Padding),
        Kind::Record(record) => choose(&record.fields, probe, tries).unwrap_or_else(stop),
        Kind::Scalar | Kind::Pointer(_) => stop(End::Leaf),
    };
    path.steps.push(Step { link, ty: ty.clone(), size, offset: probe.offset });
    path
}

/// The path through the one field that is meant.
fn choose(fields: &[Field], probe: Probe, tries: &mut u32) -> Result<Path, End> {
    let mut paths: Vec<(&Field, Path)> = Vec::new();
    for (at, field) in fields.iter().enumerate() {
        let Some(offset) = probe.offset.checked_sub(field.offset) else { break };
        if offset < field.size() || at + 1 == fields.len() && field.ty.is_open_ended() {
            *tries = tries.checked_sub(1).ok_or(End::Overlap)?;
            let link = Link::Field(field.name.clone());
            paths.push((field, descend(link, &field.ty, field.size(), Probe { offset, ..probe }, tries)));
        }
    }
    let mut prefer = |is_better: &dyn Fn(&Field, &Path) -> bool| {
        if paths.iter().any(|(field, path)| is_better(field, path)) {
            paths.retain(|(field, path)| is_better(field, path));
        }
    };
    prefer(&|_, path| path.end != End::Padding);
    prefer(&|field, _| !field.is_tag);
    prefer(&|_, path| path.fits_stride);
    prefer(&|field, path| field.bits.is_some() || path.steps[0].offset == 0 && path.steps[0].size == probe.width);

    let names = || paths.iter().map(|(field, _)| field.name.as_str()).collect::<Vec<_>>().join("|");
    match &paths[..] {
        [] => Err(End::Padding),
        [(_, path), ..] if path.end == End::Padding && paths.len() > 1 => Err(End::Padding),
        [_] => Ok(paths.swap_remove(0).1),
        [(_, first), ..] if paths.iter().all(|(field, _)| field.bits.is_some()) => {
            Ok(Path { steps: vec![Step { link: Link::Field(names()), ..first.steps[0].clone() }], ..*first })
        }
        _ => Err(End::Overlap),
    }
}
