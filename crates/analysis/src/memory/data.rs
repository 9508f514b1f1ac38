//! The regions and fields that accesses fall in, each kept once.

use std::hash::Hash;
use std::sync::Arc;

use hashbrown::HashMap;
use tachy_symbols::types::TypeId;
use tachy_tasks::DsoId;

/// What kind of memory a [`Region`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RegionKind {
    /// A global or static variable.
    Variable,
    /// One heap object, whose allocation was recorded.
    Allocation,
    /// The heap that grows by `brk`.
    Heap,
    /// The main thread's stack.
    Stack,
    /// Other memory without a file: large allocations, and other threads' heaps and stacks.
    Anonymous,
    /// A file.
    File,
    /// The kernel's memory.
    Kernel,
    /// Nothing is known to have been mapped there, or the address itself is not known.
    #[default]
    Unknown,
}

/// A variable, or else a mapping.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Region {
    /// What kind it is.
    pub kind: RegionKind,
    /// A variable's name, or the calls that made an allocation.
    pub name: Option<Arc<str>>,
    /// The short name of what is mapped there. A variable without a first value has that of its program.
    pub mapping: Option<Arc<str>>,
    /// Its first address.
    pub start: u64,
    /// Its bytes.
    pub size: u64,
    /// The file that describes a variable, and the variable's address there.
    pub(crate) origin: Option<(DsoId, u64)>,
    /// What processes share here, and what to add to an address to get the same number in all of them.
    pub(crate) shared: Option<(DsoId, u64)>,
}

/// A place in a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// The type's name.
    pub type_name: Arc<str>,
    /// How far into the type it is.
    pub offset: u64,
    /// The member's path; empty if the type has no members.
    pub name: Arc<str>,
    /// The source's name for the object, or for the pointer that reached it.
    pub variable: Option<Arc<str>>,
    pub(crate) origin: (DsoId, TypeId),
}

/// Values by number. The numbers depend on which worker came first, so nothing may be ordered by them.
pub(crate) struct Interned<T> {
    all: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<T: Clone + Default + Eq + Hash> Default for Interned<T> {
    /// The default value is number 0.
    fn default() -> Self {
        Self { all: vec![T::default()], numbers: HashMap::from([(T::default(), 0)]) }
    }
}

impl<T: Clone + Eq + Hash> Interned<T> {
    pub fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.all.push(value.clone());
            self.all.len() as u32 - 1
        })
    }

    pub fn get(&self, number: u32) -> &T {
        &self.all[number as usize]
    }
}

/// What the numbers in an [`Access`](super::Access) stand for.
#[derive(Default)]
pub(crate) struct DataTable {
    pub regions: Interned<Region>,
    pub fields: Interned<Option<Field>>,
}
