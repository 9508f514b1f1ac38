//! Opening and creating files in places that other users control.
//!
//! | The path comes from | To read | To write |
//! |---|---|---|
//! | a recording, a program or a process | [`open_regular`], [`read_regular`] | [`Folder::beneath`], then [`Place`] |
//! | the user, or a default such as `perf.data` | [`open_named`], [`read_named`] | [`Target`], [`overwrite`], [`append`] |
//!
//! Whatever is checked is held by a descriptor from then on, so it cannot be exchanged before it is used.

mod folder;
mod handle;
mod owner;
mod place;
mod read;
mod target;

pub use folder::{Folder, temporary_folder};
pub use owner::{invoking_user, is_readable_by, is_trusted};
pub use place::{Draft, Place};
pub use read::{open_fifo, open_in_root, open_named, open_regular, read_all, read_named, read_regular};
pub use target::{Target, append, overwrite};

/// The mode of a file that only its owner may read.
pub const PRIVATE: u32 = 0o600;
/// The mode of a file whose readers the umask decides.
pub const ORDINARY: u32 = 0o666;
