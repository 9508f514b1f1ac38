//! Decoding instructions of both architectures from their bytes.

use tachy_symbols::instructions::{Address, Base, Effect, Extension, Flow, Function, Instruction};
use tachy_symbols::unwind::Arch;

const START: u64 = 4096;

fn bytes(hex: &str) -> Vec<u8> {
    let digits = hex.replace(' ', "");
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

fn sum(address: Address) -> String {
    let base = match address.base {
        Base::None => address.is_thread_local.then(|| "thread".into()),
        Base::Register(base) => Some(format!("r{base}")),
        Base::Image => Some("image".into()),
    };
    let index = address.index.map(|index| match index.extension {
        Extension::Whole => format!("r{}*{}", index.register, index.scale),
        Extension::Unsigned32 => format!("u{}*{}", index.register, index.scale),
        Extension::Signed32 => format!("s{}*{}", index.register, index.scale),
    });
    let terms = Vec::from_iter(base.into_iter().chain(index)).join("+");
    format!("{}{terms}{:+}", if address.is_32_bit { "low " } else { "" }, address.displacement)
}

/// The access, its write-back, and the registers that change.
fn access(instruction: &Instruction) -> String {
    let mut words = Vec::new();
    if let Some(access) = instruction.memory {
        words.push(format!("{}{}{}", &"R"[..access.reads.into()], &"W"[..access.writes.into()], access.width));
        words.extend(access.is_locked.then(|| "locked".into()));
        words.extend(access.is_repeated.then(|| "repeated".into()));
        words.push(format!("[{}]", access.address.map_or("?".into(), sum)));
        words.extend(access.write_back.map(|amount| format!("{amount:+}")));
    }
    words.extend((0..32).filter(|register| instruction.writes(*register)).map(|register| format!("r{register}")));
    words.join(" ")
}

fn effect(instruction: &Instruction) -> String {
    let also = |second: Option<u8>| second.map_or(String::new(), |second| format!(" r{second}"));
    match instruction.effect {
        Effect::Copy { to, from } => format!("r{to} = r{from}+0"),
        Effect::AddConstant { to, from, amount } => format!("r{to} = r{from}{amount:+}"),
        Effect::Compute { to, value } => format!("r{to} = {}", sum(value)),
        Effect::Constant { to, value } => format!("r{to} = {value:#x}"),
        Effect::Extract { to, from, mask, shift } => format!("r{to} = (r{from} & {mask:#x}) >> {shift}"),
        Effect::Load { to, second } => format!("load r{to}{}", also(second)),
        Effect::Store { from, second } => format!("store r{from}{}", also(second)),
        Effect::Other => String::new(),
    }
}

fn check(arch: Arch, describe: fn(&Instruction) -> String, cases: &[(&str, &str, &str)]) {
    let wrong = cases.iter().filter_map(|(text, hex, expected)| {
        let instruction = Instruction::decode(arch, START, &bytes(hex)).unwrap();
        assert_eq!(usize::from(instruction.length), hex.len() / 2, "{text}");
        let found = describe(&instruction);
        (found != *expected).then(|| format!("{text}: {found}, not {expected}"))
    });
    assert_eq!(Vec::from_iter(wrong), [""; 0]);
}

#[test]
fn x86_accesses() {
    let cases = [
        ("mov rax, [rbx+rcx*8+16]", "488b44cb10", "R8 [r3+r2*8+16] r0"),
        ("mov dword ptr [rdi-4], 1", "c747fc01000000", "W4 [r5-4]"),
        ("add [rip+256], rsi", "48013500010000", "RW8 [image+4359]"),
        ("mov eax, [rbp*4+4096]", "8b04ad00100000", "R4 [r6*4+4096] r0"),
        ("lock xadd [rdx], eax", "f00fc102", "RW4 locked [r1+0] r0"),
        ("xchg [rdx], rsi", "488732", "RW8 locked [r1+0] r4"),
        ("lock cmpxchg [rdi], edx", "f00fb117", "RW4 locked [r5+0] r0"),
        ("vmovdqu8 [rax]{k1}, zmm16", "62e17f497f00", "W1 [r0+0]"),
        ("cmp byte ptr [r12], 0", "41803c2400", "R1 [r12+0]"),
        ("vmovdqu ymm0, [rsi]", "c5fe6f06", "R32 [r4+0]"),
        ("mov rax, fs:[40]", "64488b042528000000", "R8 [thread+40] r0"),
        ("push rbx", "53", "W8 [r7-8] -8 r7"),
        ("pop rbx", "5b", "R8 [r7+0] +8 r3 r7"),
        ("push qword ptr [rax]", "ff30", "R8 [r0+0] r7"),
        ("call qword ptr [rax+8]", "ff5008", "R8 [r0+8] r0 r1 r2 r4 r5 r7 r8 r9 r10 r11"),
        ("rep stosq", "f348ab", "W8 repeated [r5+0] r2 r5"),
        ("lodsb", "ac", "R1 [r4+0] +1 r0 r4"),
        ("vpgatherdd ymm0, [rax+ymm1*4], ymm2", "c4e26d900488", "R4 [?]"),
        ("lea rax, [rbx+8]", "488d4308", "r0"),
        ("prefetcht0 [rax]", "0f1808", ""),
        ("nop dword ptr [rax]", "0f1f00", ""),
    ];
    check(Arch::X86_64, access, &cases);
}

#[test]
fn arm_accesses() {
    let cases = [
        ("ldr x0, [x1, x2, lsl #3]", "207862f8", "R8 [r1+r2*8+0] r0"),
        ("ldr w0, [x1, w2, sxtw #2]", "20d862b8", "R4 [r1+s2*4+0] r0"),
        ("ldrb w3, [x4, #7]", "831c4039", "R1 [r4+7] r3"),
        ("ldrsh x3, [x4, #-2]!", "83ec9f78", "R2 [r4-2] -2 r3 r4"),
        ("ldrsw x3, [x4]", "830080b9", "R4 [r4+0] r3"),
        ("str x0, [x1], #16", "200401f8", "W8 [r1+0] +16 r1"),
        ("str wzr, [sp, #12]", "ff0f00b9", "W4 [r31+12]"),
        ("stp x29, x30, [sp, #-32]!", "fd7bbea9", "W16 [r31-32] -32 r31"),
        ("ldp w1, w2, [x0, #8]", "01084129", "R8 [r0+8] r1 r2"),
        ("ldp q0, q1, [x0]", "000440ad", "R32 [r0+0]"),
        ("ldr d0, [x0, #8]", "000440fd", "R8 [r0+8]"),
        ("ld1 {v0.4s, v1.4s}, [x0], x2", "00a8c24c", "R32 [r0+0] r0"),
        ("ld1r {v0.4s}, [x0]", "00c8404d", "R4 [r0+0]"),
        ("st1 {v0.h}[1], [x0]", "0048000d", "W2 [r0+0]"),
        ("ldr x5, #64", "05020058", "R8 [image+4160] r5"),
        ("ldar w0, [x1]", "20fcdf88", "R4 [r1+0] r0"),
        ("stlrh w0, [x1]", "20fc9f48", "W2 [r1+0]"),
        ("ldapr x0, [x1]", "20c0bff8", "R8 [r1+0] r0"),
        ("ldaxr x0, [x1]", "20fc5fc8", "R8 locked [r1+0] r0"),
        ("stlxr w2, x0, [x1]", "20fc02c8", "W8 locked [r1+0] r2"),
        ("ldaddal x0, x2, [x1]", "2200e0f8", "RW8 locked [r1+0] r2"),
        ("stadd w0, [x1]", "3f0020b8", "RW4 locked [r1+0]"),
        ("casal w0, w2, [x1]", "22fce088", "RW4 locked [r1+0] r0"),
        ("casp x0, x1, x2, x3, [x4]", "827c2048", "RW16 locked [r4+0] r0 r1"),
        ("swpb w0, w2, [x1]", "22802038", "RW1 locked [r1+0] r2"),
        ("prfm pldl1keep, [x0]", "000080f9", ""),
        ("cmp x0, x1", "1f0001eb", ""),
        ("madd x0, x1, x2, x3", "200c029b", "r0"),
    ];
    check(Arch::Aarch64, access, &cases);
}

#[test]
fn x86_effects() {
    let cases = [
        ("mov rax, rbx", "4889d8", "r0 = r3+0"),
        ("mov eax, ebx", "89d8", "r0 = low r3+0"),
        ("sub rsp, 24", "4883ec18", "r7 = r7-24"),
        ("lea rdi, [rip+16]", "488d3d10000000", "r5 = image+4119"),
        ("add rax, rdx", "4801d0", "r0 = r0+r1*1+0"),
        ("shl rcx, 6", "48c1e106", "r2 = r2*64+0"),
        ("imul rax, rsi, 72", "486bc648", "r0 = r4*72+0"),
        ("movsxd rax, esi", "4863c6", "r0 = s4*1+0"),
        ("xor eax, eax", "31c0", "r0 = 0x0"),
        ("mov eax, -1", "b8ffffffff", "r0 = 0xffffffff"),
        ("and eax, 255", "25ff000000", "r0 = (r0 & 0xff) >> 0"),
        ("movzx eax, bh", "0fb6c7", "r0 = (r3 & 0xff00) >> 8"),
        ("movzx eax, byte ptr [rdi]", "0fb607", "load r0"),
        ("mov [rsp], rbx", "48891c24", "store r3"),
        ("mov al, bl", "88d8", ""),
        ("add rax, [rdi]", "480307", ""),
    ];
    check(Arch::X86_64, effect, &cases);
}

#[test]
fn arm_effects() {
    let cases = [
        ("mov x0, x1", "e00301aa", "r0 = r1+0"),
        ("mov w0, w1", "e003012a", "r0 = low r1+0"),
        ("mov x29, sp", "fd030091", "r29 = r31+0"),
        ("sub sp, sp, #1, lsl #12", "ff0740d1", "r31 = r31-4096"),
        ("adrp x0, #8192", "000000d0", "r0 = image+12288"),
        ("add x0, x1, x2, lsl #6", "2018028b", "r0 = r1+r2*64+0"),
        ("add x0, x1, w2, uxtw #3", "204c228b", "r0 = r1+u2*8+0"),
        ("lsl x0, x1, #4", "20ec7cd3", "r0 = r1*16+0"),
        ("sxtw x0, w1", "207c4093", "r0 = s1*1+0"),
        ("sbfiz x0, x1, #3, #32", "207c7d93", "r0 = s1*8+0"),
        ("lsr x0, x1, #8", "20fc48d3", "r0 = (r1 & 0xffffffffffffffff) >> 8"),
        ("and x0, x1, #0xff", "201c4092", "r0 = (r1 & 0xff) >> 0"),
        ("mov w0, #-1", "00008012", "r0 = 0xffffffff"),
        ("mov x0, #0x10000", "2000a0d2", "r0 = 0x10000"),
        ("ldp x0, x1, [x2]", "400440a9", "load r0 r1"),
        ("str x3, [sp]", "e30300f9", "store r3"),
        ("movk x0, #1", "200080f2", ""),
    ];
    check(Arch::Aarch64, effect, &cases);
}

#[test]
fn a_loop_head_has_two_predecessors() {
    // Each clears a register, loads, compares, branches back to the load, calls itself, returns and pads.
    let x86 = "31c0 488b07 4885c0 75f8 e8f1ffffff c3 90";
    let arm = "000080d2 200040f9 1f0000f1 c1ffff54 fcffff97 c0035fd6 1f2003d5";
    for (arch, code) in [(Arch::X86_64, x86), (Arch::Aarch64, arm)] {
        let function = Function::decode(arch, START, &bytes(code));
        let head = function.instructions()[1].address;
        let flows = Vec::from_iter(function.instructions()[3..6].iter().map(|instruction| instruction.flow));
        assert_eq!(flows, [Flow::Branch(head), Flow::Call(Some(START)), Flow::Return]);
        assert_eq!((function.index_of(head), function.index_of(head + 1)), (Some(1), None));
        assert_eq!(Vec::from_iter(function.predecessors(1)), [0, 3]);
        assert_eq!(function.predecessors(0).chain(function.predecessors(6)).count(), 0);
    }
}

#[test]
fn any_bytes_are_decoded_to_their_end() {
    let mut random = fastrand::Rng::with_seed(6);
    let noise = Vec::from_iter((0..200_000).map(|_| random.u8(..)));
    for arch in [Arch::X86_64, Arch::Aarch64] {
        let addresses = Function::decode(arch, START, &noise).addresses();
        assert!(addresses.end + 15 > START + noise.len() as u64);
    }
}
