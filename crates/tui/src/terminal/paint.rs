//! From one screen to the next in few bytes.

use std::io::{self, Write};

use crossterm::style::{self, Attribute, SetAttribute, SetBackgroundColor, SetForegroundColor};
use crossterm::{cursor, queue, terminal};
use ratatui_core::buffer::{Buffer, Cell};
use ratatui_core::style::{Color, Modifier};

const ATTRIBUTES: [(Modifier, Attribute); 4] = [
    (Modifier::BOLD, Attribute::Bold),
    (Modifier::DIM, Attribute::Dim),
    (Modifier::UNDERLINED, Attribute::Underlined),
    (Modifier::REVERSED, Attribute::Reverse),
];

pub(super) struct Painter {
    /// What the terminal shows, if that is known.
    shown: Option<Buffer>,
    has_unicode: bool,
}

impl Default for Painter {
    fn default() -> Self {
        let mut locales = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(|name| std::env::var(name).ok());
        let locale = locales.find(|value| !value.is_empty()).unwrap_or_default();
        Self { shown: None, has_unicode: locale.to_ascii_lowercase().replace('-', "").contains("utf8") }
    }
}

impl Painter {
    /// The next screen is painted whole.
    pub fn forget(&mut self) {
        self.shown = None;
    }

    pub fn changes(&mut self, next: Buffer) -> io::Result<Vec<u8>> {
        let (mut out, mut position, mut last_style) = (Vec::new(), None, None);
        let shown = match self.shown.take().filter(|shown| shown.area == next.area) {
            Some(shown) => shown,
            None => {
                queue!(out, SetAttribute(Attribute::Reset), terminal::Clear(terminal::ClearType::All))?;
                Buffer::empty(next.area)
            }
        };
        for (x, y, cell) in shown.diff(&next) {
            if position != Some((x, y)) {
                queue!(out, cursor::MoveTo(x, y))?;
            }
            if last_style.replace((cell.fg, cell.bg, cell.modifier)) != Some((cell.fg, cell.bg, cell.modifier)) {
                set_style(&mut out, cell)?;
            }
            let symbol = if self.has_unicode { cell.symbol() } else { in_ascii(cell.symbol()) };
            out.write_all(symbol.as_bytes())?;
            // Terminals disagree about the widths of some characters, and that must not shift what follows.
            position = symbol.is_ascii().then_some((x + 1, y));
        }
        self.shown = Some(next);
        Ok(out)
    }
}

fn set_style(out: &mut Vec<u8>, cell: &Cell) -> io::Result<()> {
    queue!(out, SetAttribute(Attribute::Reset))?;
    let mut attributes = ATTRIBUTES.iter().filter(|(modifier, _)| cell.modifier.contains(*modifier));
    attributes.try_for_each(|(_, attribute)| queue!(out, SetAttribute(*attribute)))?;
    colour(cell.fg).map_or(Ok(()), |colour| queue!(out, SetForegroundColor(colour)))?;
    colour(cell.bg).map_or(Ok(()), |colour| queue!(out, SetBackgroundColor(colour)))
}

/// The colours that the theme has.
fn colour(colour: Color) -> Option<style::Color> {
    Some(match colour {
        Color::Red => style::Color::DarkRed,
        Color::Green => style::Color::DarkGreen,
        Color::Yellow => style::Color::DarkYellow,
        Color::Cyan => style::Color::DarkCyan,
        Color::Indexed(index) => style::Color::AnsiValue(index),
        _ => return None,
    })
}

/// What stands in for the views' own lines and marks where the locale is not UTF-8.
fn in_ascii(symbol: &str) -> &str {
    match symbol {
        "…" => "~",
        "▏" | "│" => "|",
        "─" | "·" => "-",
        "┌" | "┐" | "└" | "┘" | "├" | "┤" | "┴" | "┬" | "┼" => "+",
        "█" => "#",
        "↓" | "▼" => "v",
        "↑" | "▲" => "^",
        "→" => ">",
        "←" => "<",
        other => other,
    }
}
