//! The views without a terminal.

use crossterm::event::KeyCode;
use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;
use unicode_width::UnicodeWidthStr;

use crate::canvas::Canvas;
use crate::feed::{Browser, Message};
use crate::terminal::Ending;
use crate::theme::{REVERSED, Theme};

/// A browser that is given keys and gives its screen as text, for tests. Each call waits for the background.
pub struct Headless {
    browser: Browser,
    buffer: Buffer,
    /// Why it has ended, if it has.
    pub ending: Option<Ending>,
}

impl Headless {
    /// With a screen of this many columns and lines.
    pub fn new(browser: Browser, width: u16, height: u16) -> Self {
        Self { browser, buffer: Buffer::empty(Rect::new(0, 0, width, height)), ending: None }
    }

    /// Gives the screen another size.
    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.buffer = Buffer::empty(Rect::new(0, 0, width, height));
        self
    }

    /// Presses keys, with spaces between them. A word is a key's name in tmux, such as `Enter`, or else is typed.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.split(' ').flat_map(keys_of) {
            self.settle();
            self.handle(Message::Key(key));
        }
        self.settle();
        self
    }

    /// The screen's lines.
    pub fn lines(&mut self) -> Vec<String> {
        self.settle();
        (0..self.buffer.area.height).map(|y| self.text(y, false)).collect()
    }

    /// The text that is selected.
    pub fn selection(&mut self) -> String {
        self.settle();
        (1..self.buffer.area.height).map(|y| self.text(y, true)).collect()
    }

    fn text(&self, y: u16, only_selected: bool) -> String {
        let (mut text, mut x) = (String::new(), 0);
        while let Some(cell) = self.buffer.cell((x, y)) {
            text += if !only_selected || cell.modifier.contains(REVERSED.add_modifier) { cell.symbol() } else { "" };
            x += cell.symbol().width().max(1) as u16;
        }
        text.trim_end().into()
    }

    fn handle(&mut self, message: Message) {
        self.ending = self.ending.or_else(|| self.browser.app.handle(message));
    }

    fn settle(&mut self) {
        loop {
            while let Ok(message) = self.browser.messages.try_recv() {
                self.handle(message);
            }
            self.buffer.reset();
            self.browser.app.frame(&mut Canvas::new(&mut self.buffer, Theme { has_colour: false }));
            let is_waiting = self.browser.app.is_busy() && !self.browser.app.is_loading() && self.ending.is_none();
            match is_waiting.then(|| self.browser.messages.recv()) {
                Some(Ok(message)) => self.handle(message),
                _ => return,
            }
        }
    }
}

fn keys_of(word: &str) -> Vec<KeyCode> {
    vec![match word {
        "Enter" => KeyCode::Enter,
        "Escape" => KeyCode::Esc,
        "Tab" => KeyCode::Tab,
        "BTab" => KeyCode::BackTab,
        "BSpace" => KeyCode::Backspace,
        "Up" => KeyCode::Up,
        "Down" => KeyCode::Down,
        "Left" => KeyCode::Left,
        "Right" => KeyCode::Right,
        "Home" => KeyCode::Home,
        "End" => KeyCode::End,
        "PPage" => KeyCode::PageUp,
        "NPage" => KeyCode::PageDown,
        _ => return word.chars().map(KeyCode::Char).collect(),
    }]
}
