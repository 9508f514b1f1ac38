//! What keys do.

use std::sync::Arc;

use crossterm::event::KeyCode::{self, Char};
use tachy_analysis::profile::{Cell, Key, Profile};

use super::menus::{Asked, Overlay};
use super::{App, CONTROL_C, Page, View};
use crate::feed::{Request, Snapshot};
use crate::outline::OutlineView;
use crate::overlay::Prompt;
use crate::question::{Zoom, has_accesses, has_stacks};
use crate::table::listing::{file_of, place_of};

const THREAD_KEYS: [Key; 3] = [Key::Thread, Key::Process, Key::Comm];
const NO_STACKS: &str = "This needs call stacks; record with -g.";
pub(super) const NO_SCRIPTS: &str = "There are no scripts to run; pipe `tachy script` into one.";
const NO_FUNCTION: &str = "Select a function first.";

/// Why a key did nothing.
pub(super) type Refusal = &'static str;

impl App {
    /// Returns whether to quit.
    pub(super) fn press(&mut self, key: KeyCode) -> bool {
        self.message.clear();
        let Some(snapshot) = self.snapshot.clone() else { return matches!(key, Char('q') | KeyCode::Esc | CONTROL_C) };
        if let Some(overlay) = self.overlay.take() {
            return self.press_in_overlay(overlay, key);
        }
        if self.annotating.is_open() && self.page.is_none() {
            return self.press_in_annotation(key);
        }
        if self.press_in_view(key) {
            return false;
        }
        match key {
            Char('q') | CONTROL_C | KeyCode::Esc | KeyCode::Left if self.page.is_some() => self.page = None,
            KeyCode::Esc | KeyCode::Left | KeyCode::Backspace if !self.question.zooms.is_empty() => {
                self.question.zooms.pop();
            }
            KeyCode::Esc if !self.choice.search.is_empty() && self.outline().is_none() => self.choice.search.clear(),
            Char('q') | CONTROL_C | KeyCode::Esc if self.view != self.home => self.view = self.home,
            Char('q') | CONTROL_C => return true,
            KeyCode::Esc => self.ask_to_quit(),
            KeyCode::Left | KeyCode::Backspace => {}
            _ => {
                if let Err(refusal) = self.command(key, &snapshot) {
                    self.message = refusal.into();
                }
            }
        }
        false
    }

    fn press_in_view(&mut self, key: KeyCode) -> bool {
        match (self.view, self.outline()) {
            (_, Some(outline)) => outline.press(key),
            (View::Flame, _) => self.flame.press(key),
            _ => self.table.press(key),
        }
    }

    fn command(&mut self, key: KeyCode, snapshot: &Snapshot) -> Result<(), Refusal> {
        let (profile, is_text) = (&*snapshot.profile, self.outline().is_some());
        match key {
            Char('?' | 'h') | KeyCode::F(1) => self.turn_to(Page::Keys),
            Char('i') => self.turn_to(Page::Header),
            Char('w') => self.turn_to(Page::Warnings),
            Char('/') if is_text => {
                self.overlay = Some(Overlay::Prompt(Prompt::new("Find:"), Asked::Text { goes_back: false }))
            }
            Char('n') if is_text => self.find(),
            _ if self.page.is_some() => return Err("q goes back."),
            Char('/') => {
                let before = std::mem::take(&mut self.choice.search);
                self.overlay = Some(Overlay::Prompt(Prompt::new("Search:"), Asked::Search { before }));
            }
            Char('g') if !has_stacks(profile) => return Err("A flame graph needs call stacks; record with -g."),
            Char('g') => self.switch_to(View::Flame),
            Char('M' | 'X') if !has_accesses(profile.events().header()) => {
                return Err("The recording has no data addresses; record with `tachy mem record`.");
            }
            Char('M') => self.switch_to(View::Memory),
            Char('X') => self.switch_to(View::Sharing),
            KeyCode::Enter if is_text => return Err("Only a line with a + has details."),
            KeyCode::Enter | Char('m') => self.open_menu(snapshot),
            Char('a') => self.annotating.view.open(self.annotated(snapshot)?),
            KeyCode::Tab | KeyCode::BackTab if is_text => return Err("This view shows every event."),
            KeyCode::Tab | KeyCode::BackTab => self.next_event(profile, key == KeyCode::BackTab)?,
            Char('z') if self.settings.is_live => {
                self.settings.zeroes ^= true;
                self.request(Request::Zero(self.settings.zeroes));
            }
            Char('f') if self.settings.is_live => {
                self.is_frozen ^= true;
                self.request(Request::Freeze(self.is_frozen));
            }
            Char('F') if !is_text => self.choice.relative ^= true,
            Char('u') if self.view == View::Flame => self.is_inverted ^= true,
            Char('n' | 'p') if self.view == View::Flame => return Err("Nothing is marked; / searches."),
            Char(letter @ ('t' | 'd' | 'k' | 'Z')) => self.zoom(letter)?,
            Char(letter @ ('>' | '<' | 'R' | 'N' | 'G')) => self.reshape(letter, profile)?,
            Char('r') => return Err(NO_SCRIPTS),
            Char('s') => return Err("Another file cannot be opened from here; quit, and name it with -i."),
            Char('S') => return Err("Sockets cannot be zoomed into; choose their CPUs with --cpu."),
            Char(letter) if self.view == View::Table => self.table_command(letter, profile)?,
            Char(_) => return Err("? lists the keys."),
            _ => {}
        }
        Ok(())
    }

    fn table_command(&mut self, letter: char, profile: &Profile) -> Result<(), Refusal> {
        match letter {
            '+' | 'e' | 'c' | 'E' | 'C' if self.table.row().is_none() => {}
            '+' | 'e' | 'c' | 'E' | 'C' if has_stacks(profile) => return Err("-g none has turned call trees off."),
            '+' | 'e' | 'c' | 'E' | 'C' | 'A' if !has_stacks(profile) => return Err(NO_STACKS),
            'A' => self.question.flips_children ^= true,
            'T' if profile.query().keys.contains(&Key::Thread) => return Err("Threads have a column already."),
            'T' => self.question.adds_threads ^= true,
            'K' | 'U' if !profile.query().keys.iter().any(|key| matches!(key, Key::Symbol | Key::Address)) => {
                return Err("This needs a column of functions; add `symbol` to --sort.");
            }
            'K' => self.choice.hides_kernel ^= true,
            'U' => self.choice.hides_user ^= true,
            'L' => self.overlay = Some(Overlay::Prompt(Prompt::new("Least percentage shown:"), Asked::Limit)),
            'o' => self.open_sort_menu(),
            'P' => {
                let writing = self.table.writing().ok_or("There is no table yet.")?;
                self.saving.start(|number| format!("perf.hist.{number}"), writing, &self.waker);
            }
            '0'..='9' => {
                let table = profile.tables().get(place_of(profile, self.choice.event).0);
                let events = table.map(|table| &table.events).filter(|events| events.len() > 1);
                let events = events.ok_or("Digits sort by the events of a group; Tab goes to the next event.")?;
                let member =
                    events.get(letter as usize - '0' as usize).ok_or("The group has no event of that number.")?;
                (self.choice.event, self.table.follows) = (Some(member.event), false);
            }
            _ => return Err("? lists the keys."),
        }
        Ok(())
    }

    pub(super) fn turn_to(&mut self, page: Page) {
        let is_open = self.page.as_ref().is_some_and(|(open, _)| *open == page);
        self.page = (!is_open).then(|| (page, OutlineView::default()));
    }

    fn switch_to(&mut self, view: View) {
        self.view = if self.view == view { View::Table } else { view };
    }

    pub(super) fn find(&mut self) {
        let wanted = self.wanted.clone();
        let is_found = !wanted.is_empty()
            && match self.outline() {
                Some(outline) => outline.find(&wanted),
                None => self.annotating.view.find(&wanted, self.finds_above),
            };
        if !is_found {
            self.message = if wanted.is_empty() { "/ finds text.".into() } else { format!("No line has `{wanted}`.") };
        }
    }

    /// A group has one table, but each of its events has a flame graph.
    fn next_event(&mut self, profile: &Profile, goes_back: bool) -> Result<(), Refusal> {
        let ((table, member), each) = (place_of(profile, self.choice.event), self.view == View::Flame);
        let members =
            profile.tables().iter().flat_map(|table| table.events.iter().take(if each { usize::MAX } else { 1 }));
        let events: Vec<usize> = members.map(|totals| totals.event).collect();
        if events.len() < 2 {
            let is_group = profile.tables().iter().any(|table| table.events.len() > 1);
            return Err(if is_group {
                "The events share this table; 0-9 sort by one."
            } else {
                "There is only one event."
            });
        }
        let current = profile.tables()[table].events[if each { member } else { 0 }].event;
        let index = events.iter().position(|event| *event == current).unwrap_or(0);
        self.choice.event = Some(events[(index + if goes_back { events.len() - 1 } else { 1 }) % events.len()]);
        Ok(())
    }

    /// The function or address that is selected.
    pub(super) fn code(&self) -> Option<&Cell> {
        match self.view {
            View::Table => self.table.code(),
            View::Flame => self.flame.code(),
            View::Memory => self.memory.view.code(),
            View::Sharing => self.sharing.view.code(),
        }
    }

    pub(super) fn file(&self) -> Option<&Arc<str>> {
        match self.table.row().filter(|_| self.view == View::Table && !self.table.is_on_frame()) {
            Some((listing, row)) => listing.file(row),
            None => self.code().and_then(file_of),
        }
    }

    /// Whether the selection is the box that the flame graph has for all of a file's unnamed code.
    pub(super) fn is_on_file(&self) -> bool {
        let (View::Flame, Some(Cell::Function { name, dso, .. })) = (self.view, self.code()) else { return false };
        name.trim_matches(['[', ']']) == dso.trim_matches(['[', ']'])
    }

    /// The step that a key takes, if the selection allows it.
    pub(super) fn zoom_of(&self, letter: char) -> Result<Zoom, Refusal> {
        let function = || match self.code() {
            Some(Cell::Function { name, dso, start, mode, .. }) => {
                Ok(Cell::Function { name: name.clone(), dso: dso.clone(), start: *start, offset: None, mode: *mode })
            }
            other => other.cloned().ok_or(NO_FUNCTION),
        };
        let file = || self.file().cloned().ok_or("Select something that is in a file first.");
        match letter {
            't' => {
                let (listing, row) =
                    self.table.row().filter(|_| self.view == View::Table).ok_or("Select a thread in the table.")?;
                let found =
                    THREAD_KEYS.into_iter().find_map(|key| Some(Zoom::Only(key, listing.cell(row, key)?.clone())));
                found.ok_or("No column names a thread; T adds one.")
            }
            'd' => Ok(Zoom::Only(Key::Dso, Cell::Text(file()?))),
            'k' => {
                let named = self.table.listing.as_ref().and_then(|listing| listing.kernel());
                Ok(Zoom::Only(Key::Dso, named.unwrap_or_else(|| Cell::Text("[kernel.kallsyms]".into()))))
            }
            '<' => Ok(Zoom::Collapse(file()?)),
            _ if self.is_on_file() => Err("This box is a file rather than a function; d zooms into it."),
            'Z' => Ok(Zoom::Only(Key::Symbol, function()?)),
            _ => match function()? {
                Cell::Function { name, .. } => Ok(Zoom::Focus(name)),
                _ => Err("This code has no name to focus on; Z zooms into it."),
            },
        }
    }

    fn zoom(&mut self, letter: char) -> Result<(), Refusal> {
        let (keys, zoom): (&[Key], _) = match letter {
            't' => (&THREAD_KEYS, self.zoom_of(letter)),
            'Z' => (&[Key::Symbol], self.zoom_of(letter)),
            _ => (&[Key::Dso], self.zoom_of(letter)),
        };
        // From another file, `k` goes straight to the kernel.
        let goes_on = letter == 'k' && zoom.as_ref().is_ok_and(|zoom| !self.question.zooms.contains(zoom));
        if !self.question.leave(keys) || goes_on {
            self.question.toggle(zoom?);
        }
        self.table.follows = true;
        Ok(())
    }

    fn reshape(&mut self, letter: char, profile: &Profile) -> Result<(), Refusal> {
        match letter {
            'N' => self.question.flip_short_names(profile.query()),
            _ if profile.query().branches => return Err("This is about stacks, not branches; add --no-branch-stack."),
            'G' => self.question.group_next(profile.query()),
            _ if !has_stacks(profile) => return Err(NO_STACKS),
            'R' => self.question.flips_folding ^= true,
            _ => self.question.toggle(self.zoom_of(letter)?),
        }
        Ok(())
    }
}
