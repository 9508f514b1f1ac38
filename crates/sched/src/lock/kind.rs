//! Kinds of lock, from the flags of `lock:contention_begin`.

const SPIN: u32 = 1;
const READ: u32 = 2;
const WRITE: u32 = 4;
const REAL_TIME: u32 = 8;
const PER_CPU: u32 = 16;
const MUTEX: u32 = 32;

/// A kind of lock, and how it was wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kind(pub(super) u32);

impl Kind {
    /// Every kind that has a name.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..2 * MUTEX).map(Self).filter(|kind| kind.names().is_some())
    }

    /// The kinds that a name such as `rwsem` or `rwsem:W` stands for, in any case.
    pub fn named(name: &str) -> Vec<Self> {
        let is = |other: &str| name.eq_ignore_ascii_case(other);
        if is("mutex:spin") || is("mutex-spin") {
            return vec![Self(MUTEX | SPIN)];
        }
        let is_named =
            |kind: &Self| kind.names().is_some_and(|(long, short)| is(long) || is(short)) || is(&kind.label());
        Self::all().filter(is_named).collect()
    }

    /// The name on its own, and the one that goes before `:R` or `:W`.
    fn names(self) -> Option<(&'static str, &'static str)> {
        let same = |name| Some((name, name));
        match (self.0 & !(READ | WRITE), (self.0 & (READ | WRITE)).count_ones()) {
            (0, 0) => same("semaphore"),
            (0, 1) => same("rwsem"),
            (SPIN, 0) => same("spinlock"),
            (SPIN, 1) => same("rwlock"),
            (REAL_TIME, 0) => same("rt-mutex"),
            (REAL_TIME, 1) => same("rwlock-rt"),
            (PER_CPU, 1) => Some(("percpu-rwsem", "pcpu-sem")),
            (flags, 0) if flags & !SPIN == MUTEX => same("mutex"),
            _ => None,
        }
    }

    /// Such as `rwsem`.
    pub fn name(self) -> &'static str {
        self.names().map_or("unknown", |(long, _)| long)
    }

    /// Such as `rwsem:W`.
    pub(super) fn label(self) -> String {
        match (self.names(), self.0 & (READ | WRITE)) {
            (Some((_, short)), READ) => format!("{short}:R"),
            (Some((_, short)), WRITE) => format!("{short}:W"),
            _ => self.name().into(),
        }
    }

    pub(super) fn is_mutex(self) -> bool {
        self.0 & MUTEX != 0
    }
}
