//! Flags that say where symbols are.

use std::path::PathBuf;

use anyhow::{Result, bail};
use tachy_symbols::Settings;

use crate::flags::Action::{Path, Toggle};
use crate::flags::{Flag, flag};

#[derive(Default, PartialEq)]
pub(crate) struct SymbolOptions {
    symfs: Option<PathBuf>,
    kallsyms: Option<PathBuf>,
    vmlinux: Option<PathBuf>,
    keep_mangled: bool,
    omit_parameters: Option<bool>,
}

pub(crate) const SYMBOL_FLAGS: &[Flag<SymbolOptions>] = &[
    flag("symfs", Path("DIR", |o, path| o.symfs = Some(path)), "Look for programs and libraries under this folder"),
    flag(
        "kallsyms",
        Path("FILE", |o, path| o.kallsyms = Some(path)),
        "A copy of the recorded machine's /proc/kallsyms",
    ),
    flag("k vmlinux", Path("FILE", |o, path| o.vmlinux = Some(path)), "The recorded kernel's ELF image"),
    flag("no-demangle", Toggle(|o, on| o.keep_mangled = on), "Show C++ and Rust names as the linker has them"),
    flag("no-parameters", Toggle(|o, on| o.omit_parameters = Some(on)), "Show C++ names without their parameters"),
];

impl SymbolOptions {
    /// For views with little room, unless `--parameters` was given.
    pub fn shortened(self) -> Self {
        Self { omit_parameters: self.omit_parameters.or(Some(true)), ..self }
    }

    pub fn settings(&self) -> Result<Settings> {
        for (flag, path) in [("--symfs", &self.symfs), ("--kallsyms", &self.kallsyms), ("--vmlinux", &self.vmlinux)] {
            if let Some(path) = path
                && let Err(error) = path.metadata()
            {
                bail!("{flag} {}: {error}; correct the path, or leave {flag} out", path.display());
            }
        }
        Ok(Settings {
            symfs: self.symfs.clone(),
            kallsyms: self.kallsyms.clone(),
            vmlinux: self.vmlinux.clone(),
            demangle: !self.keep_mangled,
            parameters: self.omit_parameters != Some(true),
            ..Settings::from_environment()
        })
    }
}
