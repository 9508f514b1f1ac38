//! One step from a frame to its caller.

use gimli::{EndianSlice, EvaluationResult, LittleEndian, Location, Value};

use super::Arch;

/// x0 to x30, the stack pointer, and a column for the address that a signal interrupted.
const COLUMNS: usize = 33;
/// Real expressions have about ten operations, but one may loop.
const MAX_OPERATIONS: u32 = 256;
/// Pointer authentication signs a return address in the bits above these.
const ARM_ADDRESS_BITS: u64 = (1 << 48) - 1;

/// The registers of one frame, as far as they are known.
#[derive(Clone, Copy, Debug)]
pub struct Registers {
    /// The frame's address in its function.
    pub pc: u64,
    values: [u64; COLUMNS],
    known: u64,
}

impl Registers {
    /// With only the address known.
    pub fn at(pc: u64) -> Self {
        Self { pc, values: [0; COLUMNS], known: 0 }
    }

    /// A register's value.
    #[inline]
    pub fn get(&self, register: u8) -> Option<u64> {
        self.values.get(usize::from(register)).copied().filter(|_| self.known >> register & 1 != 0)
    }

    /// Sets a register, or forgets it.
    #[inline]
    pub fn set(&mut self, register: u8, value: Option<u64>) {
        if let Some(slot) = self.values.get_mut(usize::from(register)) {
            *slot = value.unwrap_or(0);
            self.known = self.known & !(1 << register) | u64::from(value.is_some()) << register;
        }
    }
}

/// A copy of part of a stack.
#[derive(Clone, Copy, Debug)]
pub struct Memory<'a> {
    /// The address of its first byte.
    pub start: u64,
    /// The bytes.
    pub bytes: &'a [u8],
}

impl Memory<'_> {
    /// The word at an address.
    #[inline]
    pub fn word(&self, address: u64) -> Option<u64> {
        let rest = self.bytes.get(usize::try_from(address.checked_sub(self.start)?).ok()?..)?;
        Some(u64::from_le_bytes(*rest.first_chunk()?))
    }
}

/// Why a step could not be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stuck {
    /// It needs memory that was not copied.
    NotCopied,
    /// It needs a register whose value is not known, or makes no sense.
    Unknown,
}

/// How a value of the caller's is found. Offsets are from the canonical frame address (CFA).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Recovery {
    Lost,
    SavedAt(i64),
    Is(i64),
    /// Another register's value, plus this.
    From(u8, i64),
    SavedAtExpression(Box<[u8]>),
    IsExpression(Box<[u8]>),
}

/// How to get from a frame's registers to its caller's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    pub(super) arch: Arch,
    /// Only `From` and `IsExpression` make sense here.
    pub(super) cfa: Recovery,
    /// Registers that are not listed keep their values.
    pub(super) registers: Vec<(u8, Recovery)>,
    pub(super) return_column: u8,
    /// The caller was interrupted by a signal, so its address follows no call.
    pub is_signal_frame: bool,
    pub(super) loses_stack_pointer: bool,
}

impl Rule {
    /// A frame that ends this far above a register.
    pub(super) fn new(arch: Arch, base: u8, offset: i64) -> Self {
        let (cfa, return_column) = (Recovery::From(base, offset), arch.return_address());
        Self { arch, cfa, registers: Vec::new(), return_column, is_signal_frame: false, loses_stack_pointer: false }
    }

    /// The register that the frame ends above, and how far.
    pub(crate) fn frame_end(&self) -> Option<(u8, i64)> {
        if let Recovery::From(register, offset) = self.cfa { Some((register, offset)) } else { None }
    }

    pub(super) fn saved(mut self, register: u8, offset: i64) -> Self {
        self.registers.push((register, Recovery::SavedAt(offset)));
        self
    }

    /// The registers that the kernel saved for a signal: a word for each of `order`, from `offset` above the stack
    /// pointer. The last is the interrupted address.
    pub(super) fn of_signal(arch: Arch, offset: i64, order: &[u8]) -> Self {
        let saved = order.iter().zip((offset..).step_by(8)).map(|(register, at)| (*register, Recovery::SavedAt(at)));
        let return_column = order[order.len() - 1];
        Self { registers: saved.collect(), return_column, is_signal_frame: true, ..Self::new(arch, arch.sp(), 0) }
    }

    /// Whether it cannot be followed without the frame pointer's value.
    pub fn needs_frame_pointer(&self) -> bool {
        matches!(self.cfa, Recovery::From(base, _) if base == self.arch.fp())
    }

    /// Makes `registers` the caller's, and returns the address that its return address was read from, or 0. They are
    /// left as they were if it fails.
    #[inline]
    pub fn step(&self, registers: &mut Registers, memory: Memory<'_>) -> Result<u64, Stuck> {
        let (cfa, sp) = (self.frame_address(registers, memory)?, self.arch.sp());
        let (slot, address) = match self.registers.iter().find(|(register, _)| *register == self.return_column) {
            Some((_, Recovery::SavedAt(offset))) => {
                let slot = cfa.wrapping_add_signed(*offset);
                // On Arm, an epilogue may have loaded it and given the slot up.
                let is_restored = self.arch == Arch::Aarch64 && registers.get(sp).is_some_and(|sp| slot < sp);
                let address = if is_restored { registers.get(self.return_column) } else { memory.word(slot) };
                (slot, address.ok_or(Stuck::NotCopied)?)
            }
            Some((_, other)) => (0, other.value(cfa, registers, memory)?),
            None => (0, registers.get(self.return_column).ok_or(Stuck::Unknown)?),
        };
        let (mut before, lowest) = (None, registers.get(sp).unwrap_or(0));
        if self.registers.iter().any(|(_, how)| !matches!(how, Recovery::SavedAt(_) | Recovery::Lost)) {
            before = Some(*registers);
        }
        registers.set(sp, Some(cfa).filter(|_| !self.loses_stack_pointer));
        for (register, how) in &self.registers {
            match (how, &before) {
                // Compilers do not say that an epilogue has popped a register.
                (Recovery::SavedAt(offset), _) if cfa.wrapping_add_signed(*offset) < lowest => {}
                (Recovery::SavedAt(offset), _) => {
                    registers.set(*register, memory.word(cfa.wrapping_add_signed(*offset)))
                }
                (_, Some(before)) => registers.set(*register, how.value(cfa, before, memory).ok()),
                (_, None) => registers.set(*register, None),
            }
        }
        if !self.is_signal_frame || self.arch == Arch::X86_64 {
            // The caller's own return address was lost when it made its call.
            registers.set(self.arch.return_address(), None);
        }
        registers.pc = if self.arch == Arch::Aarch64 { address & ARM_ADDRESS_BITS } else { address };
        Ok(slot)
    }

    #[inline]
    fn frame_address(&self, registers: &Registers, memory: Memory<'_>) -> Result<u64, Stuck> {
        match self.cfa {
            Recovery::From(base, offset) => match registers.get(base) {
                Some(base) => Ok(base.wrapping_add_signed(offset)),
                // After a step by frame pointer: that points at where this frame saved its caller's.
                None if base == self.arch.sp() => {
                    let saved = self.registers.iter().find(|(register, _)| *register == self.arch.fp());
                    match (saved, registers.get(self.arch.fp())) {
                        (Some((_, Recovery::SavedAt(at))), Some(fp)) => Ok(fp.wrapping_add_signed(at.wrapping_neg())),
                        _ => Err(Stuck::Unknown),
                    }
                }
                None => Err(Stuck::Unknown),
            },
            Recovery::IsExpression(ref code) => evaluate(code, None, self.arch, registers, memory),
            _ => Err(Stuck::Unknown),
        }
    }
}

impl Recovery {
    fn value(&self, cfa: u64, registers: &Registers, memory: Memory<'_>) -> Result<u64, Stuck> {
        // Only x86 names its instruction pointer in expressions, and only for the CFA.
        let evaluate = |code| evaluate(code, Some(cfa), Arch::Aarch64, registers, memory);
        match self {
            Self::Lost => Err(Stuck::Unknown),
            Self::SavedAt(offset) => memory.word(cfa.wrapping_add_signed(*offset)).ok_or(Stuck::NotCopied),
            Self::Is(offset) => Ok(cfa.wrapping_add_signed(*offset)),
            Self::From(other, offset) => Ok(registers.get(*other).ok_or(Stuck::Unknown)?.wrapping_add_signed(*offset)),
            Self::SavedAtExpression(code) => memory.word(evaluate(code)?).ok_or(Stuck::NotCopied),
            Self::IsExpression(code) => evaluate(code),
        }
    }
}

#[cold]
fn evaluate(
    code: &[u8],
    cfa: Option<u64>,
    arch: Arch,
    registers: &Registers,
    memory: Memory<'_>,
) -> Result<u64, Stuck> {
    let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 4, address_size: 8 };
    let mut evaluation = gimli::Evaluation::new(EndianSlice::new(code, LittleEndian), encoding);
    evaluation.set_max_iterations(MAX_OPERATIONS);
    cfa.inspect(|cfa| evaluation.set_initial_value(*cfa));
    let mut state = evaluation.evaluate();
    loop {
        state = match state.map_err(|_| Stuck::Unknown)? {
            EvaluationResult::Complete => break,
            EvaluationResult::RequiresMemory { address, size, .. } => {
                let word = memory.word(address).ok_or(Stuck::NotCopied)?;
                evaluation
                    .resume_with_memory(Value::Generic(word & (u64::MAX >> (64 - 8 * u32::from(size.clamp(1, 8))))))
            }
            EvaluationResult::RequiresRegister { register, .. } => {
                let value = match u8::try_from(register.0) {
                    Ok(column) if arch == Arch::X86_64 && column == arch.return_address() => Some(registers.pc),
                    column => column.ok().and_then(|column| registers.get(column)),
                };
                evaluation.resume_with_register(Value::Generic(value.ok_or(Stuck::Unknown)?))
            }
            _ => return Err(Stuck::Unknown),
        };
    }
    match evaluation.as_result() {
        [gimli::Piece { location: Location::Address { address }, .. }] => Ok(*address),
        _ => Err(Stuck::Unknown),
    }
}
