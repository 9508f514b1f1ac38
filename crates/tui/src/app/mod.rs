//! The state of the views, and keeping what they show in step with what was asked.

mod annotating;
mod chrome;
mod commands;
mod menus;
mod reading;
mod saving;

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Instant;

use annotating::Annotating;
use crossterm::event::KeyCode;
use menus::Overlay;
use reading::Reading;
use saving::Saving;
pub(crate) use saving::Writing;
use tachy_analysis::Progress;

use crate::background::{Derived, Same, Waker, discard};
use crate::canvas::{Canvas, wrapped};
use crate::feed::{Message, Request, Settings, Snapshot, Start};
use crate::flame::FlameView;
use crate::flame::model::Flame;
use crate::outline::{Line, MARGIN, OutlineView};
use crate::question::{Answer, Question, has_stacks};
use crate::table::TableView;
use crate::table::listing::{Choice, Listing};
use crate::terminal::Ending;
use crate::{help, memory};

pub(crate) const CONTROL_C: KeyCode = KeyCode::Char('\x03');

#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    Table,
    Flame,
    Memory,
    Sharing,
}

/// A text that covers the view until it is left.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Page {
    Keys,
    Header,
    Warnings,
}

/// What a memory view is of: the accesses, the question and the width.
type OutlineKey = (reading::Read, Question, usize);

#[derive(Default)]
struct Outline {
    view: OutlineView,
    lines: Derived<OutlineKey, Vec<Line>>,
}

pub(crate) struct App {
    pub settings: Settings,
    waker: Waker,
    requests: Sender<Request>,
    started: Instant,
    progress: Option<Progress>,
    snapshot: Option<Same<Snapshot>>,
    is_frozen: bool,

    view: View,
    /// The view that `q` quits from.
    home: View,
    page: Option<(Page, OutlineView)>,
    overlay: Option<Overlay>,
    /// The answer to the last key.
    message: String,
    /// What is looked for in a text.
    wanted: String,
    finds_above: bool,
    busy_since: Option<Instant>,

    question: Question,
    choice: Choice,
    is_inverted: bool,

    answer: Derived<(Same<Snapshot>, Question), Answer>,
    listing: Derived<(Same<Answer>, Choice), Listing>,
    table: TableView,
    boxes: Derived<(Same<Snapshot>, Question, Option<usize>, bool), Flame>,
    flame: FlameView,
    accesses: Reading,
    memory: Outline,
    sharing: Outline,
    annotating: Annotating,
    saving: Saving,
}

impl App {
    pub fn new(settings: Settings, waker: Waker, requests: Sender<Request>) -> Self {
        let view = match settings.start {
            Start::Table => View::Table,
            Start::Memory => View::Memory,
            Start::Sharing => View::Sharing,
        };
        Self {
            annotating: Annotating::new(&settings),
            table: TableView::new(settings.hides_headings),
            settings,
            waker,
            requests,
            started: Instant::now(),
            progress: None,
            snapshot: None,
            is_frozen: false,
            view,
            home: view,
            page: None,
            overlay: None,
            message: String::new(),
            wanted: String::new(),
            finds_above: false,
            busy_since: None,
            question: Question::default(),
            choice: Choice::default(),
            is_inverted: false,
            answer: Derived::default(),
            listing: Derived::default(),
            boxes: Derived::default(),
            flame: FlameView::default(),
            accesses: Reading::default(),
            memory: Outline::default(),
            sharing: Outline::default(),
            saving: Saving::default(),
        }
    }

    pub fn handle(&mut self, message: Message) -> Option<Ending> {
        match message {
            Message::Key(key) => return self.press(key).then_some(Ending::Quit),
            Message::Snapshot(snapshot) => self.show(*snapshot),
            Message::Progress(progress) => self.progress = Some(progress),
            Message::Signal(signal) => return Some(Ending::Signal(signal)),
            Message::FeedEnded if self.settings.is_live || self.is_loading() => return Some(Ending::Closed),
            Message::Close => return Some(Ending::Closed),
            Message::FeedEnded | Message::Wake => {}
        }
        None
    }

    fn show(&mut self, snapshot: Snapshot) {
        if self.is_loading() {
            (self.choice.percent_limit, self.choice.relative) =
                (snapshot.layout.percent_limit, snapshot.layout.relative);
            self.table.tree_layout = snapshot.layout.trees.filter(|_| has_stacks(&snapshot.profile));
            if snapshot.layout.hierarchy.as_ref().is_some_and(|hierarchy| hierarchy.levels.len() > 1) {
                self.table.tree_layout.get_or_insert_default();
            }
            snapshot.annotated.iter().for_each(|code| self.annotating.view.open(code.clone()));
            self.annotating.is_home = self.annotating.is_open();
        }
        if self.is_frozen { discard(snapshot) } else { discard(self.snapshot.replace(Same(Arc::new(snapshot)))) }
    }

    /// Finishes a file that is being written, and tells the feed.
    pub fn leave(&mut self) {
        self.saving.wait();
        self.request(Request::Quit);
    }

    fn request(&self, request: Request) {
        // The feed of a recording is gone once it has been read.
        let _ = self.requests.send(request);
    }

    pub fn is_loading(&self) -> bool {
        self.snapshot.is_none()
    }

    /// Whether what is on the screen is about to change.
    pub fn is_busy(&self) -> bool {
        let is_view_busy = match self.view {
            _ if self.annotating.is_open() => self.annotating.is_busy(),
            View::Table => self.answer.is_busy() || self.listing.is_busy() || self.table.is_busy(),
            View::Flame => self.boxes.is_busy() || self.flame.is_busy(),
            View::Memory => self.accesses.is_busy() || self.memory.lines.is_busy(),
            View::Sharing => self.accesses.is_busy() || self.sharing.lines.is_busy(),
        };
        self.is_loading() || is_view_busy || self.saving.is_busy()
    }

    /// Takes in what the background has finished, starts what the view still lacks, and draws.
    pub fn frame(&mut self, canvas: &mut Canvas<'_>) {
        let Some(snapshot) = self.snapshot.clone() else { return self.draw_loading(canvas) };
        if let Some(message) = self.saving.collect() {
            self.message = message;
        }
        let width = canvas.width.saturating_sub(MARGIN);
        match self.view {
            _ if self.annotating.is_open() => self.update_annotation(&snapshot),
            View::Table => self.update_table(&snapshot),
            View::Flame => self.update_flame(&snapshot),
            View::Memory | View::Sharing => self.update_outline(&snapshot, width),
        }
        let lines = self.page.as_ref().map(|(page, _)| self.page_lines(*page, &snapshot, width));
        if let (Some((_, view)), Some(lines)) = (&mut self.page, lines) {
            view.adopt(Same(Arc::new(lines)));
        }
        self.draw(canvas, &snapshot);
    }

    fn update_table(&mut self, snapshot: &Same<Snapshot>) {
        let key = (snapshot.clone(), self.question.clone());
        self.answer.want(key, &self.waker, |(snapshot, question)| question.answer(snapshot));
        let Some(answer) = self.answer.value().cloned() else { return };
        let (key, snapshot) = ((answer, self.choice.clone()), snapshot.clone());
        let list = move |(answer, choice): &(Same<Answer>, Choice)| Listing::new(&snapshot, answer, choice);
        if let Some(listing) = self.listing.want(key, &self.waker, list) {
            self.table.adopt(listing);
        }
        self.table.take_trees();
    }

    fn update_flame(&mut self, snapshot: &Same<Snapshot>) {
        let key = (snapshot.clone(), self.question.clone(), self.choice.event, self.is_inverted);
        let flame = self.boxes.want(key, &self.waker, |(snapshot, question, event, is_inverted)| {
            Flame::new(&snapshot.profile, question.query(snapshot.profile.query()), *event, *is_inverted)
        });
        if let Some(flame) = flame {
            self.flame.adopt(flame);
        }
        self.flame.search(&self.choice.search, &self.waker);
    }

    fn update_outline(&mut self, snapshot: &Same<Snapshot>, width: usize) {
        let Some(accesses) = self.accesses.want(snapshot, &self.waker, memory::query) else { return };
        let (is_memory, snapshot, layout) = (self.view == View::Memory, snapshot.clone(), self.settings.sharing);
        let outline = if is_memory { &mut self.memory } else { &mut self.sharing };
        let lines = outline.lines.want(
            (accesses, self.question.clone(), width),
            &self.waker,
            move |(accesses, question, width)| {
                let base = snapshot.profile.query();
                match accesses.as_ref().map(|profile| question.applied_to(profile, base)) {
                    Ok(profile) if is_memory => memory::costs(&profile, base.memory.unwrap_or_default(), *width),
                    Ok(profile) => memory::contention(&profile, layout, *width),
                    Err(error) => wrapped(error, *width, "").into_iter().map(Line::plain).collect(),
                }
            },
        );
        if let Some(lines) = lines {
            outline.view.adopt(lines);
        }
    }

    fn page_lines(&self, page: Page, snapshot: &Snapshot, width: usize) -> Vec<Line> {
        let paragraph = |text: &str| wrapped(text, width, "    ").into_iter().map(Line::plain);
        match page {
            Page::Keys if self.annotating.is_open() => help::lines(&[help::ANNOTATION], width),
            Page::Keys => {
                let own = match self.view {
                    View::Table => help::TABLE,
                    View::Flame => help::FLAME,
                    View::Memory | View::Sharing => help::OUTLINE,
                };
                let mut topics = vec![help::EVERYWHERE, own, help::ZOOM, help::STACKS];
                topics.splice(1..1, self.settings.is_live.then_some(help::LIVE));
                help::lines(&topics, width)
            }
            Page::Header => snapshot.header.lines().flat_map(|line| paragraph(line.trim_start_matches("# "))).collect(),
            Page::Warnings => {
                let notes = self.table.listing.iter().flat_map(|listing| &listing.notes);
                let sheets = self.annotating.view.sheet().into_iter();
                let own: Vec<String> = sheets.flat_map(|it| &it.annotation.warnings).map(ToString::to_string).collect();
                let all = own.iter().chain([&snapshot.status]).chain(&snapshot.warnings).chain(notes);
                all.flat_map(|text| paragraph(text).chain([Line::default()])).collect()
            }
        }
    }

    /// The text that has the keys, if one does.
    fn outline(&mut self) -> Option<&mut OutlineView> {
        match (&mut self.page, self.view) {
            (Some((_, view)), _) => Some(view),
            _ if self.annotating.is_open() => None,
            (_, View::Memory) => Some(&mut self.memory.view),
            (_, View::Sharing) => Some(&mut self.sharing.view),
            _ => None,
        }
    }
}
