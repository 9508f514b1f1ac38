//! Sampled registers, by the numbers of each architecture's `asm/perf_regs.h`.

use tachy_format::{Header, Registers};

/// The names of an architecture's registers.
#[derive(Clone)]
pub(crate) struct Architecture {
    names: Vec<String>,
    instruction_pointer: Option<usize>,
}

impl Architecture {
    /// A recording that does not say is taken to be from a machine like this one.
    pub fn of(header: &Header) -> Self {
        let machine = header.features.arch.as_deref().unwrap_or(std::env::consts::ARCH);
        let is = |starts: &[&str]| starts.iter().any(|start| machine.starts_with(start));
        // `r0..3` is r0 to r3, and `-` is a number that is not used.
        let (names, instruction_pointer) = match () {
            _ if is(&["x86"]) || (is(&["i"]) && machine.ends_with("86")) => {
                ("AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS R8..15", "IP")
            }
            _ if is(&["aarch64", "arm64"]) => ("x0..29 lr sp pc - - - - - - - - - - - - - vg", "pc"),
            _ if is(&["arm"]) => ("r0..10 fp ip sp lr pc", "pc"),
            _ if is(&["riscv"]) => ("pc ra sp gp tp t0..2 s0..1 a0..7 s2..11 t3..6", "pc"),
            _ if is(&["ppc", "powerpc"]) => (
                "r0..31 nip msr orig_r3 ctr link xer ccr softe trap dar dsisr sier mmcra mmcr0..3 sier2..3 pmc1..6 sdar siar",
                "nip",
            ),
            _ if is(&["s390"]) => ("R0..15 FP0..15 MASK PC", "PC"),
            _ if is(&["loongarch"]) => ("PC %r1..31", "PC"),
            _ if is(&["mips"]) => ("PC $1..25 $28..31", "PC"),
            _ => ("", ""),
        };
        let mut names: Vec<String> = names.split_whitespace().flat_map(expand).collect();
        if instruction_pointer == "IP" {
            // x86's vector registers take two numbers each, from 32 on.
            names.resize(32, "-".into());
            names.extend((0..32).map(|half| format!("XMM{}", half / 2)));
        }
        Self { instruction_pointer: names.iter().position(|name| name == instruction_pointer), names }
    }

    /// Each register of a sample, with its name.
    pub fn named<'a>(&'a self, mask: u64, registers: &Registers<'a>) -> impl Iterator<Item = (&'a str, u64)> {
        let name = |number| self.names.get(number).filter(|&name| name != "-").map_or("unknown", String::as_str);
        numbers(mask).map(name).zip(registers.values.iter())
    }

    pub fn instruction_pointer(&self, mask: u64, registers: &Registers<'_>) -> Option<u64> {
        registers.values.get(numbers(mask).position(|number| Some(number) == self.instruction_pointer)?)
    }
}

/// The name of each register number on this machine; `-` for one that is not used.
pub fn own_register_names() -> Vec<String> {
    Architecture::of(&Header::default()).names
}

fn numbers(mask: u64) -> impl Iterator<Item = usize> {
    (0..64).filter(move |number| mask >> number & 1 != 0)
}

fn expand(word: &str) -> Vec<String> {
    let range = || {
        let (first, last) = word.split_once("..")?;
        let stem = first.trim_end_matches(|c: char| c.is_ascii_digit());
        let numbers = first[stem.len()..].parse::<u8>().ok()?..=last.parse().ok()?;
        Some(numbers.map(|number| format!("{stem}{number}")).collect())
    };
    range().unwrap_or_else(|| vec![word.into()])
}
