//! The fields that come from the program's files: a sample's instruction, and its line of source.

use std::sync::Arc;

use hashbrown::HashMap;
use tachy_analysis::Resolver;
use tachy_analysis::annotate::{Flow, SourceLines, Text as Spelled};
use tachy_tasks::{DsoId, Place, Thread};

use super::carry::{Gap, SourceLine};
use super::fields::Fields;
use super::printer::Parts;
use super::sample::Entry;
use super::text::Text;
use crate::printable;

/// When a worker knows more places than this, it forgets them all.
const MAX_PLACES: usize = 1 << 17;

pub(super) struct Instruction {
    pub length: u64,
    /// Its bytes in hexadecimal, with spaces between them.
    pub bytes: String,
    pub text: String,
    /// The next one does not run after it.
    pub always_branches: bool,
}

/// What one worker has read of the files.
#[derive(Default)]
pub(super) struct Code {
    instructions: HashMap<(DsoId, u64), Option<Arc<Instruction>>>,
    lines: HashMap<(DsoId, u64), Option<Arc<SourceLine>>>,
    files: SourceLines,
}

fn remembered<T: Clone>(
    known: &mut HashMap<(DsoId, u64), Option<T>>,
    place: &Place<'_>,
    find: impl FnOnce() -> Option<T>,
) -> Option<T> {
    if known.len() > MAX_PLACES {
        known.clear();
    }
    known.entry((place.dso()?.id, place.offset())).or_insert_with(find).clone()
}

impl Code {
    pub fn instruction(
        &mut self,
        thread: &Thread,
        place: &Place<'_>,
        resolver: &mut Resolver,
    ) -> Option<Arc<Instruction>> {
        remembered(&mut self.instructions, place, || {
            let (spelled, flow) = resolver.instruction(thread, place)?;
            Some(Arc::new(Instruction {
                length: spelled.bytes.len().max(1) as u64,
                bytes: spelled.bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" "),
                text: printable(&disassembly(spelled)).into(),
                always_branches: !matches!(flow, Flow::Next | Flow::Branch(_) | Flow::Stop),
            }))
        })
    }
}

fn disassembly(Spelled { mnemonic, operands, reference, .. }: Spelled) -> String {
    let target = reference.filter(|it| it.is_target).map(|it| match it.symbol {
        Some((name, inside)) => format!("{name}+{inside:#x}"),
        None => format!("{:#x}", it.address.unwrap_or(0)),
    });
    format!("{mnemonic} {operands}{}", target.unwrap_or_default()).trim_end().into()
}

impl Parts<'_> {
    /// Appends those of `insnlen`, `insn` and `disasm` that are chosen.
    pub(super) fn put_instruction(&mut self, entry: &Entry<'_>, out: &mut Vec<u8>) {
        if !entry.has(Fields::INSTRUCTION) {
            return;
        }
        let place = self.names.resolver.locate(entry.thread, entry.sample.mode(), entry.sample.ip);
        let instruction = self.code.instruction(entry.thread, &place, &mut self.names.resolver);
        if entry.has(Fields::INSNLEN) {
            out.put(" ilen: ").decimal(0, instruction.as_ref().map_or(0, |it| it.length));
        }
        let Some(instruction) = instruction else { return };
        if entry.has(Fields::INSN) {
            out.put(" insn: ").put(&instruction.bytes);
        }
        if entry.has(Fields::DISASM) {
            out.put("\t\t").put(&instruction.text);
        }
    }

    /// Leaves a gap for the `srccode` field of a place.
    pub(super) fn put_source_code(&mut self, entry: &Entry<'_>, place: &Place<'_>, out: &mut [u8]) {
        let (Code { lines, files, .. }, resolver) = (&mut self.code, &mut self.names.resolver);
        let line = remembered(lines, place, || {
            let innermost = resolver.source_frames(entry.thread, place, false).into_iter().next()?;
            let (path, number) = innermost.file.zip(innermost.line)?;
            let text = format!("|{number:<8} {}\n", printable(&files.get(&path, number)?));
            Some(Arc::new(SourceLine { path, text }))
        });
        line.into_iter().for_each(|line| self.gaps.leave(out, Gap::Source(entry.sample.tid, line)));
    }
}
