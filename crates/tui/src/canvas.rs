//! Putting text on the screen. Nothing here fails for want of room, and no text can drive the terminal.

use std::borrow::Cow;
use std::ops::Range;

use ratatui_core::buffer::Buffer;
use ratatui_core::style::Style;
use tachy_render::printable;
use unicode_width::UnicodeWidthStr;

use crate::theme::Theme;

/// Some whole lines of the screen.
pub(crate) struct Canvas<'a> {
    buffer: &'a mut Buffer,
    top: usize,
    pub width: usize,
    pub height: usize,
    pub theme: Theme,
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, theme: Theme) -> Self {
        Self { width: buffer.area.width.into(), height: buffer.area.height.into(), top: 0, buffer, theme }
    }

    pub fn part(&mut self, lines: Range<usize>) -> Canvas<'_> {
        let height = lines.end.min(self.height).saturating_sub(lines.start);
        Canvas { buffer: self.buffer, top: self.top + lines.start, width: self.width, height, theme: self.theme }
    }

    /// Writes as much as fits on the line, and returns the column after it.
    pub fn put(&mut self, x: usize, y: usize, text: &str, style: Style) -> usize {
        self.put_within(x..self.width, y, text, style)
    }

    /// The same within some columns. Text that is cut ends in a mark.
    pub fn put_within(&mut self, columns: Range<usize>, y: usize, text: &str, style: Style) -> usize {
        let room = columns.end.min(self.width).saturating_sub(columns.start);
        if room == 0 || y >= self.height {
            return columns.start;
        }
        let (text, y) = (printable(text), (self.top + y) as u16);
        let is_cut = text.width() > room;
        let (end, _) = self.buffer.set_stringn(columns.start as u16, y, &text, room - usize::from(is_cut), style);
        if is_cut {
            self.buffer.set_stringn(end, y, "…", 1, style);
        }
        usize::from(end) + usize::from(is_cut)
    }

    /// Writes at the end of a line, and returns the column where that starts.
    pub fn put_right(&mut self, y: usize, text: &str, style: Style) -> usize {
        let start = self.width.saturating_sub(text.width());
        self.put(start, y, text, style);
        start
    }

    /// Blanks some columns.
    pub fn fill(&mut self, columns: Range<usize>, y: usize, style: Style) {
        for x in (columns.start..columns.end.min(self.width)).filter(|_| y < self.height) {
            let cell = &mut self.buffer[(x as u16, (self.top + y) as u16)];
            cell.reset();
            cell.set_style(style);
        }
    }

    /// Blanks some columns that may have text, and a wide character that reaches into them.
    pub fn clear(&mut self, columns: Range<usize>, y: usize, style: Style) {
        let before = columns.start.checked_sub(1).filter(|x| *x < self.width && y < self.height);
        if let Some(x) = before.filter(|x| self.buffer[(*x as u16, (self.top + y) as u16)].symbol().width() > 1) {
            self.fill(x..x + 1, y, style);
        }
        self.fill(columns, y, style);
    }

    /// Gives a line one style, in place of those that it has.
    pub fn highlight(&mut self, y: usize, style: Style) {
        for x in (0..self.width).filter(|_| y < self.height) {
            self.buffer[(x as u16, (self.top + y) as u16)].set_style(Style::reset()).set_style(style);
        }
    }
}

/// What is left of a text when this many characters have scrolled off to the left.
pub(crate) fn scrolled(text: &str, characters: usize) -> &str {
    text.char_indices().nth(characters).map_or("", |(start, _)| &text[start..])
}

/// A paragraph's lines.
pub(crate) fn wrapped(text: &str, width: usize, indent: &str) -> Vec<String> {
    let options = textwrap::Options::new(width.max(20)).subsequent_indent(indent);
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(Into::into).collect()
}

/// Text to look for. Case matters only if it has a capital.
pub(crate) fn has_text(text: &str, wanted: &str) -> bool {
    match wanted.chars().any(char::is_uppercase) || !text.chars().any(char::is_uppercase) {
        true => text.contains(wanted),
        false => text.to_lowercase().contains(wanted),
    }
}

/// A name without as many of its leading modules as it takes to fit, since the end says the most.
pub(crate) fn fitting(label: &str, room: usize) -> &str {
    let (mut depth, mut shortest) = (0usize, label);
    for (index, byte) in label.bytes().enumerate() {
        match byte {
            _ if shortest.len() <= room => break,
            b'<' | b'(' | b'{' => depth += 1,
            b'>' | b')' | b'}' => depth = depth.saturating_sub(1),
            b':' if depth == 0 && label[index..].starts_with("::") && !label[index + 2..].starts_with(['{', '<']) => {
                shortest = &label[index + 2..];
            }
            _ => {}
        }
    }
    shortest
}

/// The same, with a mark where modules were left out.
pub(crate) fn fitting_within(label: &str, room: usize) -> Cow<'_, str> {
    match fitting(label, room.saturating_sub(3)) {
        end if label.len() > room && end.len() < label.len() => format!("…::{end}").into(),
        _ => label.into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_narrow_box_keeps_the_end_of_a_name() {
        let fitted = [40, 17, 4].map(|room| super::fitting("app::io::read<std::File>", room));
        assert_eq!(fitted, ["app::io::read<std::File>", "read<std::File>", "read<std::File>"]);
        assert_eq!(super::fitting("app::run::{{closure}}", 4), "run::{{closure}}");
    }
}
