//! The program, kernel or module that probes go in, and its symbols.

mod kernel;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use tachy_symbols::unwind::Arch;
use tachy_symbols::{Binary, Defined, DefinedKind, Loader, RecordedKernel, Request, Settings};

pub(crate) use self::kernel::module_with;
use crate::function_name::{Spelled, is_fragment, unmarked};
use crate::{Error, Filter, Place, locate, naming};

const BLACKLIST: &str = "/sys/kernel/debug/kprobes/blacklist";

/// What the user named as the target.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// The kernel itself.
    #[default]
    Kernel,
    /// A module's name, or the path of its file.
    Module(PathBuf),
    /// A path, or the name of a program or a library.
    Program(PathBuf),
}

/// Where to look for a target's files.
#[derive(Clone, Debug)]
pub struct Search {
    /// For debug files and vmlinux.
    pub settings: Settings,
    /// The root folder of the process whose paths are meant.
    pub root: Option<PathBuf>,
    /// Where the source tree is now.
    pub source: Option<PathBuf>,
    /// A vmlinux that the settings name need not be the running kernel's.
    pub allows_other_kernel: bool,
}

/// A program, library, kernel or module, with its symbols.
pub struct Target {
    pub(crate) kind: Kind,
    /// A kernel and its modules can do without their files.
    pub(crate) binary: Option<Binary>,
    /// By address.
    pub(crate) symbols: Vec<Defined>,
    pub(crate) search: Search,
    /// The names of the kernel's functions that take no probe.
    blacklist: BTreeSet<String>,
    start_up_code: Range<u64>,
}

pub(crate) enum Kind {
    Program(PathBuf),
    /// With the name and address of the symbol that places count from, if the running kernel shows one.
    Kernel(Option<(&'static str, u64)>),
    Module(String),
}

impl Search {
    /// With the caches and servers that the environment names.
    pub fn from_environment() -> Self {
        Self { settings: Settings::from_environment(), root: None, source: None, allows_other_kernel: false }
    }
}

impl Target {
    /// Finds it and reads its symbols.
    pub fn open(subject: &Subject, search: &Search) -> Result<Self, Error> {
        let (kind, binary, symbols) = match subject {
            Subject::Program(name) => program(name, search)?,
            Subject::Kernel => kernel::kernel(search)?,
            Subject::Module(name) => kernel::module(name, search)?,
        };
        let is_running = !matches!(kind, Kind::Program(_)) && !search.is_offline();
        let listed = is_running.then(|| std::fs::read_to_string(BLACKLIST).ok()).flatten().unwrap_or_default();
        let blacklist = listed.lines().filter_map(|line| Some(line.split_whitespace().nth(1)?.into())).collect();
        let address = |name| symbols.iter().rfind(|it| is_running && it.name == name).map(|it| it.address);
        let start_up_code = address("_sinittext").zip(address("_einittext")).map_or(0..0, |(start, end)| start..end);
        Ok(Self { kind, binary, symbols, search: search.clone(), blacklist, start_up_code })
    }

    /// The program's path or the module's name.
    pub fn name(&self) -> Option<String> {
        match &self.kind {
            Kind::Program(path) => Some(path.to_string_lossy().into()),
            Kind::Module(name) => Some(name.clone()),
            Kind::Kernel(_) => None,
        }
    }

    /// The file of a program or library.
    pub fn path(&self) -> Option<&Path> {
        if let Kind::Program(path) = &self.kind { Some(path) } else { None }
    }

    /// The names of its functions that a filter accepts, in order.
    pub fn functions(&self, filter: &Filter, demangles: bool) -> BTreeSet<String> {
        let functions = self.symbols.iter().filter(|it| it.kind == DefinedKind::Function && !is_fragment(&it.name));
        let accepted = functions.filter_map(|symbol| {
            let raw = unmarked(&symbol.name);
            let spelled =
                if demangles { Spelled::of(raw) } else { Spelled { path: raw.into(), parameters: String::new() } };
            Some(spelled.whole()).filter(|whole| filter.accepts(&[whole, &spelled.path]))
        });
        accepted.collect()
    }

    pub(crate) fn title(&self) -> String {
        self.name().unwrap_or_else(|| "the kernel".into())
    }

    pub(crate) fn group(&self) -> String {
        self.path().and_then(Path::file_name).map_or("probe".into(), |name| naming::group_of(&name.to_string_lossy()))
    }

    pub(crate) fn arch(&self) -> Option<Arch> {
        self.binary.as_ref().map_or_else(|| Arch::named(std::env::consts::ARCH), Binary::arch)
    }

    /// The symbol that covers an address, or starts there. Of aliases, the one with the plainest name.
    pub(crate) fn symbol_at(&self, address: u64) -> Option<&Defined> {
        let before = &self.symbols[..self.symbols.partition_point(|symbol| symbol.address <= address)];
        let covers =
            |symbol: &&Defined| address - symbol.address < symbol.size.max(1) && symbol.kind != DefinedKind::Label;
        let nearest = before.iter().rev().take(64).find(covers).or(before.last().filter(|it| it.address == address))?;
        let aliases = before[before.partition_point(|it| it.address < nearest.address)..].iter();
        let aliases = aliases.take_while(|symbol| symbol.address == nearest.address);
        aliases.min_by_key(|it| (it.kind, it.size == 0, it.name.starts_with('_'), it.name.len()))
    }

    /// An address as `function+offset`.
    pub(crate) fn spell(&self, address: u64) -> String {
        self.symbol_at(address).map_or_else(
            || format!("{address:#x}"),
            |symbol| format!("{}+{}", Spelled::of(&symbol.name).path, address - symbol.address),
        )
    }

    /// Why the kernel takes no probe at an address, if that is known.
    pub(crate) fn objection(&self, address: u64) -> Option<&'static str> {
        if self.symbol_at(address).is_some_and(|symbol| self.blacklist.contains(&symbol.name)) {
            return Some("is on the kernel's list of functions that take no probe");
        }
        self.start_up_code.contains(&address).then_some("is start-up code, which the kernel has freed")
    }

    /// How tracefs names an address. A kernel's is counted from its function if `by_function` and that is unambiguous.
    pub(crate) fn place(&self, address: u64, by_function: bool) -> Result<Place, Error> {
        let outside = || Error::refused(format!("{} has no code at {address:#x}", self.title()), "check the address");
        if let (Kind::Program(path), Some(binary)) = (&self.kind, &self.binary) {
            let offset = binary.location_of(address).filter(|_| binary.has_code_at(address)).ok_or_else(outside)?;
            return Ok(Place::File { path: path.clone(), offset, semaphore: None });
        }
        let Defined { name, address: start, .. } = self.symbol_at(address).ok_or_else(outside)?;
        let is_unique = || self.symbols.iter().all(|other| other.name != *name || other.address == *start);
        Ok(Place::Kernel(match &self.kind {
            Kind::Kernel(Some((anchor, at))) if address >= *at && !(by_function && is_unique()) => {
                format!("{anchor}+{}", address - at)
            }
            _ if !is_unique() => {
                let cause = format!("{} has several functions called {name}", self.title());
                return Err(Error::refused(cause, "as root, give the address of one from /proc/kallsyms"));
            }
            Kind::Module(module) => format!("{module}:{name}+{}", address - start),
            _ => format!("{name}+{}", address - start),
        }))
    }
}

type Opened = (Kind, Option<Binary>, Vec<Defined>);

fn program(name: &Path, search: &Search) -> Result<Opened, Error> {
    let inner = locate::find(name, search.root.as_deref())?;
    let path = locate::beneath(search.root.as_deref(), &inner);
    let unreadable =
        |error| Error::refused(format!("{}: {error}", path.display()), "name a program or a shared library");
    let build_id = tachy_symbols::build_id_of(&path).map_err(unreadable)?;
    let settings = Settings { symfs: search.settings.symfs.clone().or(search.root.clone()), ..search.settings.clone() };
    let request = Request::File { path: &inner, build_id: build_id.as_deref() };
    let binary = Loader::new(settings, RecordedKernel::default()).load(request)?;
    let symbols = binary.defined();
    Ok((Kind::Program(path), Some(binary), symbols))
}
