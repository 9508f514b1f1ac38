//! `tachy kallsyms`.

use std::ffi::OsString;
use std::ops::Range;

use anyhow::{Result, bail};
use tachy_kernel::machine::{Module, modules};
use tachy_render::printable;
use tachy_symbols::{KernelSymbol, running_kernel_symbols};

use crate::exit::Exit;
use crate::flags::Action::Toggle;
use crate::flags::{self, Flag, Usage, UsageError, flag, table};
use crate::notice::notice;
use crate::terminal::print;

pub(crate) const USAGE: Usage =
    Usage { name: "kallsyms", operands: "SYMBOL...", summary: "Find symbols of the running kernel by name" };

const FLAGS: &[Flag<bool>] =
    &[flag("v verbose", Toggle(|verbose, on| *verbose = on), "Say where the symbols are read from")];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut verbose = false;
    let names = flags::parse_anywhere(&USAGE, args, &mut [table(FLAGS, &mut verbose)])?;
    if names.is_empty() {
        bail!(UsageError("name a symbol, as in `tachy kallsyms schedule`".into()));
    }
    if verbose {
        notice("reading /proc/kallsyms and /proc/modules");
    }
    let found = running_kernel_symbols(&Vec::from_iter(names.iter().map(|name| name.as_encoded_bytes())))?;
    let (modules, mut text) = (modules(), String::new());
    for (name, symbols) in names.iter().zip(found) {
        let places =
            symbols.iter().map(|symbol| place(symbol, &modules)).chain(symbols.is_empty().then(|| "not found".into()));
        text.extend(places.map(|place| format!("{}\n", printable(&format!("{}: {place}", name.display())))));
    }
    print(&text).map(|()| Exit::SUCCESS)
}

/// The owner's short and long names, the addresses, and those again from the owner's start if it is a module.
fn place(KernelSymbol { addresses, owner }: &KernelSymbol, modules: &[Module]) -> String {
    let module = modules.iter().find(|module| Some(&module.name) == owner.as_ref());
    let base = module.map(|it| it.addresses.start).filter(|base| *base <= addresses.start).unwrap_or(0);
    let owner = owner.as_ref().map_or("[kernel] [kernel.kallsyms]".into(), |name| format!("[{name}] [{name}]"));
    let Range { start, end } = addresses;
    format!("{owner} {start:#x}-{end:#x} ({:#x}-{:#x})", start - base, end - base)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_modules_symbol_also_has_its_offsets() {
        let modules = [Module { name: "ext4".into(), addresses: 0x9000..0xf000 }];
        let symbol = KernelSymbol { addresses: 0x9010..0x9040, owner: Some("ext4".into()) };
        assert_eq!(place(&symbol, &modules), "[ext4] [ext4] 0x9010-0x9040 (0x10-0x40)");
    }
}
