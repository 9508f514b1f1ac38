//! What a sample holds for unwinding.

use tachy_format::{Attr, Header, Sample, SampleType};

use crate::{Arch, Memory, Registers};

const ABI_64: u64 = 2;
/// The DWARF number of each of x86's registers, in the kernel's order. The instruction pointer is the ninth.
const X86_COLUMNS: [u8; 24] =
    [0, 3, 2, 1, 4, 5, 6, 7, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13, 14, 15];
const NONE: u8 = u8::MAX;
const X86_PC: u8 = 8;
const ARM_PC: u8 = 32;

/// A recording's architecture, if it can be unwound. One that does not say is taken to be from a machine like this.
pub fn arch_of(header: &Header) -> Option<Arch> {
    Arch::named(header.features.arch.as_deref().unwrap_or(std::env::consts::ARCH))
}

/// Whether an event's samples have a copy of the user stack, to be unwound.
#[inline]
pub fn has_copies(attr: &Attr) -> bool {
    attr.sample_type.contains(SampleType::REGS_USER | SampleType::STACK_USER)
}

/// The user registers and stack of a sample, if it is of a 64-bit task.
pub fn sampled_state<'a>(arch: Arch, attr: &Attr, sample: &Sample<'a>) -> Option<(Registers, Memory<'a>)> {
    let (mut registers, mut pc) = (Registers::at(0), None);
    let numbers = (0..=ARM_PC).filter(|number| attr.sample_regs_user >> number & 1 != 0);
    for (number, value) in numbers.zip(sample.user_regs.values.iter()) {
        match (arch, number) {
            (Arch::X86_64, X86_PC) | (Arch::Aarch64, ARM_PC) => pc = Some(value),
            (Arch::X86_64, _) => {
                registers.set(X86_COLUMNS.get(usize::from(number)).copied().unwrap_or(NONE), Some(value))
            }
            (Arch::Aarch64, _) => registers.set(number, Some(value)),
        }
    }
    registers.pc = pc.filter(|_| sample.user_regs.abi == ABI_64)?;
    Some((registers, Memory { start: registers.get(arch.sp())?, bytes: sample.user_stack.bytes() }))
}
