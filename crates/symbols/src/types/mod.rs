//! Which variable, type and field an instruction or an address stands for, by the DWARF.
//!
//! Where that is not known, or there are two answers, there is none.

mod describe;
mod entries;
mod flow;
mod globals;
mod graph;
mod layout;
mod library;
mod location;
mod outline;
mod path;
mod records;
mod source;
mod spelling;
mod units;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use self::flow::{Accesses, Got, Handovers, Program, References};
use self::graph::{Graph, Type, TypeCache};
pub use self::source::{
    DataMember, DataType, DebugInfo, Instance, Origin, Part, SourceLine, Statement, Storage, Value, Variable,
};
use self::units::{Die, Sources, Units};
use crate::Binary;

/// Identifies a type within its [`Binary`]. Units that define a type alike share one, and it is the same on every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u64);

/// A place in an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Accessed {
    /// What [`Binary::type_layout`] takes.
    pub type_id: TypeId,
    /// The outermost of the program's own types: `struct node`, `ns::Widget`, `long`. For an array, its element's.
    pub type_name: String,
    /// Within that type. Where an index in `field` is not known, that of the first element.
    pub offset: u64,
    /// Such as `stats.hits`, `slots[2].key` or `buf[]`. Bit fields that share the place are `a|b`. Empty for a scalar.
    pub field: String,
    /// In bytes.
    pub field_size: u64,
    /// The source's name for the object, or for the pointer that reached it: `counters`, `list->head`.
    pub variable: Option<String>,
}

/// A place in a variable with a fixed address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    /// The variable.
    pub name: String,
    /// The address of its first byte.
    pub start: u64,
    /// In bytes.
    pub size: u64,
    /// Such as `counters[1].hits`, or `counters+0x10` without DWARF.
    pub path: String,
    /// `None` without DWARF.
    pub accessed: Option<Accessed>,
}

/// Where a type's fields are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeLayout {
    /// As in [`Accessed::type_name`].
    pub name: String,
    /// In bytes.
    pub size: u64,
    /// By offset, with nested ones after their parent. Arrays and the standard library's types are not opened.
    pub members: Vec<Member>,
}

/// A field, a base class or a variant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Empty for a base class, and for an anonymous structure or union.
    pub name: String,
    /// Its type.
    pub type_name: String,
    /// From the start of the outermost type.
    pub offset: u64,
    /// In bytes. For a bit field, those that it touches.
    pub size: u64,
    /// 0 for the type's own members.
    pub depth: u8,
    /// For a bit field, its bits, counted from the start of the byte at `offset`.
    pub bits: Option<Range<u8>>,
}

/// What has been read of one binary's types.
pub(crate) struct Catalogue {
    sources: Sources,
    cache: TypeCache,
    got: Got,
    references: References,
    handovers: Handovers,
    /// The functions that have been followed.
    functions: HashMap<Die, Accesses>,
    /// The types whose ids callers have.
    handed_out: HashMap<TypeId, Arc<Type>>,
    /// How far the symbol table's addresses are above the DWARF's, as they are in a kernel that was moved.
    shift: u64,
}

impl Catalogue {
    fn load(binary: &Binary) -> Option<Self> {
        binary.with_dwarf_file(|file, layout| {
            let shift = binary.address_of(0).zip(layout.address_of(0)).map_or(0, |(own, its)| own.wrapping_sub(its));
            let sources = binary.search.problems.note(Sources::load(file, &binary.search))?;
            let (cache, got, references, handovers, functions, handed_out) = Default::default();
            Some(Self { sources, cache, got, references, handovers, functions, handed_out, shift })
        })
    }

    fn graph<'a>(&'a mut self, binary: &'a Binary) -> Graph<'a> {
        Graph { units: Units { sources: &mut self.sources, search: &binary.search }, cache: &mut self.cache }
    }

    fn accessed_by(&mut self, binary: &Binary, address: u64) -> Option<Accessed> {
        let (image, address) = (binary.files.image.as_ref()?, address.wrapping_sub(self.shift));
        let function = self.graph(binary).units.function_at(address)?;
        let accesses = self.functions.entry(function).or_insert_with(|| {
            let units = Units { sources: &mut self.sources, search: &binary.search };
            let program = Program { binary, image, got: &self.got, references: &self.references, shift: self.shift };
            flow::accesses(program, Graph { units, cache: &mut self.cache }, function, &mut self.handovers)
                .unwrap_or_default()
        });
        let found = accesses.get(&address)?.clone();
        Some(self.hand_out(found))
    }

    fn hand_out(&mut self, (accessed, subject): (Accessed, Arc<Type>)) -> Accessed {
        self.handed_out.entry(subject.id).or_insert(subject);
        accessed
    }
}

impl Binary {
    /// What the instruction at a location reads or writes. The first call finds the DWARF, and may download it.
    pub fn accessed_by(&self, location: u64) -> Option<Accessed> {
        let address = self.address_of(location)?;
        self.with_catalogue(|catalogue| catalogue.accessed_by(self, address))
    }

    /// The variable at an address as [`address_of`](Self::address_of) gives it.
    pub fn global_at(&self, link_address: u64) -> Option<Global> {
        let mut global = globals::by_symbol(self, link_address)?;
        self.with_catalogue(|catalogue| {
            let start = global.start.wrapping_sub(catalogue.shift);
            let variable = catalogue.graph(self).global(start, &global.name, None)?;
            let found = globals::refine(&mut global, &variable, link_address)?;
            global.accessed = Some(catalogue.hand_out(found));
            Some(())
        });
        Some(global)
    }

    /// The same from the symbol table alone, which needs no DWARF.
    pub fn untyped_global_at(&self, link_address: u64) -> Option<Global> {
        globals::by_symbol(self, link_address)
    }

    /// The fields of a type that this binary has named.
    pub fn type_layout(&self, id: TypeId) -> Option<TypeLayout> {
        self.with_catalogue(|catalogue| catalogue.handed_out.get(&id).map(|subject| layout::of(subject)))
    }

    /// Whether any of it was compiled with types in its DWARF, rather than with lines only or with none.
    pub fn has_types(&self) -> bool {
        self.with_catalogue(|catalogue| Some(catalogue.graph(self).units.have_types())).unwrap_or(false)
    }

    fn with_catalogue<T>(&self, ask: impl FnOnce(&mut Catalogue) -> Option<T>) -> Option<T> {
        let catalogue = self.types.get_or_init(|| Catalogue::load(self).map(Mutex::new)).as_ref()?;
        ask(&mut catalogue.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
