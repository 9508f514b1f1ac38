//! One loaded program, library, kernel or module.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use crate::Unavailable;
use crate::disassembly::Slots;
use crate::dwarf::Dwarf;
use crate::elf::Elf;
use crate::files::Files;
use crate::jit::is_image_path;
use crate::kernel::image_layout;
use crate::layout::Layout;
use crate::names::Spelling;
use crate::plt::{Plt, Target};
use crate::search::Search;
use crate::table::Table;
use crate::types::Catalogue;
use crate::unwind::{Rules, Tables};

/// Set in the id of a PLT stub.
const STUB: u32 = 1 << 31;

/// Identifies a symbol within its [`Binary`]. It is the same on every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(u32);

/// A function, variable or PLT stub.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// What [`Binary::name`] takes.
    pub id: SymbolId,
    /// The location of its first byte.
    pub start: u64,
    /// In bytes.
    pub size: u64,
}

/// A function, possibly inlined, and the place in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFrame {
    /// Spelled as [`Binary::name`] spells names.
    pub function: Option<String>,
    /// The path that the compiler saw, with its folder.
    pub file: Option<String>,
    /// Counts from 1.
    pub line: Option<u32>,
}

/// The symbols and source lines of one file. What a location is depends on the [`Request`](crate::Request).
pub struct Binary {
    pub(crate) table: Table,
    pub(crate) layout: Layout,
    plt: Plt,
    origin: Origin,
    pub(crate) files: Files,
    pub(crate) search: Search,
    dwarf: OnceLock<Option<(Layout, Mutex<Dwarf>)>>,
    dwarf_author: OnceLock<Option<u32>>,
    unwind: OnceLock<Option<Tables>>,
    pub(crate) types: OnceLock<Option<Mutex<Catalogue>>>,
    pub(crate) slots: OnceLock<Slots>,
}

enum Origin {
    SymbolTable,
    ExportsOnly,
    /// Any file with DWARF has addresses of its own, and is placed by this symbol and address.
    Kallsyms(Option<(String, u64)>),
}

impl Binary {
    pub(crate) fn from_files(search: Search, files: Files, layout: Option<Layout>) -> Result<Self, Unavailable> {
        let (table, is_complete) = files.symbols(&search.problems)?;
        Ok(Self {
            table,
            layout: layout.unwrap_or_else(|| files.layout()),
            plt: files.image.as_ref().map(Plt::new).unwrap_or_default(),
            origin: if is_complete { Origin::SymbolTable } else { Origin::ExportsOnly },
            files,
            search,
            dwarf: OnceLock::new(),
            dwarf_author: OnceLock::new(),
            unwind: OnceLock::new(),
            types: OnceLock::new(),
            slots: OnceLock::new(),
        })
    }

    pub(crate) fn from_kallsyms(
        search: Search,
        table: Table,
        layout: Layout,
        image: Option<Elf>,
        reference: Option<(String, u64)>,
    ) -> Self {
        let files = image.map(Files::only).unwrap_or_default();
        let origin = Origin::Kallsyms(reference);
        Self {
            table,
            layout,
            plt: Plt::default(),
            origin,
            files,
            search,
            dwarf: OnceLock::new(),
            dwarf_author: OnceLock::new(),
            unwind: OnceLock::new(),
            types: OnceLock::new(),
            slots: OnceLock::new(),
        }
    }

    /// The innermost symbol that covers the location.
    pub fn symbol_at(&self, location: u64) -> Option<Symbol> {
        let address = self.address_of(location)?;
        let symbol = self.symbol_by_address(address)?;
        Some(Symbol { start: location.saturating_sub(address - symbol.start), ..symbol })
    }

    /// The same by an address, which its `start` is too.
    #[inline]
    pub(crate) fn symbol_by_address(&self, address: u64) -> Option<Symbol> {
        let (id, start, size) = match self.files.image.as_ref().and_then(|image| self.plt.find(image, address)) {
            Some((index, stub)) => (index | STUB, stub.addresses.start, stub.addresses.end - stub.addresses.start),
            None => self.table.find(address).map(|(index, entry)| (index, entry.start, entry.size()))?,
        };
        Some(Symbol { id: SymbolId(id), start, size })
    }

    /// Locations around this one, within `bounds`, for which [`symbol_at`](Self::symbol_at) gives the same answer, so
    /// that a cache needs one entry for them all. `None` where that is not simple to say.
    pub fn span_at(&self, location: u64, bounds: Range<u64>) -> Option<Range<u64>> {
        let address = self.address_of(location)?;
        let span = self.table.span(address);
        let before = (address - span.start).min(location.checked_sub(bounds.start)?);
        let after = (span.end - address).min(bounds.end.checked_sub(location)?).checked_sub(1)?;
        let is_in_one_segment = self.address_of(location - before) == Some(address - before)
            && self.address_of(location + after) == Some(address + after);
        (is_in_one_segment && !self.plt.overlaps(&(address - before..address + after + 1)))
            .then(|| location - before..location + after + 1)
    }

    /// The name of a symbol of this binary. It is demangled on every call, so keep what you need again.
    pub fn name(&self, id: SymbolId) -> String {
        self.spelling().apply(&self.raw_name(id))
    }

    /// That name before it is demangled.
    pub fn raw_name(&self, id: SymbolId) -> Cow<'_, [u8]> {
        let spelling = self.spelling();
        if id.0 & STUB == 0 {
            return self.table.raw_name(id.0, spelling).into();
        }
        let Some(stub) = self.plt.get(id.0 & !STUB) else { return Cow::default() };
        let callee = match &stub.target {
            Target::Section(name) => return name.as_bytes().into(),
            Target::Import(name) => Some(&**name),
            Target::Resolver(address) => {
                let symbol = self.table.find(*address).filter(|(_, entry)| entry.start == *address);
                symbol.map(|(index, _)| self.table.raw_name(index, spelling))
            }
            Target::Unknown => None,
        };
        [callee.unwrap_or(format!("offset_{:#x}", stub.file_offset).as_bytes()), b"@plt"].concat().into()
    }

    /// The ways from the function at a location to its caller. A location that a call returns to says so.
    pub fn unwind_rules(&self, location: u64, is_return: bool) -> Rules {
        let function_at = |address| {
            let (index, entry) = self.table.find(address)?;
            Some((entry.start..entry.start.saturating_add(entry.size()), self.table.raw_name(index, self.spelling())))
        };
        self.with_tables(location, is_return, |tables, image, address| {
            let generated =
                is_image_path(&self.search.path).then(|| tables.rules_as_generated(image, address, is_return));
            generated.flatten().unwrap_or_else(|| tables.rules(image, address, is_return, function_at))
        })
        .unwrap_or(Rules::Unknown)
    }

    /// Locations around this one, and the [`unwind_rules`](Self::unwind_rules) for each of them and for a return from a
    /// call at each, so that a cache needs one entry for them all. `None` where that is not simple to say.
    pub fn unwind_row(&self, location: u64) -> Option<(Range<u64>, Rules)> {
        let (address, (row, rules)) =
            self.with_tables(location, false, |tables, _, at| Some((at, tables.row(at)?)))??;
        let locations = location.checked_sub(address - row.start)?..location.checked_add(row.end - address)?;
        let is_in_one_segment = self.address_of(locations.start) == Some(row.start)
            && self.address_of(locations.end - 1) == Some(row.end - 1);
        (is_in_one_segment && !is_image_path(&self.search.path)).then_some((locations, rules))
    }

    /// How far above the stack pointer the frame pointer is at a location, by the instructions that lead there.
    pub fn frame_pointer_height(&self, location: u64, is_return: bool) -> Option<i64> {
        self.with_tables(location, is_return, |tables, image, at| tables.frame_pointer_height(image, at, is_return))?
    }

    /// Whether a location follows a call, or is where a signal handler returns to.
    pub fn can_return_to(&self, location: u64) -> Option<bool> {
        self.with_tables(location, true, Tables::can_return_to)
    }

    fn with_tables<T>(&self, location: u64, is_return: bool, ask: impl FnOnce(&Tables, &Elf, u64) -> T) -> Option<T> {
        let (image, back) = (self.files.image.as_ref()?, u64::from(is_return));
        let tables = self.unwind.get_or_init(|| Tables::new(image, self.files.debug.as_ref())).as_ref()?;
        Some(ask(tables, image, self.address_of(location.checked_sub(back)?)?.checked_add(back)?))
    }

    /// A checksum that tells this build from others, for want of a build id.
    pub fn fingerprint(&self) -> u32 {
        self.files.image.as_ref().map_or(0, Elf::fingerprint)
    }

    /// The address as objdump shows it, or as kallsyms lists it. `None` outside the loadable segments.
    pub fn address_of(&self, location: u64) -> Option<u64> {
        self.layout.address_of(location)
    }

    /// The innermost inlined function first and the real function last. Empty if no DWARF covers the location.
    ///
    /// The first call finds and reads the DWARF, and may download it.
    pub fn source_frames(&self, location: u64) -> Vec<SourceFrame> {
        let Some((layout, dwarf)) = self.dwarf.get_or_init(|| self.load_dwarf()) else { return Vec::new() };
        // addr2line adds one to the address.
        let Some(address) = layout.address_of(location).filter(|&address| address < u64::MAX) else {
            return Vec::new();
        };
        let mut frames = dwarf.lock().unwrap_or_else(PoisonError::into_inner).frames(address, &self.search);
        let mut symbol = self.symbol_at(location);
        // The real function gets the name that the rest of a report has for it, which also tells clones apart.
        for frame in frames.iter_mut().rev() {
            frame.function = match symbol.take() {
                Some(symbol) => Some(self.name(symbol.id)),
                None => frame.function.as_ref().map(|name| self.spelling().apply(name.as_bytes())),
            };
        }
        frames
    }

    /// The MD5 sum that the compiler noted of a source file of the code at a location. Only DWARF 5 has one.
    pub fn source_checksum(&self, location: u64, file: &str) -> Option<[u8; 16]> {
        let (layout, dwarf) = self.dwarf.get_or_init(|| self.load_dwarf()).as_ref()?;
        let address = layout.address_of(location).filter(|&address| address < u64::MAX)?;
        dwarf.lock().unwrap_or_else(PoisonError::into_inner).checksum(address, file)
    }

    /// The user who chose the paths that [`source_frames`](Self::source_frames) has given, if that is known.
    pub fn dwarf_author(&self) -> Option<u32> {
        *self.dwarf_author.get()?
    }

    /// Lets go of the pages of its files that have been read. Any that are needed again come back.
    pub fn release_pages(&self) {
        self.files.image.iter().chain(&self.files.debug).for_each(|file| file.bytes.release());
    }

    /// When the file was last written.
    pub fn modified(&self) -> Option<SystemTime> {
        self.files.image.as_ref().or(self.files.debug.as_ref())?.path.metadata().ok()?.modified().ok()
    }

    /// Whether only exported symbols and PLT stubs have names.
    pub fn is_stripped(&self) -> bool {
        matches!(self.origin, Origin::ExportsOnly)
    }

    /// Files that were refused or missed, and servers that failed, although names could be had.
    ///
    /// [`source_frames`](Self::source_frames) may add to the list, so ask last.
    pub fn problems(&self) -> Vec<Unavailable> {
        self.search.problems.list()
    }

    pub(crate) fn spelling(&self) -> Spelling {
        Spelling::new(&self.search.places.settings)
    }

    fn load_dwarf(&self) -> Option<(Layout, Mutex<Dwarf>)> {
        self.with_dwarf_file(|file, layout| {
            self.dwarf_author.get_or_init(|| file.owner.filter(|_| !self.search.places.is_copy(&file.path)));
            Some((layout, Mutex::new(self.search.problems.note(Dwarf::load(file, &self.search))?)))
        })
    }

    /// Finds the file that has the DWARF, and the way from locations to its addresses.
    pub(crate) fn with_dwarf_file<T>(&self, read: impl FnOnce(&Elf, Layout) -> Option<T>) -> Option<T> {
        let search = &self.search;
        let found;
        let file = match self.files.with_dwarf() {
            Some(file) => file,
            None => {
                let nearby = search.debug_file(self.files.image.as_ref(), Elf::has_dwarf);
                found = nearby.or_else(|| search.download_debug_file())?;
                &found
            }
        };
        read(file, self.layout_in(file)?)
    }

    /// The way from locations to the addresses of one of its files.
    pub(crate) fn layout_in(&self, file: &Elf) -> Option<Layout> {
        let Origin::Kallsyms(reference) = &self.origin else { return Some(self.layout.clone()) };
        let reference = reference.as_ref().map(|(name, address)| (name.as_str(), *address));
        self.search.problems.note(image_layout(file, reference))
    }
}
