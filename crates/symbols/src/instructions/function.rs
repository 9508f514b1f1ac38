//! A function's instructions, decoded from its start, since x86 code cannot be read backwards.

use std::ops::Range;

use super::{Flow, Instruction, extent};
use crate::Binary;
use crate::unwind::Arch;

/// The largest function that is decoded, in bytes.
pub(crate) const MAX_SIZE: u64 = 1 << 20;

/// The instructions of one function, and the jumps between them.
#[derive(Clone, Debug)]
pub struct Function {
    arch: Arch,
    instructions: Vec<Instruction>,
    /// Each direct jump's target and its own index, in order.
    jumps: Vec<(u64, usize)>,
}

impl Function {
    /// Decodes `bytes`, which start at `address`.
    pub fn decode(arch: Arch, address: u64, bytes: &[u8]) -> Self {
        let (mut instructions, mut jumps, mut done) = (Vec::new(), Vec::new(), 0);
        while let Some(next) = Instruction::decode(arch, address.wrapping_add(done as u64), &bytes[done..]) {
            if let Flow::Jump(target) | Flow::Branch(target) = next.flow {
                jumps.push((target, instructions.len()));
            }
            done += usize::from(next.length);
            instructions.push(next);
        }
        jumps.sort_unstable();
        Self { arch, instructions, jumps }
    }

    /// What its registers' numbers mean.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// In order of address, without gaps.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The addresses that it covers.
    pub fn addresses(&self) -> Range<u64> {
        let (first, last) = (self.instructions.first(), self.instructions.last());
        first.map_or(0, |first| first.address)..last.map_or(0, Instruction::end)
    }

    /// The index of the instruction that starts at an address.
    pub fn index_of(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, |instruction| instruction.address).ok()
    }

    /// The indexes of the instructions that may run just before one: its neighbour first, then the direct jumps to it.
    /// Jumps through tables, and from other functions, are not known.
    pub fn predecessors(&self, index: usize) -> impl Iterator<Item = usize> + '_ {
        let address = self.instructions.get(index).map(|instruction| instruction.address);
        let falls_through = |before: &usize| self.instructions.get(*before).is_some_and(|it| it.flow.falls_through());
        let jumps = &self.jumps[self.jumps.partition_point(|(target, _)| Some(*target) < address)..];
        let jumps = jumps.iter().take_while(move |(target, _)| Some(*target) == address).map(|(_, from)| *from);
        index.checked_sub(1).filter(falls_through).into_iter().chain(jumps)
    }
}

impl Binary {
    /// The function that holds a location, by its symbol or else by its unwind table. `None` if it has neither, if
    /// the file's code is missing, or if it is for another architecture. It is decoded on every call.
    ///
    /// [`address_of`](Self::address_of) gives the address of the location's own instruction.
    pub fn function_at(&self, location: u64) -> Option<Function> {
        let (image, address) = (self.files.image.as_ref()?, self.address_of(location)?);
        let arch = extent::arch_of(image)?;
        let by_symbol = self.symbol_at(location).and_then(|symbol| {
            let start = address.checked_sub(location - symbol.start)?;
            Some(start..start.checked_add(symbol.size)?)
        });
        let addresses = by_symbol.or_else(|| extent::by_unwind_table(image, address))?;
        let size = addresses.end.checked_sub(addresses.start).filter(|size| *size <= MAX_SIZE)?;
        let (first, bytes) = image.code_around(addresses.start + size / 2, size / 2 + 1);
        let bytes = bytes.get(usize::try_from(addresses.start.checked_sub(first)?).ok()?..)?;
        let function = Function::decode(arch, addresses.start, &bytes[..bytes.len().min(size as usize)]);
        function.addresses().contains(&address).then_some(function)
    }
}
