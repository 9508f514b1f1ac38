//! One worker's way from a sample to the region and field that it touched.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;
use tachy_format::{CpuMode, DataSource, Header, Sample};
use tachy_symbols::Binary;
use tachy_symbols::instructions::Instruction;
use tachy_symbols::types::Accessed;
use tachy_tasks::{DsoId, DsoKind, Mapping, Place, Thread};
use tachy_unwind::Files;

use super::data::Clues;
use super::{Access, DataTable, Field, Mechanism, MemoryEvent, Nodes, Region, RegionKind};
use crate::Resolver;
use crate::pipeline::lock;

/// How far from a file's data its code is looked for.
const LARGEST_IMAGE: u64 = 1 << 32;
/// The most mappings that a program's zeroed data is looked for in, after its file ends.
const MAX_ZEROED_MAPPINGS: usize = 8;

/// A larger variable has too many addresses for each to be remembered, so its type is found at once.
const LARGEST_PUT_OFF: u64 = 64 << 10;

/// A mapping of one process.
struct Area {
    region: Region,
    number: u32,
    /// The code of the program or library whose variables may be here.
    code: Option<Mapping>,
    /// Those that were hit, by their first address.
    variables: BTreeMap<u64, Variable>,
}

#[derive(Clone, Copy)]
struct Variable {
    end: u64,
    number: u32,
    link_address: u64,
    /// The size of its type or, for an array, its elements' type.
    stride: Option<u64>,
}

/// How much is worked out about an access. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Needs {
    Mappings,
    Variables,
    FieldsOnRequest,
    Fields,
}

pub(crate) struct Locator<'a> {
    table: &'a Mutex<DataTable>,
    pub events: Vec<MemoryEvent>,
    nodes: Nodes,
    needs: Needs,
    /// By process, file and addresses.
    areas: HashMap<(i32, DsoId, u64, u64), Area>,
    /// Fields by variable and offset in its type.
    in_variables: HashMap<(u32, u64), u32>,
    /// The field that each instruction touches, and how many bytes.
    by_instruction: HashMap<(DsoId, u64), (u32, u8)>,
    /// The bytes that each instruction of the functions so far touches, by its address in the file.
    widths: HashMap<(DsoId, u64), u8>,
    by_clues: HashMap<Clues, u32>,
    unmapped_kernel: u32,
}

impl<'a> Locator<'a> {
    pub fn new(table: &'a Mutex<DataTable>, header: &Header, needs: Needs) -> Self {
        let (areas, in_variables, by_instruction, widths, by_clues) = Default::default();
        Self {
            table,
            events: MemoryEvent::all(header),
            nodes: Nodes::of(header),
            needs,
            areas,
            in_variables,
            by_instruction,
            widths,
            by_clues,
            unmapped_kernel: lock(table).regions.number(Region { kind: RegionKind::Kernel, ..Region::default() }),
        }
    }

    /// Call with each batch's header, to which a pipe can add events.
    pub fn follow(&mut self, header: &Header) {
        if self.events.len() != header.events().len() {
            self.events = MemoryEvent::all(header);
        }
    }

    #[inline]
    pub fn access(&mut self, sample: &Sample<'_>, event: usize, thread: &Thread, resolver: &mut Resolver) -> Access {
        let (kind, shift) = (self.events[event], |size: u64| size.checked_ilog2().unwrap_or(0) as u8);
        let is_estimate = matches!(kind.mechanism, Mechanism::Estimate | Mechanism::Watch);
        let mut access = Access {
            address: sample.addr,
            ip: sample.ip,
            physical: sample.phys_addr,
            source: DataSource(sample.data_src),
            weights: kind.weights(sample),
            pid: thread.pid,
            cpu: sample.cpu.and_then(|cpu| cpu.try_into().ok()),
            node: self.nodes.of_memory(sample.phys_addr),
            moment: (sample.time.unwrap_or(0) / 1_000_000) as u32,
            page_shift: shift(sample.data_page_size),
            code_page_shift: shift(sample.code_page_size),
            width: sample.raw.first().copied().filter(|_| is_estimate).unwrap_or(0),
            region: 0,
            field: 0,
        };
        let mut variable = None;
        if access.address != 0 {
            (access.region, access.field, variable) = self.by_address(access.address, thread, resolver);
        }
        // A sample without a data source may still be at an instruction that touches memory.
        if self.needs > Needs::Variables && (access.touches_memory() || sample.data_src == 0) {
            let code = thread.locate(sample.mode(), sample.ip);
            let (mut field, width) = self.by_instruction(&code, thread, resolver);
            if variable.is_some() && self.needs == Needs::FieldsOnRequest {
                let clues = Clues { variable, instruction: code.dso().map(|dso| (dso.id, code.offset())) };
                field = *self.by_clues.entry(clues).or_insert_with(|| lock(self.table).put_off(clues));
            }
            access.field = if access.field == 0 { field } else { access.field };
            access.width = if access.width == 0 { width } else { access.width };
        }
        access
    }

    /// The numbers of an address's region and, in a variable, of its field; or else where in which file the variable is.
    #[inline]
    fn by_address(
        &mut self,
        address: u64,
        thread: &Thread,
        resolver: &mut Resolver,
    ) -> (u32, u32, Option<(DsoId, u64)>) {
        let place = thread.locate_any(address);
        let Some(mapping) = place.mapping else {
            return (if place.mode == CpuMode::Kernel { self.unmapped_kernel } else { 0 }, 0, None);
        };
        let area = self.areas.entry((thread.pid, mapping.dso.id, mapping.start, mapping.end)).or_insert_with(|| {
            let region = region_of(mapping, place.mode);
            let code = (self.needs > Needs::Mappings).then(|| code_for(mapping, place.mode, thread)).flatten().cloned();
            Area { number: lock(self.table).regions.number(region.clone()), region, code, variables: BTreeMap::new() }
        });
        let Some(code) = &area.code else { return (area.number, 0, None) };
        let code = Place { mode: place.mode, address: code.start, mapping: Some(code) };
        let known = area.variables.range(..=address).next_back().filter(|(_, variable)| address < variable.end);
        let (start, variable) = match known {
            Some((start, variable)) => (*start, *variable),
            None => {
                let found = variable_at(&place, &code, &area.region, self.needs, thread, resolver);
                let Some((region, stride)) = found else {
                    return (area.number, 0, None);
                };
                let (start, end) = (region.start, region.start.saturating_add(region.size));
                let link_address = region.origin.map_or(0, |(_, address)| address);
                let variable = Variable { end, link_address, stride, number: lock(self.table).regions.number(region) };
                area.variables.insert(start, variable);
                (start, variable)
            }
        };
        let Some(stride) = variable.stride else {
            let is_small = variable.end - start <= LARGEST_PUT_OFF;
            let clue = code.dso().filter(|_| is_small).map(|dso| (dso.id, variable.link_address + (address - start)));
            return (variable.number, 0, clue);
        };
        let offset = (address - start) % stride;
        let field = self.in_variables.entry((variable.number, offset)).or_insert_with(|| {
            let global = resolver.binary(thread, &code).and_then(|it| it.global_at(variable.link_address + offset));
            number_field(self.table, &code, global.and_then(|global| global.accessed))
        });
        (variable.number, *field, None)
    }

    #[inline]
    fn by_instruction(&mut self, place: &Place<'_>, thread: &Thread, resolver: &mut Resolver) -> (u32, u8) {
        let Some(dso) = place.dso() else { return (0, 0) };
        *self.by_instruction.entry((dso.id, place.offset())).or_insert_with(|| {
            let Some(binary) = resolver.binary(thread, place) else { return (0, 0) };
            let width = width_at(binary, dso.id, place.offset(), &mut self.widths).unwrap_or(0);
            match self.needs {
                Needs::Fields => (number_field(self.table, place, binary.accessed_by(place.offset())), width),
                _ => {
                    let clues = Clues { variable: None, instruction: Some((dso.id, place.offset())) };
                    (lock(self.table).put_off(clues), width)
                }
            }
        })
    }
}

fn width_at(binary: &Binary, dso: DsoId, location: u64, widths: &mut HashMap<(DsoId, u64), u8>) -> Option<u8> {
    let key = (dso, binary.address_of(location)?);
    if !widths.contains_key(&key) {
        let width = |it: &Instruction| it.memory.map_or(0, |access| access.width.try_into().unwrap_or(u8::MAX));
        widths.extend(binary.function_at(location)?.instructions().iter().map(|it| ((dso, it.address), width(it))));
    }
    widths.get(&key).copied()
}

fn number_field(table: &Mutex<DataTable>, code: &Place<'_>, accessed: Option<Accessed>) -> u32 {
    lock(table).fields.number(accessed.zip(code.dso()).map(|(accessed, dso)| Field::new(accessed, dso.id)))
}

fn region_of(mapping: &Mapping, mode: CpuMode) -> Region {
    let dso = &mapping.dso;
    let allocated_by = dso.name.strip_prefix("[heap] ");
    let kind = match dso.kind {
        _ if mode == CpuMode::Kernel => RegionKind::Kernel,
        DsoKind::File | DsoKind::Vdso => RegionKind::File,
        _ if allocated_by.is_some() => RegionKind::Allocation,
        _ if dso.name == "[heap]" => RegionKind::Heap,
        _ if dso.name.starts_with("[stack") => RegionKind::Stack,
        _ => RegionKind::Anonymous,
    };
    // Memory without a file is shared by forking, so it has one address everywhere, and its offsets say nothing.
    let has_offsets = dso.kind == DsoKind::File || dso.name.starts_with("/SYSV");
    let shift = if has_offsets { mapping.offset.wrapping_sub(mapping.start) } else { 0 };
    Region {
        kind,
        name: allocated_by.map(Arc::from),
        mapping: Some(dso.short_name.as_str().into()),
        start: mapping.start,
        size: mapping.end - mapping.start,
        origin: None,
        shared: mapping.is_shared.then_some((dso.id, shift)),
    }
}

/// The code of the file whose variables a mapping may hold. Zeroed ones are in anonymous memory just after the file's.
fn code_for<'t>(mapping: &'t Mapping, mode: CpuMode, thread: &'t Thread) -> Option<&'t Mapping> {
    if mode == CpuMode::Kernel {
        return Some(mapping);
    }
    let before = |mapping: &&Mapping| thread.mappings.find(mapping.start.checked_sub(1)?);
    let mut adjacent = std::iter::successors(Some(mapping), before).take(MAX_ZEROED_MAPPINGS);
    let file = adjacent.find(|mapping| mapping.dso.kind == DsoKind::File)?;
    let near = file.start.saturating_sub(LARGEST_IMAGE)..file.end.saturating_add(LARGEST_IMAGE);
    let code = thread.mappings.overlapping(near).filter(|code| !code.is_data && code.dso.path == file.dso.path);
    code.min_by_key(|code| code.start.abs_diff(file.start))
}

/// The variable at a place, and its stride if its type is known.
fn variable_at(
    place: &Place<'_>,
    code: &Place<'_>,
    around: &Region,
    needs: Needs,
    thread: &Thread,
    resolver: &mut Resolver,
) -> Option<(Region, Option<u64>)> {
    let (dso, binary) = (code.dso()?, resolver.binary(thread, code)?);
    // A mapping starts on a page, which may hold the end of another segment. Its last page may too, its middle not.
    let middle = code.mapping.map(|mapping| (mapping.end - mapping.start) / 2)?;
    let bias = |into: u64| Some(code.address.wrapping_add(into).wrapping_sub(binary.address_of(code.offset() + into)?));
    let bias = bias(middle).or_else(|| bias(0))?;
    let global = binary.untyped_global_at(place.address.wrapping_sub(bias))?;
    let is_typed = needs == Needs::Fields || needs == Needs::FieldsOnRequest && global.size > LARGEST_PUT_OFF;
    let typed = is_typed.then(|| binary.global_at(place.address.wrapping_sub(bias))?.accessed).flatten();
    let layout = typed.and_then(|accessed| binary.type_layout(accessed.type_id));
    let region = Region {
        kind: RegionKind::Variable,
        name: Some(global.name.into()),
        mapping: Some(dso.short_name.as_str().into()),
        start: global.start.wrapping_add(bias),
        size: global.size,
        origin: Some((dso.id, global.start)),
        shared: around.shared,
    };
    (region.start <= place.address).then(|| (region, layout.map(|layout| layout.size).filter(|size| *size > 0)))
}
