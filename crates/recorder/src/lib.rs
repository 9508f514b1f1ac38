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
//! println!("{} samples", summary.samples);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build_ids;
mod error;
mod output;
mod preamble;
mod prepare;
mod repeats;
mod run;
mod settings;
mod stream;
mod summary;

pub use error::Error;
pub use output::{Output, Undo};
pub use run::record;
pub use settings::Settings;
pub use summary::{COMMAND_ESCAPED, Ending, Summary};
