//! Machine instructions of x86-64 and 64-bit Arm, reduced to what they do to memory and to the general registers.
//!
//! Registers have their DWARF numbers. Addresses are the file's own, as objdump shows them.

mod aarch64;
mod address;
pub(crate) mod extent;
mod function;
mod x86_64;

pub use address::{Address, Base, Extension, Index};
pub use function::Function;
pub(crate) use function::MAX_SIZE;

use crate::unwind::Arch;

/// One decoded instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Where its first byte is.
    pub address: u64,
    /// In bytes.
    pub length: u8,
    /// Where the processor goes next.
    pub flow: Flow,
    /// Its access to memory. Of two, the one that is not to the stack, or else the write. A prefetch has none.
    pub memory: Option<Access>,
    /// A bit for each general register that it may change. For a call, also those that a callee need not keep.
    pub written: u32,
    /// What it puts in one of those registers, or takes from one.
    pub effect: Effect,
    /// Whether x86 processors may run it and a conditional jump after it as one.
    pub can_fuse: bool,
}

/// Where the processor goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// To the next one.
    Next,
    /// To this address.
    Jump(u64),
    /// To this address, or to the next instruction.
    Branch(u64),
    /// To a function, whose address is given if it is fixed, and then to the next instruction.
    Call(Option<u64>),
    /// To the caller.
    Return,
    /// To an address from a register or from memory.
    Indirect,
    /// Nowhere: it traps, or is no instruction.
    Stop,
}

/// An instruction's access to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// By the registers as they are before the instruction. `None` for a gather or scatter, which has many.
    pub address: Option<Address>,
    /// In bytes, or 0 if that is not fixed.
    pub width: u16,
    /// Whether it may read.
    pub reads: bool,
    /// Whether it may write.
    pub writes: bool,
    /// Whether it is atomic, or half of an exclusive pair.
    pub is_locked: bool,
    /// Whether it is a string instruction with `rep`, which can be interrupted between two elements.
    pub is_repeated: bool,
    /// What the instruction adds to the base register, if it moves that by a fixed amount.
    pub write_back: Option<i64>,
}

/// The simple things that an instruction may do with a general register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant's line says what its fields are")]
pub enum Effect {
    /// All 64 bits of `from` go to `to`.
    Copy { to: u8, from: u8 },
    /// `to` becomes `from` plus a number, in 64 bits.
    AddConstant { to: u8, from: u8, amount: i64 },
    /// `to` becomes any other sum that has the form of an address: `lea`, `adrp`, `add`, a left shift, an extension.
    Compute { to: u8, value: Address },
    /// `to` becomes a number.
    Constant { to: u8, value: u64 },
    /// `to` becomes the bits of `from` that are in `mask`, moved down by `shift`.
    Extract { to: u8, from: u8, mask: u64, shift: u8 },
    /// `to` becomes what was read. For a pair, `to` gets the first half and `second` the rest.
    Load { to: u8, second: Option<u8> },
    /// `from` is what is written. For a pair, `from` is the first half and `second` the rest.
    Store { from: u8, second: Option<u8> },
    /// Anything else, or nothing. See [`Instruction::written`].
    Other,
}

impl Instruction {
    /// The instruction that `bytes` starts with, which is at `address`. `None` if they end within it.
    pub fn decode(arch: Arch, address: u64, bytes: &[u8]) -> Option<Self> {
        match arch {
            Arch::X86_64 => x86_64::decode(address, bytes),
            Arch::Aarch64 => aarch64::decode(address, bytes),
        }
    }

    /// The address after its last byte.
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.length.into())
    }

    /// Whether it may change a register.
    pub fn writes(&self, register: u8) -> bool {
        self.written.checked_shr(register.into()).is_some_and(|bits| bits & 1 != 0)
    }

    /// One that could do anything to the registers.
    fn unknown(address: u64, length: u8, flow: Flow) -> Self {
        Self { address, length, flow, memory: None, written: u32::MAX, effect: Effect::Other, can_fuse: false }
    }
}

impl Flow {
    /// Whether the next instruction may run after this one.
    pub fn falls_through(self) -> bool {
        matches!(self, Self::Next | Self::Branch(_) | Self::Call(_))
    }
}

impl Effect {
    /// The plainest effect that gives `to` this value.
    fn sum(to: u8, value: Address) -> Self {
        match value {
            Address { base: Base::Register(from), index: None, displacement, is_32_bit: false, .. } => {
                if displacement == 0 {
                    Self::Copy { to, from }
                } else {
                    Self::AddConstant { to, from, amount: displacement }
                }
            }
            _ => Self::Compute { to, value },
        }
    }
}
