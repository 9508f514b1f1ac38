//! What takes the keys for a moment: a menu, or a line to type.

use crossterm::event::KeyCode;
use unicode_width::UnicodeWidthStr;

use crate::app::CONTROL_C;
use crate::canvas::{Canvas, scrolled};
use crate::outline::Cursor;
use crate::theme::{BOLD, PLAIN, REVERSED};

const CONTROL_U: KeyCode = KeyCode::Char('\x15');
const LONGEST_TEXT: usize = 1024;

/// What a key did to an overlay.
pub(crate) enum Outcome<T> {
    Stays,
    Cancelled,
    Done(T),
}

pub(crate) struct Menu<T> {
    title: String,
    /// Each with the key that does the same, and its words.
    items: Vec<(Option<char>, String, T)>,
    cursor: Cursor,
}

impl<T> Menu<T> {
    pub fn new(title: impl Into<String>, items: Vec<(Option<char>, String, T)>) -> Self {
        Self { title: title.into(), items, cursor: Cursor::default() }
    }

    pub fn press(&mut self, key: KeyCode) -> Outcome<T> {
        let pressed = self.items.iter().position(|(letter, ..)| letter.map(KeyCode::Char) == Some(key));
        match (key, pressed) {
            (_, Some(index)) => Outcome::Done(self.items.swap_remove(index).2),
            (KeyCode::Enter | KeyCode::Right, _) if !self.items.is_empty() => {
                Outcome::Done(self.items.swap_remove(self.cursor.line).2)
            }
            (KeyCode::Esc | KeyCode::Left | KeyCode::Char('q') | CONTROL_C, _) => Outcome::Cancelled,
            _ => {
                self.cursor.press(key, self.items.len());
                Outcome::Stays
            }
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>) {
        let widest = self.items.iter().map(|(_, words, _)| words.width() + 3).fold(self.title.width() + 2, usize::max);
        let inner = (widest + 2).min(canvas.width.saturating_sub(2));
        let window = self.cursor.window(self.items.len(), canvas.height.saturating_sub(2).max(1));
        let (left, top) =
            (canvas.width.saturating_sub(inner + 2) / 2, canvas.height.saturating_sub(window.len() + 2) / 2);
        let (right, bottom, rule) = (left + inner + 1, top + window.len() + 1, "─".repeat(inner));
        (top..=bottom).for_each(|y| canvas.clear(left..right + 1, y, PLAIN));
        canvas.put(left, top, &format!("┌{rule}┐"), PLAIN);
        canvas.put(left, bottom, &format!("└{rule}┘"), PLAIN);
        canvas.put_within(left + 2..right, top, &format!(" {} ", self.title), BOLD);
        for (y, index) in (top + 1..).zip(window) {
            let ((letter, words, _), style) =
                (&self.items[index], if index == self.cursor.line { REVERSED } else { PLAIN });
            canvas.put(left, y, "│", PLAIN);
            canvas.fill(left + 1..right, y, style);
            canvas.put_within(left + 2..right, y, &format!("{}  {words}", letter.unwrap_or(' ')), style);
            canvas.put(right, y, "│", PLAIN);
        }
    }
}

pub(crate) struct Prompt {
    label: &'static str,
    pub text: String,
}

impl Prompt {
    pub fn new(label: &'static str) -> Self {
        Self { label, text: String::new() }
    }

    pub fn press(&mut self, key: KeyCode) -> Outcome<()> {
        match key {
            KeyCode::Enter => return Outcome::Done(()),
            KeyCode::Esc | CONTROL_C => return Outcome::Cancelled,
            KeyCode::Backspace | KeyCode::Char('\x08') => _ = self.text.pop(),
            CONTROL_U => self.text.clear(),
            KeyCode::Char(letter) if !letter.is_control() && self.text.len() < LONGEST_TEXT => self.text.push(letter),
            _ => {}
        }
        Outcome::Stays
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, y: usize) {
        let x = canvas.put(0, y, self.label, BOLD) + 1;
        let hidden = (x + self.text.width() + 1).saturating_sub(canvas.width);
        let end = canvas.put(x, y, scrolled(&self.text, hidden), PLAIN);
        canvas.put(end, y, "█", PLAIN);
    }
}
