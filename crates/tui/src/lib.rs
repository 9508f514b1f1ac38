//! Interactive views in a terminal: a table with call trees, a flame graph, annotated code, and the memory views.
//!
//! One thread gives a [`Feed`] a [`Snapshot`], once for a recording or again and again for a live profile, while
//! another runs the [`Browser`]. The drawing thread only looks at what is on the screen; whatever costs by the size of
//! the profile is worked out in the background.

mod app;
mod background;
mod canvas;
mod feed;
mod flame;
mod headless;
mod help;
mod memory;
mod outline;
mod overlay;
mod question;
mod table;
mod terminal;
mod theme;

pub use feed::{Browser, Feed, Request, Reread, Settings, Snapshot, Start, browser};
pub use headless::Headless;
pub use question::{gathering, gathering_once, has_accesses};
pub use terminal::{Ending, TerminalError};
