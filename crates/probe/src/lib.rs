//! Probes on functions, source lines and markers.
//!
//! A [`Spec`] is what the user wrote. A [`Finder`] looks it up in a [`Target`] and gives [`Definition`]s, which takes
//! no privilege. The [`Registry`] in tracefs takes those, for good or as [`Temporary`] ones.

pub mod cache;
mod error;
mod events;
mod find;
mod function_name;
mod locate;
mod naming;
mod pattern;
mod spec;
mod target;
mod tracefs;

pub use error::Error;
pub use events::place_events;
pub use find::{Finder, Limits, Listing, Scope, Visible};
pub use locate::{library_folders, program_on_path};
pub use naming::make_unique;
pub use pattern::Filter;
pub use spec::{LineRange, Point, Spec};
pub use target::{Search, Subject, Target};
pub use tracefs::{Definition, Place, Registry, Temporary};

/// Takes what the user should know of a probe that was made all the same.
pub type Remark<'a> = &'a mut dyn FnMut(String);
