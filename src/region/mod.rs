//! The library's interface. It is promised for good, so it shows no type of the crates behind it.

mod counts;
mod error;

pub use counts::{Count, Counts};
pub use error::Error;
use tachy_kernel::{Host, RegionCounters, RegionStart};

// These traits follow from private fields, so a change behind them could take one away unnoticed.
const _: () = {
    const fn is_plain_data<T: Clone + Send + Sync + Unpin + std::panic::UnwindSafe + 'static>() {}
    is_plain_data::<(Count, Counts, Error)>();
};

/// Events that count the thread that opened them, until they are dropped.
///
/// Other threads and child processes are not counted, so each thread opens its own. They cannot move between threads:
///
/// ```compile_fail,E0277
/// let counters = tachy::Counters::open("page-faults").unwrap();
/// std::thread::spawn(move || drop(counters));
/// ```
///
/// A child that was made by `fork` must not use its parent's.
#[derive(Debug)]
pub struct Counters(RegionCounters);

impl Counters {
    /// Opens a list of events, such as `cycles,instructions` or `{branches,branch-misses}:u`. This can take
    /// milliseconds, so open once and measure many regions.
    ///
    /// An event that this machine cannot count is no error here; its [`Count::value`] gives the reason.
    ///
    /// # Errors
    ///
    /// If a name is unknown, a group does not fit on the counters, an event cannot be limited to one thread, or this
    /// user may not count what was named.
    pub fn open(events: &str) -> Result<Self, Error> {
        Host::running().and_then(|host| RegionCounters::open(&host, events)).map(Self).map_err(Error::new)
    }

    /// What was done differently from what was asked, such as leaving out the kernel: a line each, for people to read.
    pub fn notices(&self) -> impl Iterator<Item = &str> {
        self.0.notices().iter().map(String::as_str)
    }

    /// Starts a region. Regions may nest and overlap.
    ///
    /// # Errors
    ///
    /// If the kernel refuses to read an event.
    #[inline]
    pub fn start(&self) -> Result<Region<'_>, Error> {
        Ok(Region { counters: &self.0, start: self.0.start().map_err(Error::new)? })
    }
}

/// A region that has been [started](Counters::start).
#[derive(Debug)]
#[must_use = "a region gives its counts when it is stopped"]
pub struct Region<'a> {
    counters: &'a RegionCounters,
    start: RegionStart,
}

impl Region<'_> {
    /// Ends the region, and gives what was counted in it.
    ///
    /// # Errors
    ///
    /// If the kernel refuses to read an event.
    #[inline]
    pub fn stop(mut self) -> Result<Counts, Error> {
        self.counters.stop(&mut self.start).map(Counts::new).map_err(Error::new)
    }
}
