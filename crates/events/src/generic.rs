//! The events that the kernel defines for every CPU.

use tachy_format::Attr;

const HARDWARE_EVENTS: u64 = 10;
const SOFTWARE_EVENTS: u64 = 12;
const CACHES: u64 = 7;
const CACHE_OPERATIONS: u64 = 3;
const CACHE_MISS: u64 = 1 << 16;

const ALIASES: [(&str, &str); 7] = [
    ("cpu-cycles", "cycles"),
    ("branch-instructions", "branches"),
    ("idle-cycles-frontend", "stalled-cycles-frontend"),
    ("idle-cycles-backend", "stalled-cycles-backend"),
    ("faults", "page-faults"),
    ("cs", "context-switches"),
    ("migrations", "cpu-migrations"),
];

fn all() -> impl Iterator<Item = Attr> {
    let hardware = (0..HARDWARE_EVENTS).map(|config| (Attr::HARDWARE, config));
    let software = (0..SOFTWARE_EVENTS).map(|config| (Attr::SOFTWARE, config));
    let accesses = (0..CACHES).flat_map(|cache| (0..CACHE_OPERATIONS).map(move |operation| cache | operation << 8));
    let caches = accesses.flat_map(|access| [(Attr::HW_CACHE, access), (Attr::HW_CACHE, access | CACHE_MISS)]);
    hardware.chain(software).chain(caches).map(|(kind, config)| Attr { kind, config, ..Attr::default() })
}

fn name_of(attr: &Attr) -> String {
    let name = attr.generic_name();
    name.split(':').next().unwrap_or_default().into()
}

/// Every name that [`find`] knows, raw codes aside.
pub(crate) fn names() -> impl Iterator<Item = String> {
    all().map(|attr| name_of(&attr)).chain(ALIASES.map(|(alias, _)| alias.into()))
}

/// The generic event with this name, in any case, or the raw one written as `rNNNN`.
pub(crate) fn find(name: &str) -> Option<Attr> {
    let name = ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name)).map_or(name, |(_, name)| name);
    all().find(|attr| name_of(attr).eq_ignore_ascii_case(name)).or_else(|| raw(name))
}

fn raw(name: &str) -> Option<Attr> {
    let digits = name.strip_prefix("r0x").or_else(|| name.strip_prefix('r'))?;
    let config = u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?;
    Some(Attr { kind: Attr::RAW, config, ..Attr::default() })
}
