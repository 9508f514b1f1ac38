//! Counts hardware and software events in a region of your own code, on Linux.
//!
//! Events have the names that `tachy stat -e` takes, and are negotiated with the kernel in the same way. Hardware
//! counters are read without a system call (`rdpmc`) where the machine allows it.
//!
//! ```
//! let counters = tachy::Counters::open("page-faults,task-clock,instructions")?;
//! counters.notices().for_each(|notice| eprintln!("{notice}"));
//!
//! let region = counters.start()?;
//! let table = std::hint::black_box(vec![1u8; 64 << 20]);
//! let counts = region.stop()?;
//!
//! assert!(counts.get("page-faults")?.value()? > 0);
//! match counts.get("instructions")?.value() {
//!     Ok(instructions) => println!("{:.2} instructions a byte", instructions as f64 / table.len() as f64),
//!     // Most virtual machines have no hardware counters.
//!     Err(reason) => println!("{reason}"),
//! }
//! # Ok::<(), tachy::Error>(())
//! ```

mod region;

pub use region::{Count, Counters, Counts, Error, Region};

/// Runs the manual's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;
