//! Recording events from their rings to a perf.data file.
//!
//! [`record`] takes [`Settings`] and an [`Output`], and gives a [`Summary`].
//!
//! ```no_run
//! use tachy_recorder::{Output, Settings, record};
//!
//! let settings = Settings { command: vec!["make".into()], ..Settings::default() };
//! let (host, output) = (tachy_kernel::Host::running()?, Output::open("perf.data".as_ref())?);
//! let summary = record(&host, &settings, output, None, &mut |notice| eprintln!("{notice}"))?;
//! println!("{} samples", summary.trust.samples);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allocations;
mod batch;
mod error;
mod estimate;
mod first_segment;
mod intake;
mod kcore;
mod moved;
mod preamble;
mod prepare;
mod refine;
mod run;
mod schedule;
mod settings;
mod store;
mod summary;
mod taps;
mod trigger;
mod watch;
mod watching;

pub use error::Error;
pub use prepare::check_events;
pub use run::record;
pub use settings::{Estimate, News, Settings, Switching, Synthesis, WRITER_NAME, Waiting};
pub use store::{Output, Undo};
pub use summary::{COMMAND_ESCAPED, Ending, Summary};
