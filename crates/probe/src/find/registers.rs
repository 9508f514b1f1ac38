//! What the kernel calls the registers that a probe can read.

use tachy_symbols::unwind::Arch;

/// By their DWARF numbers.
const X86: [&str; 17] =
    ["ax", "dx", "cx", "bx", "si", "di", "bp", "sp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "ip"];

/// The register with a DWARF number, with its `%`. `None` for all but the general ones.
pub(super) fn name(arch: Arch, number: u8) -> Option<String> {
    match (arch, number) {
        (Arch::X86_64, _) => Some(format!("%{}", X86.get(usize::from(number))?)),
        (Arch::Aarch64, 0..30) => Some(format!("%x{number}")),
        (Arch::Aarch64, 30) => Some("%lr".into()),
        (Arch::Aarch64, 31) => Some("%sp".into()),
        (Arch::Aarch64, _) => None,
    }
}

/// The DWARF number of the register whose low part an assembler's name means, such as `edi`, `r8b` or `w3`.
pub(super) fn number(arch: Arch, name: &str) -> Option<u8> {
    if arch == Arch::Aarch64 {
        let numbered = || name.strip_prefix(['x', 'w'])?.parse().ok().filter(|number| *number <= 30);
        return [("fp", 29), ("lr", 30), ("sp", 31)].iter().find(|it| it.0 == name).map(|it| it.1).or_else(numbered);
    }
    let is_part = |own: &&str| match own.strip_prefix('r') {
        Some(_) => name.strip_prefix(own).is_some_and(|size| ["", "d", "w", "b"].contains(&size)),
        None => {
            name.strip_prefix(['r', 'e']).unwrap_or(name) == *own || name == format!("{}l", own.trim_end_matches('x'))
        }
    };
    X86.iter().position(is_part).map(|number| number as u8)
}

/// Gives the registers in a raw argument the kernel's names: `%rdi` is `%di` to it.
pub(super) fn respelled(arch: Arch, raw: &str) -> String {
    let Some((before, rest)) = raw.split_once('%').filter(|_| !raw.contains('"')) else { return raw.into() };
    let (register, after) = rest.split_at(rest.find(')').unwrap_or(rest.len()));
    let known = number(arch, &register.to_lowercase()).and_then(|number| name(arch, number));
    known.map_or_else(|| raw.into(), |register| format!("{before}{register}{after}"))
}
