//! The allocator's functions, and what their probes report.

/// How a function takes its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Malloc,
    Calloc,
    Realloc,
    /// An alignment, then a size.
    Aligned,
    /// A place for the address, an alignment, then a size.
    PosixAligned,
    Free,
}

/// `operator new` and Rust's default allocator call these.
pub(super) const FUNCTIONS: [(&str, Kind); 8] = [
    ("malloc", Kind::Malloc),
    ("valloc", Kind::Malloc),
    ("calloc", Kind::Calloc),
    ("realloc", Kind::Realloc),
    ("aligned_alloc", Kind::Aligned),
    ("memalign", Kind::Aligned),
    ("posix_memalign", Kind::PosixAligned),
    ("free", Kind::Free),
];

const ARGUMENTS: [&str; 3] = if cfg!(target_arch = "x86_64") { ["%di", "%si", "%dx"] } else { ["%x0", "%x1", "%x2"] };

/// A function's entry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Call {
    pub kind: Kind,
    pub arguments: [u64; 3],
}

impl Kind {
    /// What a probe on its entry fetches.
    pub fn on_entry(self) -> String {
        let [first, second, third] = ARGUMENTS;
        format!("kind=\\{}:u64 first={first}:u64 second={second}:u64 third={third}:u64", self as u8)
    }

    /// What a probe on its return fetches.
    pub fn on_return(self) -> String {
        format!("kind=\\{}:u64 result=$retval:u64", self as u8)
    }

    fn numbered(number: u64) -> Option<Self> {
        FUNCTIONS.into_iter().map(|(_, kind)| kind).find(|kind| *kind as u64 == number)
    }
}

/// The words of a probe's payload from this one on.
fn words<const N: usize>(raw: &[u8], first: usize) -> Option<[u64; N]> {
    Some(raw.as_chunks().0.get(first..)?.first_chunk()?.map(u64::from_ne_bytes))
}

impl Call {
    /// From the payload of a probe on an entry, which starts with the common fields and the probe's address.
    pub fn entered(raw: &[u8]) -> Option<Self> {
        let [kind, first, second, third] = words(raw, 2)?;
        Some(Self { kind: Kind::numbered(kind)?, arguments: [first, second, third] })
    }

    /// The kind and result of a return, whose payload has the return address too.
    pub fn returned(raw: &[u8]) -> Option<(Kind, u64)> {
        let [kind, result] = words(raw, 3)?;
        Some((Kind::numbered(kind)?, result))
    }

    /// The bytes that it asks for.
    pub fn size(&self) -> u64 {
        let [first, second, third] = self.arguments;
        match self.kind {
            Kind::Malloc => first,
            Kind::Calloc => first.saturating_mul(second),
            Kind::Realloc | Kind::Aligned => second,
            Kind::PosixAligned => third,
            Kind::Free => 0,
        }
    }
}
