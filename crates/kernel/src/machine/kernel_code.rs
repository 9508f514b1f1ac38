//! Where the kernel and its modules are in memory.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Range;

use crate::host::read_line;

/// The extent given to a kernel that does not tell its size: more than any has.
const MAX_KERNEL_SIZE: u64 = 128 << 20;
/// On x86-64, modules and BPF programs start here at the latest.
const X86_MODULE_AREA: u64 = 0xffff_ffff_c000_0000;

/// The kernel's own code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelText {
    /// The symbol at its start, by which readers undo the kernel's random placement.
    pub symbol: &'static str,
    /// Its addresses, and perhaps some after them that nothing else has.
    pub addresses: Range<u64>,
}

/// A loaded module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// Its name.
    pub name: String,
    /// Its addresses.
    pub addresses: Range<u64>,
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).ok()
}

/// The kernel's code, unless its addresses are hidden.
///
/// Only the start of `/proc/kallsyms` is read, since the kernel takes tens of milliseconds to get to `_etext`.
pub fn kernel_text(modules: &[Module]) -> Option<KernelText> {
    let kallsyms = BufReader::new(File::open("/proc/kallsyms").ok()?);
    let (symbol, start) = text_start(kallsyms.lines().map_while(Result::ok))?;
    let size = read_line("/proc/iomem").and_then(|iomem| image_size(&iomem)).unwrap_or(MAX_KERNEL_SIZE);
    let neighbours = modules.iter().map(|module| module.addresses.start);
    let neighbours = neighbours.chain(cfg!(target_arch = "x86_64").then_some(X86_MODULE_AREA));
    let end = neighbours.filter(|address| *address > start).fold(start.saturating_add(size), u64::min);
    Some(KernelText { symbol, addresses: start..end })
}

/// `_text` if the kernel lists it, else `_stext`, which is never before it.
fn text_start(kallsyms: impl Iterator<Item = String>) -> Option<(&'static str, u64)> {
    let mut found = None;
    for line in kallsyms {
        let mut columns = line.split(' ');
        let (address, name) = (hex(columns.next()?)?, columns.nth(1)?);
        match (name, found) {
            ("_text" | "_stext", _) if address == 0 => return None,
            ("_text", _) => return Some(("_text", address)),
            ("_stext", _) => found = Some(("_stext", address)),
            (_, Some((_, start))) if address > start => break,
            _ => {}
        }
    }
    found
}

/// From the start of the kernel's code to the end of its data. Only root sees these addresses.
fn image_size(iomem: &str) -> Option<u64> {
    let range = |name| {
        let (start, end) = iomem.lines().find_map(|line| line.strip_suffix(name))?.trim().split_once('-')?;
        Some((hex(start)?, hex(end)?))
    };
    let size = range(" : Kernel data")?.1.checked_sub(range(" : Kernel code")?.0)?;
    (1..MAX_KERNEL_SIZE).contains(&size).then_some(size + 1)
}

/// The loaded modules in order of address; none if their addresses are hidden.
pub fn modules() -> Vec<Module> {
    parse_modules(&read_line("/proc/modules").unwrap_or_default())
}

fn parse_modules(text: &str) -> Vec<Module> {
    let module = |line: &str| {
        let [name, size, _, _, _, address, ..] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let start = hex(address).filter(|start| *start != 0)?;
        Some(Module { name: name.into(), addresses: start..start.checked_add(size.parse().ok()?)? })
    };
    let mut modules: Vec<_> = text.lines().filter_map(module).collect();
    modules.sort_by_key(|module| module.addresses.start);
    // The size includes the module's data, which newer kernels keep elsewhere, so it can reach into the next one.
    let mut next_start = u64::MAX;
    for Module { addresses, .. } in modules.iter_mut().rev() {
        addresses.end = addresses.end.min(next_start);
        next_start = addresses.start;
    }
    modules
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start(kallsyms: &str) -> Option<(&'static str, u64)> {
        text_start(kallsyms.lines().map(String::from).chain(std::iter::repeat_with(|| panic!("read too far"))))
    }

    #[test]
    fn the_start_is_found_in_the_first_lines() {
        assert_eq!(start("0 A percpu\nf000 T _stext\nf000 T _text"), Some(("_text", 0xf000)));
        assert_eq!(start("f000 T _stext\nf000 T irq\nf010 t later"), Some(("_stext", 0xf000)));
        assert_eq!(start("0000 T _stext"), None);
    }

    #[test]
    fn the_size_needs_real_addresses() {
        assert_eq!(image_size("  1000-1fff : Kernel code\n  3000-3fff : Kernel data"), Some(0x3000));
        assert_eq!(image_size("  0000-0000 : Kernel code\n  0000-0000 : Kernel data"), None);
    }

    #[test]
    fn modules_do_not_overlap() {
        let modules = parse_modules("b 4096 0 - Live 0x3000 (O)\na 16384 1 b, Live 0x1000\nhidden 1 0 - Live 0x0000");
        let found: Vec<_> = modules.iter().map(|module| (&module.name[..], module.addresses.clone())).collect();
        assert_eq!(found, [("a", 0x1000..0x3000), ("b", 0x3000..0x4000)]);
    }
}
