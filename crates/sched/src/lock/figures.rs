//! The numbers in a row.

/// A column of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// How often the lock was got. Without lockdep, only after a wait.
    Acquired,
    /// How often a wait began.
    Contended,
    /// The mean wait.
    Average,
    /// The sum of the waits.
    Total,
    /// The longest wait.
    Longest,
    /// The shortest wait.
    Shortest,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Figures {
    pub acquired: u64,
    pub contended: u64,
    /// The waits whose end was seen.
    pub waits: u64,
    total: u64,
    longest: u64,
    shortest: Option<u64>,
}

impl Field {
    /// Each field with its name, in the order of `lock report`.
    pub const NAMED: [(&str, Self); 6] = [
        ("acquired", Self::Acquired),
        ("contended", Self::Contended),
        ("avg_wait", Self::Average),
        ("wait_total", Self::Total),
        ("wait_max", Self::Longest),
        ("wait_min", Self::Shortest),
    ];

    pub(super) fn heading(self) -> &'static str {
        match self {
            Self::Acquired => "acquired",
            Self::Contended => "contended",
            Self::Average => "avg wait",
            Self::Total => "total wait",
            Self::Longest => "max wait",
            Self::Shortest => "min wait",
        }
    }

    pub(super) fn is_time(self) -> bool {
        !matches!(self, Self::Acquired | Self::Contended)
    }
}

impl Figures {
    pub fn get(&self, field: Field) -> u64 {
        match field {
            Field::Acquired => self.acquired,
            Field::Contended => self.contended,
            Field::Average => self.total / self.waits.max(1),
            Field::Total => self.total,
            Field::Longest => self.longest,
            Field::Shortest => self.shortest.unwrap_or(0),
        }
    }

    pub fn add_wait(&mut self, length: u64) {
        self.add(&Self { waits: 1, total: length, longest: length, shortest: Some(length), ..Self::default() });
    }

    pub fn add(&mut self, other: &Self) {
        self.acquired += other.acquired;
        self.contended += other.contended;
        self.waits += other.waits;
        self.total = self.total.saturating_add(other.total);
        self.longest = self.longest.max(other.longest);
        self.shortest = self.shortest.into_iter().chain(other.shortest).min();
    }
}
