//! Interactive views in a terminal: a table with call trees, a flame graph, annotated code, and the memory views.
//!
//! One thread gives a [`Feed`] a [`Snapshot`], once for a recording or again and again for a live profile, while
//! another runs the [`Browser`]. The drawing thread only looks at what is on the screen; whatever costs by the size of
//! the profile is worked out in the background.
//!
//! ```no_run
//! # use tachy_analysis::{Session, profile::*};
//! # use tachy_tui::*;
//! # fn top(next: fn() -> Session, query: Query, layout: tachy_render::report::Layout) -> Result<Ending, TerminalError> {
//! let (feed, browser) = browser(Settings { title: "top".into(), is_live: true, ..Settings::default() });
//! std::thread::spawn(move || {
//!     while !feed.requests.try_iter().any(|request| request == Request::Quit) {
//!         let session = next();
//!         let wider = gathering_once(&query, session.header());
//!         let Ok((gathered, summary)) = Profile::build(session, wider) else { return };
//!         let order = vec![SortBy::Measure(MeasureKind::Own)];
//!         let mut snapshot = Snapshot::new(gathered.refine(query.clone()), order, layout.clone());
//!         (snapshot.status, snapshot.summary) = ("cycles, 4000 Hz".into(), Some(summary.into()));
//!         feed.show(snapshot);
//!     }
//! });
//! browser.run()
//! # }
//! ```

mod annotation;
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

pub use feed::{AnnotationSettings, Browser, Feed, Request, Reread, Settings, Snapshot, Start, browser};
pub use headless::Headless;
pub use question::{gathering, gathering_once, has_accesses};
pub use terminal::{Ending, TerminalError};
