//! Names and source lines for addresses in programs, libraries and kernels.
//!
//! A [`Loader`] finds the file that a recording speaks of, checks that it is the same build, and returns a [`Binary`]
//! that names locations in it. Names and paths are returned as the files spell them, control characters included.
//!
//! ```
//! use tachy_symbols::{Loader, RecordedKernel, Request, Settings};
//!
//! let loader = Loader::new(Settings::default(), RecordedKernel::default());
//! let path = std::env::current_exe()?;
//! let binary = loader.load(Request::File { path: &path, build_id: None })?;
//! if let Some(symbol) = binary.symbol_at(0x2_0000) {
//!     println!("{}+{:#x}", binary.name(symbol.id), 0x2_0000 - symbol.start);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod binary;
mod build_id;
mod bytes;
pub mod cache;
mod debuginfod;
mod defined;
pub mod disassembly;
mod dwarf;
mod elf;
mod error;
mod files;
mod go;
mod host;
pub mod instructions;
pub mod jit;
mod kallsyms;
mod kernel;
mod layout;
mod loader;
mod mapping;
mod markers;
mod names;
mod plt;
mod search;
mod settings;
mod table;
pub mod types;
pub mod unwind;

pub use binary::{Binary, SourceFrame, Symbol, SymbolId};
pub use build_id::{build_id_in, build_id_of};
pub use debuginfod::Proxies;
pub use defined::{Defined, DefinedKind};
pub use error::Unavailable;
pub use host::{loaded_module_build_id, own_vdso_build_id, running_kernel_build_id};
pub use kallsyms::{KernelSymbol, running_kernel_symbols};
pub use layout::code_offsets;
pub use loader::{Loader, Request};
pub use mapping::changed_files;
pub use markers::Marker;
pub use settings::{RecordedKernel, Settings};
