//! The flame graph, with callers above what they called.

pub(crate) mod model;

use std::ops::Range;

use crossterm::event::KeyCode;
use model::{Flame, Found, ROOT};
use tachy_analysis::profile::{Cell, Weight};
use tachy_format::CpuMode;
use tachy_render::counted;

use crate::background::{Derived, Same, Waker};
use crate::canvas::{Canvas, fitting, fitting_within};
use crate::outline::step_of;
use crate::table::listing::{file_of, identity, mode_of};
use crate::theme::{BOLD, DIM, PLAIN};

/// A box on the screen.
struct Placed {
    node: u32,
    columns: Range<usize>,
}

#[derive(Default)]
pub(crate) struct FlameView {
    pub flame: Option<Same<Flame>>,
    selected: u32,
    /// The box that is as wide as the screen.
    zoomed: u32,
    /// The boxes that were zoomed into before it.
    earlier: Vec<u32>,
    /// The depth of the top line.
    top: usize,
    size: (usize, usize),
    searching: Derived<(Same<Flame>, String), (Same<Flame>, Found)>,
    is_searching: bool,
}

impl FlameView {
    /// Shows another graph, with the same stacks selected and zoomed into as far as it has them.
    pub fn adopt(&mut self, flame: Same<Flame>) {
        let old = self.flame.take().filter(|old| old.is_inverted() == flame.is_inverted());
        for node in self.earlier.iter_mut().chain([&mut self.selected, &mut self.zoomed]) {
            *node = old.as_ref().map_or(ROOT, |old| flame.counterpart(old, *node));
        }
        self.earlier.retain(|node| *node != self.zoomed);
        self.flame = Some(flame);
    }

    pub fn search(&mut self, text: &str, waker: &Waker) {
        self.is_searching = !text.is_empty();
        match self.flame.clone().filter(|_| self.is_searching) {
            Some(flame) => self.searching.want((flame, text.into()), waker, |(it, text)| (it.clone(), it.search(text))),
            None => self.searching.collect(),
        };
    }

    pub fn is_busy(&self) -> bool {
        self.searching.is_busy()
    }

    fn found(&self) -> Option<&Found> {
        let (flame, found) = &**self.searching.value()?;
        (self.is_searching && self.flame.as_ref() == Some(flame)).then_some(found)
    }

    pub fn code(&self) -> Option<&Cell> {
        self.flame.as_ref()?.code(self.selected)
    }

    /// Returns whether the key is one of the graph's own.
    pub fn press(&mut self, key: KeyCode) -> bool {
        let Some(flame) = self.flame.clone() else { return false };
        match key {
            KeyCode::Left | KeyCode::Right => {
                let level = self.levels(&flame, flame.node(self.selected).depth as usize + 1).pop().unwrap_or_default();
                let index = level.iter().position(|placed| placed.node == self.selected).unwrap_or(0);
                let next = index.checked_add_signed(if key == KeyCode::Left { -1 } else { 1 });
                self.selected = next.and_then(|next| level.get(next)).map_or(self.selected, |placed| placed.node);
            }
            KeyCode::Enter if self.selected != self.zoomed => self.zoom(self.selected),
            KeyCode::Enter => {}
            KeyCode::Esc | KeyCode::Backspace if self.zoomed != ROOT => {
                self.zoomed = self.earlier.pop().unwrap_or(ROOT);
                let is_lost = |node: &u32| !self.is_drawn(&flame, *node);
                self.selected = flame.path(self.selected).into_iter().rfind(|node| !is_lost(node)).unwrap_or(ROOT);
            }
            KeyCode::Home => (self.selected, self.zoomed, self.earlier) = (ROOT, ROOT, Vec::new()),
            KeyCode::Char('n' | 'p') => {
                let Some(hits) = self.found().map(|found| &found.hits).filter(|hits| !hits.is_empty()) else {
                    return false;
                };
                let step = if key == KeyCode::Char('n') { 1 } else { hits.len() - 1 };
                let next = hits.iter().position(|hit| *hit == self.selected).map_or(0, |at| (at + step) % hits.len());
                self.select(&flame, hits[next]);
            }
            _ => {
                let to_the_end = (key == KeyCode::End).then_some(isize::MAX);
                let Some(step) = to_the_end.or_else(|| step_of(key, self.size.1)) else { return false };
                let next = |&node: &u32| match step {
                    ..0 => (node != ROOT).then(|| flame.node(node).parent),
                    _ => self.towards_zoom(&flame, node).or_else(|| flame.node(node).children.clone().next()),
                };
                let reached = std::iter::successors(Some(self.selected), next).take(step.unsigned_abs() + 1).last();
                self.select(&flame, reached.unwrap_or(self.selected));
            }
        }
        true
    }

    fn zoom(&mut self, node: u32) {
        self.earlier.push(std::mem::replace(&mut self.zoomed, node));
    }

    /// For a caller of the box that is zoomed into, the next on the way there.
    fn towards_zoom(&self, flame: &Flame, node: u32) -> Option<u32> {
        let depth = flame.node(node).depth;
        (depth < flame.node(self.zoomed).depth).then(|| flame.path(self.zoomed)[depth as usize + 1])
    }

    /// Selects a box, and zooms just far enough for it to be seen.
    fn select(&mut self, flame: &Flame, node: u32) {
        self.selected = node;
        if !self.is_drawn(flame, node) {
            let wide = flame.node(node).total.period.saturating_mul(self.size.0 as u64 / 4);
            let outer = flame.path(node).into_iter().find(|&outer| flame.node(outer).total.period <= wide);
            self.zoom(outer.unwrap_or(node));
        }
    }

    fn is_drawn(&self, flame: &Flame, node: u32) -> bool {
        let levels = self.levels(flame, flame.node(node).depth as usize + 1);
        levels.last().is_some_and(|level| level.iter().any(|placed| placed.node == node))
    }

    /// The boxes that are at least a column wide, at each of the first depths.
    fn levels(&self, flame: &Flame, count: usize) -> Vec<Vec<Placed>> {
        let scale = self.size.0 as f64 / flame.node(self.zoomed).total.period.max(1) as f64;
        let outer = flame.path(self.zoomed).into_iter().take(count);
        let mut levels: Vec<_> = outer.map(|node| vec![Placed { node, columns: 0..self.size.0 }]).collect();
        let mut starts = vec![(self.zoomed, 0f64)];
        while levels.len() < count {
            let mut level = Vec::new();
            for (parent, mut start) in std::mem::take(&mut starts) {
                for node in flame.node(parent).children.clone() {
                    let width = flame.node(node).total.period as f64 * scale;
                    if width < 0.999 {
                        break;
                    }
                    let first = start.round() as usize;
                    level.push(Placed { node, columns: first..((start + width).round() as usize).max(first + 1) });
                    starts.push((node, start));
                    start += width;
                }
            }
            levels.push(level);
        }
        levels
    }

    /// `relative` shares are of what passes the filters.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, relative: bool) {
        let Some(flame) = self.flame.clone() else { return };
        let Some(totals) = flame.totals.filter(|_| !flame.node(ROOT).total.is_empty()) else {
            canvas.put(2, 1, "No stack matches.", PLAIN);
            return;
        };
        self.size = (canvas.width, canvas.height.saturating_sub(2).max(1));
        let (depth, height) = (flame.node(self.selected).depth as usize, self.size.1);
        // Most of the room goes to what is below the selection, or below the zoom.
        let zoom_top = (flame.node(self.zoomed).depth as usize).saturating_sub(height / 4).min(depth);
        self.top = self.top.max(zoom_top).max((depth + 1 + height / 3).saturating_sub(height));
        self.top = self.top.min(depth.saturating_sub(height / 4));
        let levels = self.levels(&flame, self.top + height);
        for (y, level) in levels.iter().skip(self.top).enumerate() {
            level.iter().for_each(|placed| self.draw_box(canvas, y, &flame, placed));
        }
        self.draw_details(canvas, &flame, if relative { totals.matched } else { totals.all });
    }

    fn draw_box(&self, canvas: &mut Canvas<'_>, y: usize, flame: &Flame, Placed { node, columns }: &Placed) {
        let (theme, label) = (canvas.theme, flame.label(*node));
        let is_found = |found: &Found| *node != ROOT && found.frames[flame.node(*node).frame as usize];
        let style = match flame.code(*node) {
            _ if *node == self.selected => theme.selected_frame(),
            _ if self.found().is_some_and(is_found) => theme.found_frame(),
            Some(code) if flame.node(*node).depth >= flame.node(self.zoomed).depth => {
                theme.frame(mode_of(code) == Some(CpuMode::Kernel), identity([label]) >> 32)
            }
            _ => theme.outer_frame(),
        };
        canvas.fill(columns.clone(), y, style);
        let start = canvas.put(columns.start, y, "▏", style);
        if columns.len() > 2 {
            let end = canvas.put_within(start..columns.end, y, fitting(label, columns.len() - 1), style);
            // Without colour, nothing else shows where a box ends.
            if !theme.has_colour && *node != self.selected {
                canvas.put(end + 1, y, &"·".repeat(columns.end.saturating_sub(end + 1)), style.patch(DIM));
            }
        }
    }

    fn draw_details(&self, canvas: &mut Canvas<'_>, flame: &Flame, whole: Weight) {
        let (y, node) = (self.size.1, flame.node(self.selected));
        let x = canvas.put(0, y, &fitting_within(flame.label(self.selected), canvas.width), BOLD);
        canvas.put(x + 2, y, self.code().and_then(file_of).map_or("", |file| file), DIM);
        let mut text = format!("{:.2}% ({})", node.total.percent_of(whole), counted(node.total.samples, "sample"));
        if !flame.is_inverted() {
            text += &format!(", {:.2}% self", node.own.percent_of(whole));
        }
        canvas.put(0, y + 1, &format!("{text}, depth {}", node.depth), PLAIN);
        if let Some(found) = self.found() {
            let text = format!("  found in {:.2}%", found.weight.percent_of(whole));
            canvas.put_right(
                y + 1,
                if found.weight.is_empty() { "  not found" } else { &text },
                canvas.theme.warning(),
            );
        }
    }
}
