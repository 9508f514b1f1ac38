//! A function's instructions, its cold parts included, in basic blocks.

use std::ops::Range;

use object::{Endianness, elf};

use super::extra::{self, Extra};
use super::factors;
use crate::elf::Elf;
use crate::instructions::{Effect, Flow, Instruction};
use crate::unwind::Arch;

/// The largest function that is followed, in bytes.
const MAX_SIZE: u64 = 256 << 10;
/// The most edges from jumps through tables to their possible targets.
const MAX_GUESSED_EDGES: usize = 1 << 16;

pub(super) struct Block {
    pub instructions: Range<usize>,
    pub successors: Vec<usize>,
    /// It only fills the room before an aligned block.
    pub is_padding: bool,
}

pub(super) struct Code {
    pub arch: Arch,
    /// The first is the function's entry.
    pub instructions: Vec<Instruction>,
    pub extras: Vec<Option<Extra>>,
    /// What the result of each is a multiple of, where its operands alone do not show that.
    pub factors: Vec<Option<u64>>,
    pub blocks: Vec<Block>,
    /// Each instruction's address and index, by address.
    by_address: Vec<(u64, usize)>,
}

impl Code {
    /// Compilers list the part with the entry first.
    pub fn decode(image: &Elf, parts: &[Range<u64>]) -> Option<Self> {
        let arch = match (image.machine, image.is_64, image.endian) {
            (elf::EM_X86_64, true, _) => Arch::X86_64,
            (elf::EM_AARCH64, true, Endianness::Little) => Arch::Aarch64,
            _ => return None,
        };
        let (mut instructions, mut extras, mut room) = (Vec::new(), Vec::new(), MAX_SIZE);
        for part in parts {
            let size = part.end - part.start;
            room = room.checked_sub(size)?;
            let (first, bytes) = image.code_around(part.start, size);
            let (mut bytes, mut address) = (bytes.get((part.start - first) as usize..)?, part.start);
            while let Some(next) = Instruction::decode(arch, address, bytes) {
                extras.push((next.effect == Effect::Other).then(|| extra::decode(arch, bytes)).flatten());
                (bytes, address) = (bytes.get(next.length.into()..)?, next.end());
                instructions.push(next);
            }
        }
        let mut by_address: Vec<_> = instructions.iter().map(|instruction| instruction.address).zip(0..).collect();
        by_address.sort_unstable();
        let mut code = Self { arch, instructions, extras, factors: Vec::new(), blocks: Vec::new(), by_address };
        code.find_blocks();
        code.guess_table_targets();
        let blocks = code.blocks.iter().map(|block| &code.instructions[block.instructions.clone()]);
        code.factors = blocks.flat_map(factors::in_block).collect();
        Some(code)
    }

    /// The instructions that start within some addresses.
    pub fn within(&self, addresses: Range<u64>) -> impl Iterator<Item = usize> {
        let from = &self.by_address[self.by_address.partition_point(|(address, _)| *address < addresses.start)..];
        from.iter().take_while(move |(address, _)| *address < addresses.end).map(|(_, index)| *index)
    }

    /// Where a jump goes, if that is within the function.
    pub fn target(&self, at: usize) -> Option<usize> {
        match self.instructions[at].flow {
            Flow::Jump(target) | Flow::Branch(target) => self.within(target..target.saturating_add(1)).next(),
            _ => None,
        }
    }

    fn falls_through(&self, at: usize) -> bool {
        let instruction = &self.instructions[at];
        instruction.flow.falls_through()
            && self.instructions.get(at + 1).is_some_and(|next| next.address == instruction.end())
    }

    fn is_idle(&self, at: usize) -> bool {
        let Instruction { flow, memory, written, effect, .. } = self.instructions[at];
        matches!(flow, Flow::Next | Flow::Stop) && memory.is_none() && written == 0 && effect == Effect::Other
    }

    fn find_blocks(&mut self) {
        let count = self.instructions.len();
        let ends = |at: &usize| !self.falls_through(*at) || matches!(self.instructions[*at].flow, Flow::Branch(_));
        let after_ends = (0..count).filter(ends).map(|at| at + 1);
        let mut starts: Vec<_> = (0..count).filter_map(|at| self.target(at)).chain(after_ends).chain([0]).collect();
        starts.sort_unstable();
        starts.dedup();
        let block = |pair: &[usize]| {
            let (instructions, last) = (pair[0]..pair[1], pair[1] - 1);
            let next = [self.falls_through(last).then_some(pair[1]), self.target(last)];
            let successors = next.into_iter().flatten().filter_map(|at| starts.binary_search(&at).ok()).collect();
            let is_padding = pair[0] > 0 && instructions.clone().all(|at| self.is_idle(at));
            Block { instructions, successors, is_padding }
        };
        self.blocks = starts.windows(2).map(block).collect();
    }

    /// A jump through a table may go to any block that nothing else leads to.
    fn guess_table_targets(&mut self) {
        let mut is_reached = vec![false; self.blocks.len()];
        for (number, block) in self.blocks.iter().enumerate() {
            if !block.is_padding || is_reached[number] {
                block.successors.iter().filter(|&&next| next > number).for_each(|&next| is_reached[next] = true);
            }
        }
        let mut is_jumped_to = is_reached;
        (self.blocks.iter().enumerate())
            .flat_map(|(number, block)| block.successors.iter().filter(move |&&next| next < number))
            .for_each(|&next| is_jumped_to[next] = true);
        let orphans = (1..self.blocks.len()).filter(|&number| !is_jumped_to[number] && !self.blocks[number].is_padding);
        let orphans: Vec<_> = orphans.collect();
        let is_table_jump = |block: &Block| self.instructions[block.instructions.end - 1].flow == Flow::Indirect;
        let jumps: Vec<_> = (0..self.blocks.len()).filter(|&number| is_table_jump(&self.blocks[number])).collect();
        if jumps.len().saturating_mul(orphans.len()) <= MAX_GUESSED_EDGES {
            jumps.into_iter().for_each(|number| self.blocks[number].successors.clone_from(&orphans));
        }
    }
}
