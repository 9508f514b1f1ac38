//! What the views are given to show, and what they ask for in return.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use crossterm::event::KeyCode;
use tachy_analysis::profile::{Cell, Profile, Query, SortBy};
use tachy_analysis::{Progress, Summary};
use tachy_render::annotate::{self, Arrows, Figure};
use tachy_render::report::Layout;

/// The view that comes first, and that leaving ends the browser.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// The table.
    #[default]
    Table,
    /// What accesses to memory cost.
    Memory,
    /// The contended cache lines.
    Sharing,
}

/// What is known before the first [`Snapshot`].
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// What is shown, such as a file's name or `top`.
    pub title: String,
    /// The first view.
    pub start: Start,
    /// Snapshots keep coming, and `z` and `f` send [`Request`]s.
    pub is_live: bool,
    /// A live profile starts out afresh at each update, rather than decaying.
    pub zeroes: bool,
    /// The recording is still being written to a pipe, so Ctrl-C is passed on to the job that writes it.
    pub is_piped: bool,
    /// How cache lines are ranked and shown, if not as usual.
    pub sharing: Option<tachy_render::sharing::Layout>,
    /// How functions are annotated.
    pub annotation: AnnotationSettings,
    /// The table starts without its headings.
    pub hides_headings: bool,
}

/// How functions are annotated at first.
#[derive(Clone, Debug)]
pub struct AnnotationSettings {
    /// Where the source is, and how instructions are spelled.
    pub options: tachy_analysis::annotate::Options,
    /// The figures and arrows.
    pub layout: annotate::Layout,
}

impl Default for AnnotationSettings {
    fn default() -> Self {
        let (figures, lanes) = (vec![Figure::Percent], Arrows::USUAL_LANES);
        Self { options: Default::default(), layout: annotate::Layout { figures, lanes, ..Default::default() } }
    }
}

/// Reads the samples again for another query, and tells of its progress. The error is shown as it is.
pub type Reread = Arc<dyn Fn(Query, &dyn Fn(Progress)) -> Result<Profile, String> + Send + Sync>;

/// A profile, and all that is said about it.
pub struct Snapshot {
    pub(crate) profile: Arc<Profile>,
    pub(crate) order: Vec<SortBy>,
    pub(crate) layout: Layout,
    /// The line under the title: the trust summary's figures, or a live profile's event, precision, rate and losses.
    pub status: String,
    /// What the profile lacks, with causes and fixes. Their number is always on the screen.
    pub warnings: Vec<String>,
    /// The text that `i` shows.
    pub header: String,
    /// What the pass saw besides. Annotation needs it.
    pub summary: Option<Arc<Summary>>,
    /// For the views that need a query of their own. Without it, they refine the profile; see
    /// [`gathering_once`](crate::gathering_once).
    pub reread: Option<Reread>,
    /// In the first snapshot, a function to annotate at once.
    pub annotated: Option<Cell>,
}

impl Snapshot {
    /// `profile` answers the table's query. For zooming and the flame graph to work, it must have been refined from one
    /// that was built with [`gathering`](crate::gathering). It is sorted here, so call this off the drawing thread.
    pub fn new(mut profile: Profile, order: Vec<SortBy>, layout: Layout) -> Self {
        profile.sort(&order);
        let (status, warnings, header, summary) = Default::default();
        Self {
            profile: Arc::new(profile),
            order,
            layout,
            status,
            warnings,
            header,
            summary,
            reread: None,
            annotated: None,
        }
    }
}

/// What the user asks of a live profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Start afresh at each update (`true`), or let old samples decay.
    Zero(bool),
    /// Stop sampling and updating (`true`), or go on. The browser holds back snapshots meanwhile.
    Freeze(bool),
    /// The browser has ended.
    Quit,
}

/// Whatever wakes the drawing thread.
pub(crate) enum Message {
    Key(KeyCode),
    Snapshot(Box<Snapshot>),
    Progress(Progress),
    /// A background job has ended, or the terminal has another size.
    Wake,
    Signal(i32),
    /// The feed was dropped.
    FeedEnded,
    Close,
}

/// The side that has the samples. Dropping it ends a browser that is live, or that has had no snapshot.
pub struct Feed {
    sender: Sender<Message>,
    /// What the user has asked for. It ends with [`Request::Quit`].
    pub requests: Receiver<Request>,
}

impl Feed {
    /// Replaces what is shown. The selection, zoom, search and open rows stay with what they were on.
    pub fn show(&self, snapshot: Snapshot) {
        self.send(Message::Snapshot(Box::new(snapshot)));
    }

    /// Shows this pass's progress until the first snapshot.
    pub fn watch(&self, progress: Progress) {
        self.send(Message::Progress(progress));
    }

    /// Ends the browser, whatever it shows.
    pub fn close(self) {
        self.send(Message::Close);
    }

    fn send(&self, message: Message) {
        // A browser that has ended has said so with `Quit`.
        let _ = self.sender.send(message);
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.send(Message::FeedEnded);
    }
}

/// The side that has the terminal; see [`run`](Self::run).
pub struct Browser {
    pub(crate) app: crate::app::App,
    pub(crate) sender: Sender<Message>,
    pub(crate) messages: Receiver<Message>,
}

/// A browser and its feed, which may be on different threads.
pub fn browser(settings: Settings) -> (Feed, Browser) {
    let ((sender, messages), (requester, requests)) = (channel(), channel());
    let app = crate::app::App::new(settings, sender.clone(), requester);
    (Feed { sender: sender.clone(), requests }, Browser { app, sender, messages })
}
