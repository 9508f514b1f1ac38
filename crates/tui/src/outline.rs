//! Text to scroll through, some of whose lines open into details.

use std::collections::HashSet;

use crossterm::event::KeyCode;
use tachy_analysis::profile::Cell;

use crate::background::Same;
use crate::canvas::{Canvas, has_text, scrolled};
use crate::theme::{BOLD, DIM, PLAIN, REVERSED};

/// The columns that the mark of an open or closed line takes.
pub(crate) const MARGIN: usize = 2;
/// The selection starts on a line with details if there is one among this many.
const INTRODUCTION: usize = 12;
const SCROLL_STEP: usize = 20;

/// How many lines a key moves, on a page of this many.
pub(crate) fn step_of(key: KeyCode, page: usize) -> Option<isize> {
    match key {
        KeyCode::Up => Some(-1),
        KeyCode::Down => Some(1),
        KeyCode::PageUp => Some(-(page.max(1) as isize)),
        KeyCode::PageDown | KeyCode::Char(' ') => Some(page.max(1) as isize),
        _ => None,
    }
}

/// A selected line among some, and the first on the screen.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    pub line: usize,
    pub top: usize,
    pub height: usize,
    /// The line was jumped to, and goes to the middle unless it is well within the screen.
    has_jumped: bool,
}

impl Cursor {
    /// Returns whether it is a key that moves.
    pub fn press(&mut self, key: KeyCode, count: usize) -> bool {
        let step = match key {
            KeyCode::Home => -(count as isize),
            KeyCode::End => count as isize,
            _ => step_of(key, self.height).unwrap_or(0),
        };
        self.line = self.line.saturating_add_signed(step).min(count.saturating_sub(1));
        self.top = self.top.saturating_add_signed(if step.abs() > 1 { step } else { 0 });
        step != 0
    }

    pub fn jump(&mut self, line: usize) {
        (self.line, self.has_jumped) = (line, true);
    }

    /// The lines to draw.
    pub fn window(&mut self, count: usize, height: usize) -> std::ops::Range<usize> {
        (self.line, self.height) = (self.line.min(count.saturating_sub(1)), height);
        if std::mem::take(&mut self.has_jumped)
            && !(self.top + height / 6..self.top + height - height / 6).contains(&self.line)
        {
            self.top = self.line.saturating_sub(height / 2);
        }
        self.top =
            self.top.min(count.saturating_sub(height)).max((self.line + 1).saturating_sub(height)).min(self.line);
        self.top..count.min(self.top + height)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Line {
    pub text: String,
    pub is_heading: bool,
    /// How many of the lines after it are its details.
    pub details: usize,
    /// The function that it is about.
    pub code: Option<Cell>,
}

impl Line {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn heading(text: impl Into<String>) -> Self {
        Self { is_heading: true, ..Self::plain(text) }
    }
}

#[derive(Default)]
pub(crate) struct OutlineView {
    lines: Option<Same<Vec<Line>>>,
    /// The lines that are open, by their place among those that have details, which no width changes.
    open: HashSet<usize>,
    /// The lines that are in no closed one, each with that place.
    shown: Vec<(usize, usize)>,
    cursor: Cursor,
    scroll: usize,
}

impl OutlineView {
    pub fn adopt(&mut self, lines: Same<Vec<Line>>) {
        let first = lines.iter().take(INTRODUCTION).position(|line| line.details > 0).filter(|_| self.lines.is_none());
        self.cursor.line = first.unwrap_or(self.cursor.line);
        self.lines = Some(lines);
        self.refold();
    }

    fn lines(&self) -> &[Line] {
        self.lines.as_ref().map_or(&[], |lines| lines)
    }

    fn refold(&mut self) {
        let (mut shown, mut place, mut hidden_until) = (Vec::new(), 0, 0);
        for (index, line) in self.lines().iter().enumerate() {
            if index >= hidden_until {
                shown.push((index, place));
                hidden_until = index + 1 + if self.open.contains(&place) { 0 } else { line.details };
            }
            place += usize::from(line.details > 0);
        }
        self.shown = shown;
    }

    pub fn code(&self) -> Option<&Cell> {
        self.lines()[self.shown.get(self.cursor.line)?.0].code.as_ref()
    }

    /// Returns whether the key is one of the outline's own.
    pub fn press(&mut self, key: KeyCode) -> bool {
        let Some(&(index, _)) = self.shown.get(self.cursor.line) else { return false };
        match key {
            KeyCode::Enter | KeyCode::Char('+' | 'e') => {
                // In the details, it closes them.
                let mut above = self.shown[..=self.cursor.line].iter().enumerate().rev();
                let holds = |at: usize| self.lines()[at].details > 0 && at + self.lines()[at].details >= index;
                let Some((line, &(_, place))) = above.find(|(_, (at, _))| holds(*at)) else { return false };
                if !self.open.remove(&place) {
                    self.open.insert(place);
                    let overhang = (line + 1 + self.lines()[index].details).saturating_sub(self.cursor.height);
                    self.cursor.top = self.cursor.top.max(overhang);
                }
                self.cursor.line = line;
            }
            KeyCode::Char('E') => self.open = (0..self.lines().len()).collect(),
            KeyCode::Char('C') => self.open.clear(),
            KeyCode::Right => {
                let widest = self.lines().iter().map(|line| line.text.len()).max().unwrap_or(0);
                self.scroll = (self.scroll + SCROLL_STEP).min(widest - widest % SCROLL_STEP);
            }
            KeyCode::Left if self.scroll > 0 => self.scroll -= SCROLL_STEP,
            _ => return self.cursor.press(key, self.shown.len()),
        }
        self.refold();
        true
    }

    /// Goes to the next line that has this text, and opens what hides it. Returns whether there is one.
    pub fn find(&mut self, text: &str) -> bool {
        let (count, from) = (self.lines().len(), self.shown.get(self.cursor.line).map_or(0, |(index, _)| *index));
        let mut order = (1..=count).map(|step| (from + step) % count);
        let Some(found) = order.find(|&index| has_text(&self.lines()[index].text, text)) else { return false };
        let foldable = self.lines().iter().enumerate().filter(|(_, line)| line.details > 0).enumerate();
        let holders = foldable.filter(|(_, (index, line))| (index + 1..=index + line.details).contains(&found));
        self.open.extend(holders.map(|(place, _)| place).collect::<Vec<_>>());
        self.refold();
        self.cursor.jump(self.shown.partition_point(|(index, _)| *index < found));
        true
    }

    pub fn position(&self) -> String {
        if self.shown.is_empty() { String::new() } else { format!("{}/{}", self.cursor.line + 1, self.shown.len()) }
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>) {
        for (y, shown) in self.cursor.window(self.shown.len(), canvas.height).enumerate() {
            let (index, place) = self.shown[shown];
            let line = &self.lines()[index];
            if line.details > 0 {
                canvas.put(0, y, if self.open.contains(&place) { "-" } else { "+" }, DIM);
            }
            canvas.put(MARGIN, y, scrolled(&line.text, self.scroll), if line.is_heading { BOLD } else { PLAIN });
            if shown == self.cursor.line {
                canvas.highlight(y, REVERSED);
            }
        }
    }
}
