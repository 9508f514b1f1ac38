//! The menus and prompts, and what their answers do.

use crossterm::event::KeyCode;
use tachy_render::annotate::function_name;
use tachy_render::report::Field;

use super::{App, View};
use crate::feed::Snapshot;
use crate::overlay::{Menu, Outcome, Prompt};
use crate::question::{Zoom, has_accesses, has_stacks};

pub(super) enum Overlay {
    Menu(Menu<Action>),
    Prompt(Prompt, Asked),
}

/// What an item of a menu does.
pub(super) enum Action {
    Press(KeyCode),
    Sort(Option<(Field, bool)>),
    Quit,
    Nothing,
}

/// What a prompt is for.
pub(super) enum Asked {
    /// Functions, which are chosen as the text is typed. Cancelling brings back the search before.
    Search {
        before: String,
    },
    /// A line of a text.
    Text {
        goes_back: bool,
    },
    Limit,
}

type Item = (Option<char>, String, Action);

fn item(letter: char, words: impl Into<String>) -> Item {
    (Some(letter), words.into(), Action::Press(KeyCode::Char(letter)))
}

impl App {
    /// Returns whether to quit.
    pub(super) fn press_in_overlay(&mut self, overlay: Overlay, key: KeyCode) -> bool {
        match overlay {
            Overlay::Menu(mut menu) => match menu.press(key) {
                Outcome::Stays => self.overlay = Some(Overlay::Menu(menu)),
                Outcome::Done(Action::Press(key)) => return self.press(key),
                Outcome::Done(Action::Sort(sort)) => self.choice.sort = sort,
                Outcome::Done(Action::Quit) => return true,
                Outcome::Done(Action::Nothing) | Outcome::Cancelled => {}
            },
            Overlay::Prompt(mut prompt, asked) => match (prompt.press(key), asked) {
                (Outcome::Stays, asked) => {
                    if matches!(asked, Asked::Search { .. }) {
                        self.choice.search = prompt.text.clone();
                    }
                    self.overlay = Some(Overlay::Prompt(prompt, asked));
                }
                (Outcome::Cancelled, Asked::Search { before }) => self.choice.search = before,
                (Outcome::Done(()), Asked::Text { goes_back }) => {
                    (self.wanted, self.finds_above) = (prompt.text, goes_back);
                    self.find();
                }
                (Outcome::Done(()), Asked::Limit) => self.set_limit(prompt.text.trim()),
                (Outcome::Done(()), Asked::Search { .. }) | (Outcome::Cancelled, _) => {}
            },
        }
        false
    }

    fn set_limit(&mut self, text: &str) {
        match if text.is_empty() { Ok(0.0) } else { text.trim_end_matches('%').parse() } {
            Ok(percent @ 0.0..=100.0) => self.choice.percent_limit = percent,
            _ => self.message = format!("`{text}` is not a percentage between 0 and 100."),
        }
    }

    pub(super) fn ask_to_quit(&mut self) {
        let items = vec![(Some('y'), "Yes".into(), Action::Quit), (Some('n'), "No".into(), Action::Nothing)];
        self.overlay = Some(Overlay::Menu(Menu::new("Quit?", items)));
    }

    /// What can be done with the selection, in perf's order.
    pub(super) fn open_menu(&mut self, snapshot: &Snapshot) {
        let profile = &*snapshot.profile;
        let step = |letter: char| {
            let zoom = self.zoom_of(letter).ok()?;
            let words = match (&zoom, self.question.zooms.contains(&zoom)) {
                (Zoom::Only(..), false) => format!("Zoom into {}", zoom.describe()),
                (Zoom::Only(..), true) => format!("Zoom out of {}", zoom.describe()),
                (Zoom::Focus(name), false) => format!("Focus on {name}"),
                (Zoom::Collapse(name), false) => format!("Collapse {name}"),
                (_, true) => format!("Undo: {}", zoom.describe()),
            };
            Some(item(letter, words))
        };
        let (stacks, is_table) = (has_stacks(profile), self.view == View::Table);
        let accesses = has_accesses(profile.events().header());
        let items = [
            self.annotated(snapshot).ok().map(|code| item('a', format!("Annotate {}", function_name(&code)))),
            step('t'),
            step('d'),
            step('Z'),
            (is_table && self.table.tree_layout.is_some()).then(|| item('+', "Open or close callees and callers")),
            step('>').filter(|_| stacks),
            step('<').filter(|_| stacks),
            is_table.then(|| item('o', "Sort")),
            (stacks && self.view != View::Flame).then(|| item('g', "Flame graph")),
            (accesses && self.view != View::Memory).then(|| item('M', "Memory")),
            (accesses && self.view != View::Sharing).then(|| item('X', "Contended cache lines")),
            Some((None, "Quit".into(), Action::Quit)),
        ];
        self.overlay = Some(Overlay::Menu(Menu::new("Menu", items.into_iter().flatten().collect())));
    }

    /// Choosing the column that the table is sorted by reverses it.
    pub(super) fn open_sort_menu(&mut self) {
        let Some(listing) = self.table.listing.as_ref().filter(|listing| listing.totals.is_some()) else { return };
        let mut fields: Vec<Field> = listing.columns.iter().map(|column| column.field).collect();
        fields.dedup();
        let column = |(field, number): (Field, u32)| {
            let reverses = self.choice.sort == Some((field, false));
            let heading = tachy_render::report::heading_text(&listing.profile, listing.table(), &field);
            let words = format!("{}{}", heading.trim_start(), if reverses { ", reversed" } else { "" });
            (char::from_digit(number, 10), words, Action::Sort(Some((field, reverses))))
        };
        let usual = (Some('0'), "The usual order".into(), Action::Sort(None));
        let items = fields.into_iter().zip(1..).map(column).chain([usual]).collect();
        self.overlay = Some(Overlay::Menu(Menu::new("Sort by", items)));
    }
}
