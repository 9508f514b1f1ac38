//! Times as the views print them.

use std::fmt::{self, Display, Formatter};

/// A moment in nanoseconds, as seconds to the microsecond. It takes a width.
pub(super) struct Seconds(pub u64);

/// A length in nanoseconds, as milliseconds to the microsecond. It takes a width.
pub(super) struct Milliseconds(pub u64);

fn cut_to_microseconds(nanoseconds: u64, digits: usize, out: &mut Formatter<'_>) -> fmt::Result {
    let (microseconds, unit) = (nanoseconds / 1000, 10u64.pow(digits as u32));
    let width = out.width().unwrap_or(0).saturating_sub(digits + 1);
    write!(out, "{:width$}.{:0digits$}", microseconds / unit, microseconds % unit)
}

impl Display for Seconds {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        cut_to_microseconds(self.0, 6, out)
    }
}

impl Display for Milliseconds {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        cut_to_microseconds(self.0, 3, out)
    }
}
