//! Flags that say where symbols are.

use std::path::PathBuf;

use anyhow::{Result, bail};
use tachy_analysis::Filter;
use tachy_analysis::shape::Shape;
use tachy_symbols::Settings;

use crate::config::Config;
use crate::flags::Action::{Path, Refused, Switch, Toggle};
use crate::flags::{Flag, flag};

#[derive(Default, PartialEq)]
pub(crate) struct SymbolOptions {
    symfs: Option<PathBuf>,
    kallsyms: Option<PathBuf>,
    vmlinux: Option<PathBuf>,
    ignores_vmlinux: bool,
    demangle: Option<bool>,
    demangle_kernel: Option<bool>,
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
    flag("ignore-vmlinux", Toggle(|o, on| o.ignores_vmlinux = on), "Read no image of the kernel, even if there is one"),
    flag("no-demangle", Toggle(|o, on| o.demangle = Some(!on)), "Show C++ and Rust names as the linker has them"),
    flag::<SymbolOptions>(
        "demangle-kernel",
        Toggle(|o, on| o.demangle_kernel = Some(on)),
        "Demangle the kernel's names [as the others]",
    )
    .differs("without it, the kernel's names are demangled if the others are"),
    flag("no-parameters", Toggle(|o, on| o.omit_parameters = Some(on)), "Show C++ names without their parameters"),
    flag::<SymbolOptions>("addr2line", Path("PATH", |_, _| ()), "For perf's sake; source lines are found in process")
        .differs("the program is not run, since tachy reads DWARF itself"),
];

/// Apart, because `-m` is another flag in `top`.
pub(crate) const MODULE_FLAGS: &[Flag<()>] = &[
    flag("m modules", Switch(|_| ()), "Read the symbols of kernel modules, which is always done"),
    flag(
        "no-modules",
        Refused,
        "a module's code is always named as the rest of the kernel's is; choose files with --dsos",
    ),
];

impl SymbolOptions {
    /// For views with little room, unless `--parameters` was given.
    pub fn shortened(self) -> Self {
        Self { omit_parameters: self.omit_parameters.or(Some(true)), ..self }
    }

    /// The same, unless a flag names one of a function's overloads, which only the parameters tell apart.
    pub fn shortened_for(self, filter: &Filter, shape: &Shape) -> Self {
        let patterns = shape.focus.iter().chain(&shape.collapse).map(ToString::to_string);
        let mut names = filter.symbols.iter().chain(&filter.symbol_part).cloned().chain(patterns);
        if names.any(|name| name.contains('(')) { self } else { self.shortened() }
    }

    /// Takes from the `annotate` section what no flag has said.
    pub fn configure(&mut self, config: &Config) -> Result<()> {
        self.demangle = self.demangle.or(config.switch("annotate.demangle")?);
        self.demangle_kernel = self.demangle_kernel.or(config.switch("annotate.demangle_kernel")?);
        Ok(())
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
            ignores_vmlinux: self.ignores_vmlinux,
            demangle: self.demangle.unwrap_or(true),
            demangle_kernel: self.demangle_kernel,
            parameters: self.omit_parameters != Some(true),
            ..Settings::from_environment()
        })
    }
}
