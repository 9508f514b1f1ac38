//! The events that have the same name on every CPU.

use tachy_format::Attr;

use crate::Tool;

const HARDWARE_EVENTS: u64 = 10;
const SOFTWARE_EVENTS: u64 = 12;
/// The software event that counts nothing, which stands for tool events.
pub(crate) const DUMMY: u64 = 9;
const MISS: u64 = 1 << 16;

pub(crate) const TOOLS: [(&str, Tool); 3] =
    [("duration_time", Tool::Duration), ("user_time", Tool::UserTime), ("system_time", Tool::SystemTime)];

const ALIASES: [(&str, &str); 7] = [
    ("cpu-cycles", "cycles"),
    ("branch-instructions", "branches"),
    ("idle-cycles-frontend", "stalled-cycles-frontend"),
    ("idle-cycles-backend", "stalled-cycles-backend"),
    ("faults", "page-faults"),
    ("cs", "context-switches"),
    ("migrations", "cpu-migrations"),
];

/// The spellings of each part of a cache event's name, in the order of the kernel's numbers.
const CACHES: [&str; 7] = [
    "l1-dcache l1-data l1-d l1d",
    "l1-icache l1-instruction l1-i l1i",
    "llc l2",
    "dtlb d-tlb data-tlb",
    "itlb i-tlb instruction-tlb",
    "branch branches bpu btb bpc",
    "node",
];
const OPERATIONS: [&str; 3] =
    ["load loads read", "store stores write", "prefetch prefetches speculative-read speculative-load"];
const RESULTS: [&str; 2] = ["refs reference ops access", "miss misses"];

/// Instructions are never stored, and their TLB and the branch predictor are only read.
fn is_possible(attr: &Attr) -> bool {
    attr.kind != Attr::HW_CACHE || !matches!((attr.config & 0xff, attr.config >> 8 & 0xff), (1, 1) | (4 | 5, 1..))
}

fn all() -> impl Iterator<Item = Attr> {
    let hardware = (0..HARDWARE_EVENTS).map(|config| (Attr::HARDWARE, config));
    let software = (0..SOFTWARE_EVENTS).map(|config| (Attr::SOFTWARE, config));
    let operations = |cache| (0..OPERATIONS.len() as u64).map(move |operation| cache | operation << 8);
    let accesses = (0..CACHES.len() as u64).flat_map(operations);
    let caches = accesses.flat_map(|access| [(Attr::HW_CACHE, access), (Attr::HW_CACHE, access | MISS)]);
    hardware
        .chain(software)
        .chain(caches)
        .map(|(kind, config)| Attr { kind, config, ..Attr::default() })
        .filter(is_possible)
}

/// An event that has the same name on every CPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GenericEvent {
    /// Its usual name.
    pub name: String,
    /// Its other names.
    pub aliases: Vec<String>,
    /// Its type in an attribute; `None` for one that the measuring program works out.
    pub kind: Option<u32>,
}

/// The hardware, software, cache and tool events.
pub fn generic_events() -> impl Iterator<Item = GenericEvent> {
    let names = all().map(|attr| (name_of(&attr), Some(attr.kind))).chain(TOOLS.map(|(name, _)| (name.into(), None)));
    names.map(|(name, kind)| GenericEvent { aliases: aliases_of(&name), name, kind })
}

/// The usual name of a generic event.
fn name_of(attr: &Attr) -> String {
    let name = attr.generic_name();
    name.split(':').next().unwrap_or_default().into()
}

/// The other names of the generic event with this usual name.
pub(crate) fn aliases_of(name: &str) -> Vec<String> {
    ALIASES.iter().filter(|(_, usual)| *usual == name).map(|(alias, _)| alias.to_string()).collect()
}

/// The names to suggest.
pub(crate) fn names() -> impl Iterator<Item = String> {
    let others = ALIASES.iter().map(|(alias, _)| alias).chain(TOOLS.iter().map(|(name, _)| name));
    all().map(|attr| name_of(&attr)).chain(others.map(|name| name.to_string()))
}

/// The hardware, software or cache event with this name, in any case.
pub(crate) fn find(name: &str) -> Option<Attr> {
    let name = name.to_ascii_lowercase();
    let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(&name[..], |(_, usual)| usual);
    let plain = all().take_while(|attr| attr.kind != Attr::HW_CACHE).find(|attr| name_of(attr) == name);
    plain.or_else(|| Some(Attr { kind: Attr::HW_CACHE, config: cache(name)?, ..Attr::default() }))
}

/// A cache, then an operation and a result in either order. They default to loads and to every access.
fn cache(name: &str) -> Option<u64> {
    let name = format!("{name}-");
    let mut rest = &name[..];
    let mut take = |parts: &[&str]| {
        let after = |spelling: &str| rest.strip_prefix(spelling)?.strip_prefix('-');
        let (number, after) =
            (0..).zip(parts).find_map(|(number, part)| Some((number, part.split(' ').find_map(after)?)))?;
        rest = after;
        Some::<u64>(number)
    };
    let (cache, first, result) = (take(&CACHES)?, take(&OPERATIONS), take(&RESULTS));
    let operation = first.or_else(|| take(&OPERATIONS));
    rest.is_empty().then(|| cache | operation.unwrap_or(0) << 8 | result.unwrap_or(0) << 16)
}

/// The code written as `rNNNN` or `r0xNNNN`.
pub(crate) fn raw(name: &str) -> Option<u64> {
    let digits = name.strip_prefix("r0x").or_else(|| name.strip_prefix('r'))?;
    u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}
