//! Unwind rules from tables and from instructions, and following them.

use tachy_symbols::unwind::{Arch, Memory, Registers, Rules, rules_in_generated};

use super::super::{PART_END, Target, parts, words};

const STACK: u64 = 0x7000;

/// `push %rbp; mov %rsp,%rbp; push %rbx; sub $24,%rsp; call; test; je; add $24,%rsp; pop %rbx; pop %rbp; ret; leave; ret`
pub const X86_CODE: &[u8] =
    b"\x55\x48\x89\xe5\x53\x48\x83\xec\x18\xe8\0\0\0\0\x85\xc0\x74\x07\x48\x83\xc4\x18\x5b\x5d\xc3\xc9\xc3";
/// `stp x29,x30,[sp,#-32]!; mov x29,sp; sub sp,sp,#16; bl; cbz; add sp,sp,#16; ldp x29,x30,[sp],#32; ret`
pub const ARM_CODE: &[u8] = b"\xfd\x7b\xbe\xa9\xfd\x03\0\x91\xff\x43\0\xd1\x01\0\0\x94\x20\0\0\xb4\xff\x43\0\x91\
    \xfd\x7b\xc2\xa8\xc0\x03\x5f\xd6";

/// A function's `.eh_frame`, its code, and a stack whose first words are also the registers.
pub const UNWIND: Target = Target {
    name: "unwind",
    run: |bytes| {
        let [table, code, stack] = parts(bytes);
        let mut steps = 0;
        for (arch, offset) in [Arch::X86_64, Arch::Aarch64].into_iter().flat_map(|arch| OFFSETS.map(|at| (arch, at))) {
            let next = code.get(offset..).unwrap_or_default();
            steps += follow(arch, &rules_in_generated(arch, table, [code, next], offset as u64, offset == 14), stack);
        }
        steps > 0
    },
    seeds: || {
        let stack = words(&Vec::from_iter((0..40).map(|index| STACK + 8 * (index % 9))));
        [X86_CODE, ARM_CODE].map(|code| [&frame_table(true), code, &stack].join(PART_END)).into()
    },
};

const OFFSETS: [usize; 6] = [0, 1, 4, 14, 20, 64];

/// Takes a step by each rule, and returns how many could be taken. One that cannot leaves the registers alone.
pub fn follow(arch: Arch, rules: &Rules, stack: &[u8]) -> usize {
    let rules = match rules {
        Rules::Certain(rule) => std::slice::from_ref(rule),
        Rules::Guesses(rules) => rules,
        Rules::Outermost | Rules::Unknown => &[],
    };
    let (memory, mut before) = (Memory { start: STACK, bytes: stack }, Registers::at(0x1000));
    (0..32).for_each(|register| before.set(register, memory.word(STACK + 8 * u64::from(register))));
    before.set(arch.sp(), before.get(arch.sp()).or(Some(STACK)));
    let values = |registers: &Registers| (registers.pc, Vec::from_iter((0..33).map(|number| registers.get(number))));
    let steps = rules.iter().filter(|rule| {
        let mut after = before;
        rule.step(&mut after, memory).inspect_err(|_| assert_eq!(values(&after), values(&before))).is_ok()
    });
    steps.count()
}

/// An `.eh_frame` or `.debug_frame` for 128 bytes at 0x100, with every way to recover a register.
pub fn frame_table(is_for_exceptions: bool) -> Vec<u8> {
    let entry = |id: u32, body: &[u8]| [&(body.len() as u32 + 4).to_le_bytes()[..], &id.to_le_bytes(), body].concat();
    let common = entry(if is_for_exceptions { 0 } else { u32::MAX }, b"\x01\0\x01\x78\x10\x0c\x07\x08\x90\x01\0\0");
    let program = b"\x41\x0e\x10\x86\x02\x43\x0d\x06\x0a\x09\x03\x01\x14\x0c\x01\x07\x0d\x48\x10\x03\x02\x77\x08\
        \x16\x0e\x03\x23\x08\x06\x0f\x06\x77\x08\x80\0\x1a\x06\x48\x0b\xc6";
    let back = if is_for_exceptions { common.len() as u32 + 4 } else { 0 };
    [common, entry(back, &[&words(&[0x100, 128])[..], program].concat()), vec![0; 4]].concat()
}
