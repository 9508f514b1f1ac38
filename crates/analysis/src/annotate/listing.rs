//! Putting a function's instructions, samples and source in one list.

use std::sync::Arc;

use tachy_symbols::disassembly::{Disassembly, NoCode};
use tachy_symbols::{Binary, Unavailable};
use tachy_tasks::{Dso, DsoKind};

use super::functions::{cell, shown};
use super::source::{Reader, Sources};
use super::{Annotation, Flow, Function, Instruction, Line, LineKind, Options, Place, Text, Warning, skid};
use crate::profile::Profile;

type Opened<'a> = Result<&'a Binary, Option<&'a Unavailable>>;

/// A function, possibly inlined, and the place in it.
type Frame = (Option<Arc<str>>, Option<Place>);

pub(super) fn of(
    profile: &Profile,
    function: &Function,
    options: &Options,
    skids: &[bool],
    sources: &mut Sources,
) -> Annotation {
    let mut make = |binary: Opened<'_>| {
        let mut warnings = Vec::new();
        let dso = profile.dso(function.dso).map(|dso| &**dso);
        let code = disassemble(function, dso, binary, options).map_err(|why| warnings.push(why)).ok();
        let (address, mut instructions) = instructions(profile, function, binary.ok(), code.as_ref());
        if let Some(code) = &code {
            warnings.extend(decoding_warnings(code, &instructions));
            warnings.extend(skid::blame(code, &function.total, skids, &mut instructions));
        }
        let mut reader = Reader::new(sources, options, profile.symbols().settings().symfs.as_deref());
        let lines = interleave(profile, function, binary.ok(), instructions, options, &mut reader);
        let has_places = lines.iter().filter_map(Line::instruction).any(|instruction| instruction.place.is_some());
        if let Some(dso) = dso.filter(|_| code.is_some() && !has_places && !options.without_source) {
            warnings.push(Warning::NoLines(dso.short_name.clone()));
        }
        warnings.extend(reader.warnings());
        let (path, total) = (dso.map(|dso| dso.name.as_str().into()), function.total.clone());
        Annotation { function: function.cell.clone(), path, address, total, lines, warnings }
    };
    match function.dso {
        Some(dso) => profile.symbols().with_code(dso, make),
        None => make(Err(None)),
    }
}

fn disassemble(
    function: &Function,
    dso: Option<&Dso>,
    binary: Opened<'_>,
    options: &Options,
) -> Result<Disassembly, Warning> {
    let dso = dso.ok_or(Warning::Unmapped)?;
    let name = || dso.short_name.clone();
    let binary = binary.map_err(|why| match (dso.kind, why) {
        (DsoKind::Kernel, Some(Unavailable::OtherKernel | Unavailable::Restricted { .. })) => Warning::NoKernelImage,
        (_, Some(why)) => Warning::File(why.clone()),
        (DsoKind::Jit | DsoKind::Generated, _) => Warning::Generated,
        (DsoKind::KernelCode, _) => Warning::KernelGenerated,
        (DsoKind::File, _) if dso.name.starts_with('[') => Warning::NoFile(name()),
        (DsoKind::File | DsoKind::Vdso | DsoKind::Module | DsoKind::Kernel, _) => Warning::NoBuildId(name()),
        _ => Warning::NoFile(name()),
    })?;
    let start = function.start.ok_or_else(|| Warning::NoExtent(name()))?;
    let end = binary.extent_at(start).ok_or(NoCode::Outside).map(|extent| extent.end);
    end.and_then(|end| binary.disassemble(start..end, options.syntax)).map_err(|why| match why {
        NoCode::Missing => match (binary.problems().into_iter().next(), dso.kind) {
            (Some(problem), _) => Warning::File(problem),
            (None, DsoKind::Kernel) => Warning::NoKernelImage,
            (None, _) => Warning::OnlySymbols(dso.name.clone()),
        },
        NoCode::Architecture => Warning::Architecture(name()),
        NoCode::TooLarge => Warning::TooLarge,
        NoCode::Outside => Warning::NoExtent(name()),
    })
}

/// The function's address, and its instructions with each sampled offset that starts none. Jumps are indexes into those.
fn instructions(
    profile: &Profile,
    function: &Function,
    binary: Option<&Binary>,
    code: Option<&Disassembly>,
) -> (u64, Vec<Instruction>) {
    let start = function.start.unwrap_or(0);
    let is_generated = profile.dso(function.dso).is_some_and(|dso| dso.kind == DsoKind::Generated);
    let address_of = |location: u64| match (code, binary) {
        (Some(code), _) => code.function.addresses().start.wrapping_add(location.wrapping_sub(start)),
        (None, _) if is_generated => location.wrapping_sub(start),
        (None, binary) => binary.and_then(|binary| binary.address_of(location)).unwrap_or(location),
    };
    let bare = |offset: u64| Instruction {
        address: address_of(start.wrapping_add(offset)),
        offset,
        weights: function.hits.get(&start.wrapping_add(offset)).cloned().unwrap_or_default(),
        text: None,
        flow: Flow::Next,
        place: None,
        own_place: None,
        jump: None,
        is_jump_target: false,
        callee: None,
        culprit: None,
    };
    let address = if function.start.is_some() { address_of(start) } else { 0 };
    let decoded = code.iter().flat_map(|code| code.function.instructions().iter().zip(&code.texts));
    let mut all: Vec<Instruction> = decoded
        .map(|(instruction, text)| {
            let mut text = text.clone();
            let callee = text.reference.as_mut().and_then(|reference| {
                reference.symbol.iter_mut().for_each(|(name, _)| *name = shown(profile, name).to_string());
                let is_call = matches!(instruction.flow, Flow::Call(_));
                let (binary, callee) = binary.zip(reference.callee.filter(|callee| *callee != start || is_call))?;
                let name = binary.symbol_at(callee).map(|symbol| binary.name(symbol.id));
                Some(cell(profile, function.dso, callee, name.as_deref(), function.mode))
            });
            let offset = instruction.address.wrapping_sub(address);
            Instruction { text: Some(text), flow: instruction.flow, callee, ..bare(offset) }
        })
        .collect();
    let is_decoded = |at: &u64| code.is_some_and(|code| code.function.index_of(address_of(*at)).is_some());
    all.extend(function.hits.keys().filter(|at| !is_decoded(at)).map(|at| bare(at.wrapping_sub(start))));
    all.sort_by_key(|instruction| instruction.offset);
    for index in 0..all.len() {
        let reference = all[index].text.as_ref().and_then(|text| text.reference.as_ref());
        let is_jump = matches!(all[index].flow, Flow::Jump(_) | Flow::Branch(_));
        let target = reference.and_then(|reference| reference.address).filter(|_| is_jump);
        if let Some(target) = target.and_then(|target| index_of(&all, target.wrapping_sub(address))) {
            (all[index].jump, all[target].is_jump_target) = (Some(target), true);
        }
    }
    (address, all)
}

/// The index of the instruction at an offset into the function.
pub(super) fn index_of(instructions: &[Instruction], offset: u64) -> Option<usize> {
    instructions.binary_search_by_key(&offset, |instruction| instruction.offset).ok()
}

fn decoding_warnings(code: &Disassembly, instructions: &[Instruction]) -> impl Iterator<Item = Warning> {
    let undecoded = code.texts.iter().filter(|text| text.mnemonic == Text::UNDECODED).count();
    let strays = instructions.len() - code.texts.len();
    let warnings = [(undecoded > 0, Warning::Undecoded(undecoded)), (strays > 0, Warning::Misaligned(strays))];
    warnings.into_iter().filter_map(|(applies, warning)| applies.then_some(warning))
}

/// Puts the source before the instructions, and makes their indexes those of lines.
fn interleave(
    profile: &Profile,
    function: &Function,
    binary: Option<&Binary>,
    instructions: Vec<Instruction>,
    options: &Options,
    reader: &mut Reader<'_>,
) -> Vec<Line> {
    let (mut lines, mut line_of, mut before) = (Vec::new(), Vec::new(), Vec::<Frame>::new());
    for mut instruction in instructions {
        let location = function.start.unwrap_or(0).wrapping_add(instruction.offset);
        let frames = binary.map(|binary| binary.source_frames(location)).unwrap_or_default();
        let frames = frames.into_iter().rev().map(|frame| {
            let place = frame.file.map(|file| Place { file: file.into(), line: frame.line.filter(|line| *line > 0) });
            (frame.function.map(|name| shown(profile, &name)), place)
        });
        let frames: Vec<Frame> = frames.collect();
        let depth = if options.without_source { 0 } else { frames.len().saturating_sub(1) };
        instruction.place = frames.last().and_then(|(_, place)| place.clone());
        let own = frames.iter().filter_map(|(_, place)| place.as_ref()).rfind(|place| !place.is_of_standard_library());
        instruction.own_place = own.or(instruction.place.as_ref()).cloned();
        // Padding has no line, and needs none.
        if let Some(binary) = binary.filter(|_| !options.without_source && !frames.is_empty()) {
            add_source(&mut lines, &before, &frames, |place| reader.line(binary, location, place));
            before = frames;
        }
        line_of.push(lines.len());
        lines.push(Line { depth, kind: LineKind::Instruction(Box::new(instruction)) });
    }
    for line in &mut lines {
        if let LineKind::Instruction(instruction) = &mut line.kind {
            [&mut instruction.jump, &mut instruction.culprit].into_iter().flatten().for_each(|at| *at = line_of[*at]);
        }
    }
    lines
}

/// Adds the lines that lead from the frames of one instruction to those of the next. Frames are outermost first.
fn add_source(lines: &mut Vec<Line>, before: &[Frame], now: &[Frame], mut text: impl FnMut(&Place) -> Option<String>) {
    if before == now {
        return;
    }
    let same = before.iter().zip(now).take_while(|(before, now)| before == now).count();
    // Back from an inlined call, its line is said again.
    let first = same.min(now.len() - 1);
    for (depth, (function, place)) in now.iter().enumerate().skip(first) {
        let is_entered = depth > first || before.get(depth).is_none_or(|(old, _)| old != function);
        if depth > 0 && is_entered {
            let function = function.clone().unwrap_or_else(|| "??".into());
            lines.push(Line { depth, kind: LineKind::Inlined { function, call: now[depth - 1].1.clone() } });
        }
        let Some(place) = place else { continue };
        // Without its text, the line of a call would only repeat the heading after it.
        if let text @ Some(_) = text(place) {
            lines.push(Line { depth, kind: LineKind::Source { place: place.clone(), text } });
        } else if depth + 1 == now.len() {
            lines.push(Line { depth, kind: LineKind::Source { place: place.clone(), text: None } });
        }
    }
}
