//! Counter readings, their totals, and the files of `stat record`.
//!
//! A [`Setup`] says what is counted and where. Each [`Round`] holds what was counted in one stretch of time, whether it
//! comes from the kernel or from a [`StatFile`]. A [`Tally`] scales a round and sums it into [`Total`]s.

mod file;
mod repeats;
mod round;
mod setup;
mod site;
mod tally;

pub use file::{FileError, Settings, StatFile, StatWriter};
pub use repeats::{Repeats, Spread};
pub use round::{Place, Reading, Round, Runs, Usage};
pub use setup::{Counter, Family, Setup, Thread};
pub use site::{Aggregation, Site, Topology};
pub use tally::{Absence, Merge, Tally, Total};
