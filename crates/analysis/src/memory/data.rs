//! The regions and fields that accesses fall in, each kept once.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;
use tachy_symbols::Binary;
use tachy_symbols::types::{Accessed, TypeId};
use tachy_tasks::DsoId;

use crate::Symbols;

/// Set in the number of a field that is found when it is first asked for.
const PUT_OFF: u32 = 1 << 31;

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

impl Field {
    pub(super) fn new(accessed: Accessed, dso: DsoId) -> Self {
        let of_variable = accessed.variable.as_ref().filter(|_| accessed.type_name.ends_with("<anonymous>"));
        Self {
            type_name: of_variable.map_or(accessed.type_name, |variable| format!("typeof({variable})")).into(),
            offset: accessed.offset,
            name: accessed.field.into(),
            variable: accessed.variable.map(Arc::from),
            origin: (dso, accessed.type_id),
        }
    }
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

/// What a field can be found from.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Clues {
    /// A file, and an address in one of its variables. This is tried first.
    pub variable: Option<(DsoId, u64)>,
    /// A file, and the offset of the instruction.
    pub instruction: Option<(DsoId, u64)>,
}

/// What the numbers in an [`Access`](super::Access) stand for.
#[derive(Default)]
pub(crate) struct DataTable {
    pub regions: Interned<Region>,
    pub fields: Interned<Option<Field>>,
    clues: Interned<Clues>,
    /// The field of each of those.
    answers: Vec<OnceLock<Option<Field>>>,
}

impl DataTable {
    /// A number for a field that is not looked for yet. That can take milliseconds, and most views name few.
    pub(super) fn put_off(&mut self, clues: Clues) -> u32 {
        let number = self.clues.number(clues);
        self.answers.resize_with(self.clues.all.len(), OnceLock::new);
        number | PUT_OFF
    }

    pub fn is_put_off(number: u32) -> bool {
        number & PUT_OFF != 0
    }

    pub fn field(&self, number: u32, symbols: &Symbols) -> Option<&Field> {
        if !Self::is_put_off(number) {
            return self.fields.get(number).as_ref();
        }
        let Clues { variable, instruction } = *self.clues.get(number & !PUT_OFF);
        let by = |clue: Option<(DsoId, u64)>, ask: fn(&Binary, u64) -> Option<Accessed>| {
            let (dso, place) = clue?;
            Some(Field::new(symbols.with_binary(dso, |binary| ask(binary, place))?, dso))
        };
        let in_variable = || by(variable, |binary, address| binary.global_at(address)?.accessed);
        let find = || in_variable().or_else(|| by(instruction, Binary::accessed_by));
        self.answers[(number & !PUT_OFF) as usize].get_or_init(find).as_ref()
    }
}
