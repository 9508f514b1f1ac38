//! Colours, and what stands in for them under `NO_COLOR`.

use ratatui_core::style::{Color, Modifier, Style};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub(crate) const DIM: Style = Style::new().add_modifier(Modifier::DIM);
pub(crate) const REVERSED: Style = Style::new().add_modifier(Modifier::REVERSED);
pub(crate) const HEADING: Style = BOLD.add_modifier(Modifier::UNDERLINED);

/// perf's limits for red and green figures.
const HOT: f64 = 5.0;
const WARM: f64 = 0.5;

/// Of the 256 colours.
const USER_SHADES: [u8; 6] = [209, 215, 216, 221, 222, 223];
const KERNEL_SHADES: [u8; 4] = [110, 116, 117, 153];

/// Text uses the terminal's own colours, so that it suits light and dark backgrounds.
#[derive(Clone, Copy)]
pub(crate) struct Theme {
    pub has_colour: bool,
}

impl Theme {
    pub fn from_environment() -> Self {
        Self { has_colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) }
    }

    fn or(self, coloured: Style, plain: Style) -> Style {
        if self.has_colour { coloured } else { plain }
    }

    pub fn share(self, percent: f64) -> Style {
        match percent {
            HOT.. => self.or(PLAIN.fg(Color::Red), BOLD),
            WARM.. => self.or(PLAIN.fg(Color::Green), PLAIN),
            _ => PLAIN,
        }
    }

    pub fn warning(self) -> Style {
        self.or(BOLD.fg(Color::Yellow), BOLD)
    }

    pub fn accent(self) -> Style {
        self.or(PLAIN.fg(Color::Cyan), PLAIN)
    }

    /// A box of the flame graph. `shade` tells neighbours apart.
    pub fn frame(self, is_kernel: bool, shade: u64) -> Style {
        let shades: &[u8] = if is_kernel { &KERNEL_SHADES } else { &USER_SHADES };
        self.on(shades[shade as usize % shades.len()], PLAIN)
    }

    pub fn found_frame(self) -> Style {
        self.on(213, HEADING)
    }

    /// A caller of the box that is zoomed into.
    pub fn outer_frame(self) -> Style {
        self.on(250, DIM)
    }

    pub fn selected_frame(self) -> Style {
        self.or(BOLD.fg(Color::Indexed(231)).bg(Color::Indexed(25)), REVERSED)
    }

    fn on(self, background: u8, plain: Style) -> Style {
        self.or(PLAIN.fg(Color::Indexed(16)).bg(Color::Indexed(background)), plain)
    }
}
