//! The text of a line, in pieces that can be coloured.

use tachy_analysis::annotate::{Annotation, Flow, Instruction, LineKind, Place, Reference, Text};
use tachy_analysis::profile::Cell;

use crate::printable;

/// Deeper inlining is not indented further.
const MAX_INDENT: usize = 10;
/// How far instructions are set in from the source.
const CODE_INDENT: &str = "  ";
/// The bytes that the column of encodings has room for. Longer instructions push their own line along.
const USUAL_BYTES: usize = 8;

/// How lines are spelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    /// Offsets into the function in place of addresses, and a mark of where each jump or call goes, as in perf's browser.
    pub offsets: bool,
    /// Each instruction's encoding.
    pub bytes: bool,
    /// Source files with their folders.
    pub full_paths: bool,
}

/// A part of a line. It has its own spaces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// What it is.
    pub role: Role,
    /// Printable.
    pub text: String,
}

/// What a [`Piece`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A source file and line.
    Place,
    /// The text of that line.
    Source,
    /// The heading of inlined code.
    Inlined,
    /// An encoding.
    Bytes,
    /// A mnemonic, with the mark of where it goes.
    Mnemonic,
    /// Operands.
    Operands,
    /// Where a jump or call goes.
    Target,
    /// What an operand refers to.
    Comment,
    /// Where the samples probably belong.
    Skid,
}

/// The name of an [`Annotation::function`].
pub fn function_name(function: &Cell) -> String {
    match function {
        Cell::Function { name, .. } => printable(name).into(),
        Cell::Address { offset: 0, dso, .. } => {
            format!("unnamed code in {}", printable(dso.as_deref().unwrap_or("no file")))
        }
        other => crate::report::frame_label(other, None),
    }
}

/// An instruction's address or offset, in hexadecimal.
pub fn address(instruction: &Instruction, style: Style) -> String {
    format!("{:x}", if style.offsets { instruction.offset } else { instruction.address })
}

/// What follows the address and arrows of the line with this index.
pub fn pieces(annotation: &Annotation, index: usize, style: Style) -> Vec<Piece> {
    let Some(line) = annotation.lines.get(index) else { return Vec::new() };
    let indent = "  ".repeat(line.depth.min(MAX_INDENT));
    let all = match &line.kind {
        LineKind::Source { place, text } => {
            let text = text.as_deref().map(|text| format!("  {}", text.trim_start())).unwrap_or_default();
            vec![(Role::Place, indent + &place_text(place, style)), (Role::Source, text)]
        }
        LineKind::Inlined { function, call } => {
            let call = call.as_ref().map(|call| format!(" at {}", place_text(call, style))).unwrap_or_default();
            vec![(Role::Inlined, format!("{indent}[{function}, inlined{call}]"))]
        }
        LineKind::Instruction(instruction) => of_instruction(annotation, instruction, style),
    };
    let all = all.into_iter().filter(|(_, text)| !text.is_empty());
    all.map(|(role, text)| Piece { role, text: printable(&text).into() }).collect()
}

/// `file.c:12`, which may not be printable.
pub(super) fn place_text(place: &Place, style: Style) -> String {
    let file = if style.full_paths { &place.file } else { place.file.rsplit('/').next().unwrap_or_default() };
    place.line.map_or_else(|| format!("{file}:?"), |line| format!("{file}:{line}"))
}

fn of_instruction(annotation: &Annotation, instruction: &Instruction, style: Style) -> Vec<(Role, String)> {
    let Some(Text { bytes, mnemonic, operands, reference }) = &instruction.text else {
        let has_name = matches!(annotation.function, Cell::Function { .. });
        let text = has_name.then(|| format!("{CODE_INDENT}<+{:#x}>", instruction.offset));
        return vec![(Role::Comment, text.unwrap_or_default())];
    };
    let at = |line: Option<usize>| annotation.lines.get(line?)?.instruction();
    let (target, comment) = match (reference, at(instruction.jump)) {
        (_, Some(target)) if style.offsets => (address(target, style), String::new()),
        (_, Some(target)) => (format!("{:x} <+{:#x}>", target.address, target.offset), String::new()),
        (Some(reference), _) if reference.is_target => (reference_text(reference), String::new()),
        (Some(reference), _) => (String::new(), format!("  # {}", reference_text(reference))),
        (None, _) => Default::default(),
    };
    let mark = match (instruction.flow, at(instruction.jump)) {
        _ if !style.offsets => CODE_INDENT,
        (_, Some(target)) if target.offset > instruction.offset => "↓ ",
        (_, Some(_)) => "↑ ",
        (Flow::Call(_) | Flow::Jump(_) | Flow::Branch(_) | Flow::Indirect, _) => "→ ",
        (Flow::Return, _) => "← ",
        (Flow::Next | Flow::Stop, _) => CODE_INDENT,
    };
    let encoding: String = bytes.iter().filter(|_| style.bytes).map(|byte| format!("{byte:02x} ")).collect();
    let is_alone = operands.is_empty() && target.is_empty();
    let skid = at(instruction.culprit).map(|culprit| format!("  (probably skid from {})", address(culprit, style)));
    vec![
        (Role::Bytes, if style.bytes { format!("{CODE_INDENT}{encoding:0$}", 3 * USUAL_BYTES) } else { encoding }),
        (Role::Mnemonic, if is_alone { format!("{mark}{mnemonic}") } else { format!("{mark}{mnemonic:6} ") }),
        (Role::Operands, operands.clone()),
        (Role::Target, target),
        (Role::Comment, comment),
        (Role::Skid, skid.unwrap_or_default()),
    ]
}

fn reference_text(Reference { address, symbol, .. }: &Reference) -> String {
    let symbol = symbol.as_ref().map(|(name, inside)| match inside {
        0 => format!("<{name}>"),
        _ => format!("<{name}+{inside:#x}>"),
    });
    address.map(|address| format!("{address:x}")).into_iter().chain(symbol).collect::<Vec<_>>().join(" ")
}
