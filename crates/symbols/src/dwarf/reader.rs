//! The bytes that gimli reads, with a limit on how deep it may recurse meanwhile.
//!
//! addr2line follows inlined functions by recursion, as deep as a file nests them. It does not say which unit it will
//! read, and measuring all units first would take seconds in a large program. So the reading itself fails in time.

use std::borrow::Cow;
use std::cell::Cell;

use gimli::{EndianReader, ReaderOffsetId, Result, RunTimeEndian};

use crate::bytes::Bytes;

/// A quarter of a thread's stack. Compilers nest a few dozen deep, and this holds hundreds even without optimisation.
const MAX_STACK: usize = 512 << 10;
/// What reading fails with beyond that. gimli itself gives it only for expressions and unwind rules.
pub(super) const TOO_DEEP: gimli::Error = gimli::Error::StackFull;

thread_local! {
    /// The lowest address that the stack may reach; 0 outside [`with_limited_stack`].
    static FLOOR: Cell<usize> = const { Cell::new(0) };
}

#[inline]
fn stack_position() -> usize {
    let local = 0u8;
    (&raw const local).addr()
}

pub(super) fn with_limited_stack<T>(work: impl FnOnce() -> T) -> T {
    let before = FLOOR.replace(stack_position().saturating_sub(MAX_STACK));
    let result = work();
    FLOOR.set(before);
    result
}

#[derive(Clone, Debug)]
pub(crate) struct Reader(EndianReader<RunTimeEndian, Bytes>);

impl Reader {
    pub fn new(bytes: Bytes, endian: RunTimeEndian) -> Self {
        Self(EndianReader::new(bytes, endian))
    }

    pub fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }
}

macro_rules! passed_on {
    ($(fn $name:ident($own:ty $(, $argument:ident: $kind:ty)*) -> $result:ty;)*) => {$(
        #[inline]
        fn $name(self: $own $(, $argument: $kind)*) -> $result {
            self.0.$name($($argument),*)
        }
    )*};
}

impl gimli::Reader for Reader {
    type Endian = RunTimeEndian;
    type Offset = usize;

    /// Every entry starts with such a number.
    #[inline]
    fn read_uleb128(&mut self) -> Result<u64> {
        if stack_position() < FLOOR.get() { Err(TOO_DEEP) } else { self.0.read_uleb128() }
    }

    #[inline]
    fn offset_from(&self, base: &Self) -> usize {
        self.0.offset_from(&base.0)
    }

    #[inline]
    fn split(&mut self, length: usize) -> Result<Self> {
        self.0.split(length).map(Self)
    }

    passed_on! {
        fn endian(&Self) -> RunTimeEndian;
        fn len(&Self) -> usize;
        fn empty(&mut Self) -> ();
        fn truncate(&mut Self, length: usize) -> Result<()>;
        fn offset_id(&Self) -> ReaderOffsetId;
        fn lookup_offset_id(&Self, id: ReaderOffsetId) -> Option<usize>;
        fn find(&Self, byte: u8) -> Result<usize>;
        fn skip(&mut Self, length: usize) -> Result<()>;
        fn to_slice(&Self) -> Result<Cow<'_, [u8]>>;
        fn to_string(&Self) -> Result<Cow<'_, str>>;
        fn to_string_lossy(&Self) -> Result<Cow<'_, str>>;
        fn read_slice(&mut Self, buffer: &mut [u8]) -> Result<()>;
    }
}
