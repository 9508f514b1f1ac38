//! Going into a function's annotation from any view, and back.

use std::sync::Arc;

use crossterm::event::KeyCode::{self, Char};
use tachy_analysis::profile::{Cell, Key, Profile, Query};
use tachy_analysis::shape::Shape;

use super::commands::Refusal;
use super::menus::{Asked, Overlay};
use super::reading::{Read, Reading};
use super::{App, CONTROL_C, Page};
use crate::annotation::sheet::{self, Sheet, Target};
use crate::annotation::{AnnotationView, Made};
use crate::background::{Derived, Same};
use crate::feed::{Settings, Snapshot};
use crate::overlay::Prompt;
use crate::question::Zoom;

/// The instructions' profile, the threads that are zoomed into, and whether names are short.
type Narrowing = (Read, Vec<(Key, Cell)>, bool);
type Narrowed = Result<Arc<Profile>, String>;

pub(super) struct Annotating {
    pub view: AnnotationView,
    pub instructions: Reading,
    narrowed: Derived<Narrowing, Narrowed>,
    sheet: Derived<(Same<Narrowed>, Target), Made>,
    /// The browser started here, so `q` quits.
    pub is_home: bool,
}

impl Annotating {
    pub fn new(settings: &Settings) -> Self {
        let view = AnnotationView::new(settings.annotation.layout.clone(), settings.annotation.options.without_source);
        let (instructions, narrowed, sheet, is_home) = Default::default();
        Self { view, instructions, narrowed, sheet, is_home }
    }

    pub fn is_open(&self) -> bool {
        self.view.depth() > 0
    }

    pub fn is_busy(&self) -> bool {
        self.instructions.is_busy() || self.narrowed.is_busy() || self.sheet.is_busy()
    }
}

impl App {
    /// The zooms that apply to an annotation. Those into code would leave a callee without samples.
    pub(super) fn thread_zooms(&self) -> impl Iterator<Item = &Zoom> {
        self.question.zooms.iter().filter(|zoom| matches!(zoom, Zoom::Only(Key::Thread | Key::Process | Key::Comm, _)))
    }

    /// The function that `a` annotates.
    pub(super) fn annotated(&self, snapshot: &Snapshot) -> Result<Cell, Refusal> {
        let base = snapshot.profile.query();
        match self.code() {
            _ if snapshot.summary.is_none() => Err("This profile cannot be annotated."),
            _ if snapshot.summary.as_ref().is_some_and(|it| it.is_merged()) => Err("Annotation needs a single -i."),
            _ if base.branches && snapshot.reread.is_none() => Err("Annotation is of samples, not of branches."),
            _ if self.question.shape(base).group_by.is_some() => Err("A group has no code; G goes back to functions."),
            Some(_) if self.is_on_file() => Err("This box is a file's unnamed code; annotate its rows in the table."),
            Some(Cell::Function { name, dso, start, mode, .. }) => {
                Ok(Cell::Function { name: name.clone(), dso: dso.clone(), start: *start, offset: None, mode: *mode })
            }
            Some(code @ Cell::Address { .. }) => Ok(code.clone()),
            _ if base.keys.contains(&Key::Symbol) => Err("Select a function first."),
            _ => Err("Select a function first; a table needs `symbol` in --sort."),
        }
    }

    pub(super) fn update_annotation(&mut self, snapshot: &Same<Snapshot>) {
        let only = |zoom: &Zoom| if let Zoom::Only(key, cell) = zoom { Some((*key, cell.clone())) } else { None };
        let (only, short_names) =
            (self.thread_zooms().filter_map(only).collect(), self.question.shape(snapshot.profile.query()).short_names);
        let Annotating { view, instructions, narrowed, sheet, .. } = &mut self.annotating;
        let Some(read) = instructions.want(snapshot, &self.waker, sheet::query) else { return };
        narrowed.want((read, only, short_names), &self.waker, |(read, only, short_names)| {
            let profile = read.as_ref().map_err(String::clone)?;
            let shape = Shape { short_names: *short_names, ..profile.query().shape.clone() };
            let query = Query { keys: vec![Key::Symbol], only: only.clone(), shape, ..profile.query().clone() };
            Ok(Arc::new(profile.refine(query)))
        });
        // A sheet of the threads before would be wrong, where one of a live profile's last update is only late.
        let current = narrowed.value().filter(|_| !narrowed.is_busy() || self.settings.is_live);
        let (Some(profile), Some(target), Some(summary)) =
            (current.cloned(), view.target(self.choice.event), snapshot.summary.clone())
        else {
            return;
        };
        let options = self.settings.annotation.options.clone();
        let arrived = sheet.want((profile, target), &self.waker, move |(profile, target)| {
            let sheet = (**profile).clone().and_then(|profile| Sheet::new(&profile, &summary, &options, target));
            (target.clone(), sheet.map(Arc::new))
        });
        if let Some(made) = arrived.or_else(|| sheet.value().filter(|_| !sheet.is_busy()).cloned()) {
            view.adopt(&made);
        }
    }

    /// Returns whether to quit.
    pub(super) fn press_in_annotation(&mut self, key: KeyCode) -> bool {
        if let Some(message) = self.annotating.view.press(key) {
            self.message = message;
            return false;
        }
        match key {
            Char('q') | CONTROL_C if self.annotating.is_home && self.annotating.view.depth() == 1 => return true,
            Char('q') | CONTROL_C | KeyCode::Esc | KeyCode::Left => {
                self.annotating.view.close();
                self.annotating.is_home &= self.annotating.is_open();
            }
            Char('h') | KeyCode::F(1) => self.turn_to(Page::Keys),
            Char('i') => self.turn_to(Page::Header),
            Char('w') => self.turn_to(Page::Warnings),
            Char(letter @ ('/' | '?')) => {
                let (goes_back, label) =
                    if letter == '?' { (true, "Find above (h for keys):") } else { (false, "Find:") };
                self.overlay = Some(Overlay::Prompt(Prompt::new(label), Asked::Text { goes_back }));
            }
            Char('n') => self.find(),
            Char('P') => {
                if let Some((name, writing)) = self.annotating.view.writing() {
                    let numbered = move |number| match number {
                        0 => format!("{name}.annotation"),
                        _ => format!("{name}.{number}.annotation"),
                    };
                    self.saving.start(numbered, writing, &self.waker);
                }
            }
            Char('r') => self.message = super::commands::NO_SCRIPTS.into(),
            _ => self.message = "h lists the keys.".into(),
        }
        false
    }
}
