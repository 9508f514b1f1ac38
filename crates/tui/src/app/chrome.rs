//! The lines around a view: its title, how far it can be trusted, what is zoomed into, and the keys.

use std::time::{Duration, Instant};

use tachy_analysis::Progress;
use tachy_analysis::profile::{EventTotals, Profile};
use tachy_render::counted;
use tachy_render::sharing::is_estimate;

use super::menus::Overlay;
use super::{App, Page, View};
use crate::canvas::{Canvas, wrapped};
use crate::feed::Snapshot;
use crate::question::{Zoom, has_accesses, has_stacks};
use crate::table::listing::place_of;
use crate::theme::{BOLD, DIM, PLAIN, REVERSED};

/// A live view is busy at every update, which is worth a mark only if it lasts.
const LIVE_PATIENCE: Duration = Duration::from_millis(300);
/// On a screen with fewer lines, only the title is shown above a view.
const LEAST_FOR_STATUS: usize = 6;
const MOST_NOTES: usize = 3;
const BAR_WIDTH: usize = 40;

fn event_name(profile: &Profile, event: usize) -> String {
    let events = profile.events();
    events.header().events().get(event).map_or_else(|| format!("event {event}"), |event| events.name(event))
}

/// Events' names, in a group with the numbers that their columns have.
fn legend(profile: &Profile, events: &[EventTotals]) -> String {
    let number = |number| if events.len() > 1 { format!("{number}: ") } else { String::new() };
    let names = events.iter().enumerate().map(|(index, it)| number(index) + &event_name(profile, it.event));
    names.collect::<Vec<_>>().join("  ")
}

impl App {
    pub(super) fn draw_loading(&self, canvas: &mut Canvas<'_>) {
        self.draw_title(canvas, "", false);
        let (words, keys) = match (self.settings.is_live, self.settings.is_piped) {
            (true, _) => ("Collecting samples", "q quit"),
            (_, true) => ("Reading until the pipe is closed", "q quit  Ctrl-C stop what writes to it"),
            _ => ("Reading", "q quit"),
        };
        self.draw_progress(canvas, words, self.progress.as_ref());
        canvas.put(0, canvas.height.saturating_sub(1), keys, DIM);
    }

    fn spinner(&self) -> char {
        ['|', '/', '-', '\\'][(self.started.elapsed().as_millis() / 100 % 4) as usize]
    }

    fn draw_progress(&self, canvas: &mut Canvas<'_>, words: &str, progress: Option<&Progress>) {
        let (x, y) = (canvas.width.saturating_sub(BAR_WIDTH + 5) / 2, canvas.height.saturating_sub(1) / 2);
        let records = progress.map(|progress| format!(": {}", counted(progress.records(), "record")));
        canvas.put(x, y, &format!("{words}{} {}", records.unwrap_or_default(), self.spinner()), PLAIN);
        if let Some(fraction) = progress.and_then(Progress::fraction) {
            let done = (fraction * BAR_WIDTH as f64).round() as usize;
            let end = canvas.put(x, y + 1, &"█".repeat(done), canvas.theme.accent());
            let end = canvas.put(end, y + 1, &"·".repeat(BAR_WIDTH - done), DIM);
            canvas.put(end + 1, y + 1, &format!("{:.0}%", 100.0 * fraction), PLAIN);
        }
    }

    pub(super) fn draw(&mut self, canvas: &mut Canvas<'_>, snapshot: &Snapshot) {
        let last = canvas.height.saturating_sub(1);
        let first = if canvas.height < LEAST_FOR_STATUS { 1 } else { self.draw_status(canvas, snapshot) };
        let mut body = canvas.part(first..last);
        match (&mut self.page, self.view) {
            (Some((_, page)), _) => page.draw(&mut body),
            _ if self.annotating.is_open() => match self.annotating.instructions.progress() {
                Some(progress) => self.draw_progress(&mut body, "Reading the addresses", Some(&progress)),
                None => self.annotating.view.draw(&mut body),
            },
            (_, View::Table) => {
                self.table.draw(&mut body);
                self.table.grow_trees(&self.waker);
            }
            (_, View::Flame) => self.flame.draw(&mut body, self.choice.relative),
            _ if self.accesses.is_busy() && !self.settings.is_live => {
                self.draw_progress(&mut body, "Reading the accesses", self.accesses.progress().as_ref());
            }
            (_, View::Memory) => self.memory.view.draw(&mut body),
            (_, View::Sharing) => self.sharing.view.draw(&mut body),
        }
        self.busy_since = self.is_busy().then(|| self.busy_since.unwrap_or_else(Instant::now));
        let is_marked = self.busy_since.is_some_and(|since| !self.settings.is_live || since.elapsed() > LIVE_PATIENCE);
        self.draw_title(canvas, &self.subject(&snapshot.profile), is_marked);
        match &mut self.overlay {
            Some(Overlay::Menu(menu)) => menu.draw(canvas),
            Some(Overlay::Prompt(prompt, _)) => prompt.draw(canvas, last),
            None if !self.message.is_empty() => _ = canvas.put(0, last, &self.message, BOLD),
            None => self.draw_keys(canvas, last, &snapshot.profile),
        }
    }

    fn draw_title(&self, canvas: &mut Canvas<'_>, subject: &str, is_busy: bool) {
        canvas.fill(0..canvas.width, 0, REVERSED);
        let state = match () {
            _ if is_busy => format!(" working {} ", self.spinner()),
            _ if self.is_frozen => " frozen ".into(),
            _ if self.settings.is_live && self.settings.zeroes => " live, afresh ".into(),
            _ if self.settings.is_live => " live ".into(),
            _ => String::new(),
        };
        let end = canvas.put_right(0, &state, REVERSED.patch(BOLD));
        // The end of a path says the most.
        let excess = self.settings.title.chars().count().saturating_sub(canvas.width / 3);
        let title =
            format!("{}{}", if excess > 0 { "…" } else { "" }, crate::canvas::scrolled(&self.settings.title, excess));
        let x = canvas.put_within(1..end, 0, &title, REVERSED.patch(BOLD));
        canvas.put_within(x + 2..end, 0, subject, REVERSED);
    }

    /// The event and its samples, or the name of what is shown.
    fn subject(&self, profile: &Profile) -> String {
        let count = |count: u64| match profile.query().branches {
            true => format!("{count} branch{}", if count == 1 { "" } else { "es" }),
            false => counted(count, "sample"),
        };
        let samples = |totals: Option<EventTotals>| match totals {
            Some(EventTotals { all, matched, .. }) if all != matched => {
                format!(": {} of {}", matched.samples, count(all.samples))
            }
            Some(totals) => format!(": {}", count(totals.all.samples)),
            None => String::new(),
        };
        match (&self.page, self.view) {
            (Some((Page::Keys, _)), _) => "Keys".into(),
            (Some((Page::Header, _)), _) => "Header".into(),
            (Some((Page::Warnings, _)), _) => "Trust and warnings".into(),
            _ if self.annotating.is_open() => {
                let names = self.annotating.view.sheet().map(|sheet| format!(" of {}", legend(profile, &sheet.events)));
                format!("Annotation{}", names.unwrap_or_default())
            }
            (_, View::Memory | View::Sharing) => {
                let estimated = if is_estimate(profile.events().header()) { " (estimated)" } else { "" };
                format!("{}{estimated}", if self.view == View::Memory { "Memory" } else { "Contended cache lines" })
            }
            (_, View::Flame) => {
                let totals = self.flame.flame.as_ref().and_then(|flame| flame.totals);
                let name = totals.map(|totals| format!(" of {}", event_name(profile, totals.event)));
                let kind = if self.is_inverted { "Inverted flame graph" } else { "Flame graph" };
                format!("{kind}{}{}", name.unwrap_or_default(), samples(totals))
            }
            (_, View::Table) => {
                let Some((listing, totals)) = self.table.listing.as_ref().and_then(|it| Some((it, it.totals?))) else {
                    return String::new();
                };
                let (index, tables) =
                    (place_of(&listing.profile, Some(totals.event)).0, listing.profile.tables().len());
                let place = if tables > 1 { format!(" (event {} of {tables})", index + 1) } else { String::new() };
                format!("{}{}{place}", event_name(profile, totals.event), samples(Some(totals)))
            }
        }
    }

    /// Returns the first line that is left for the view.
    fn draw_status(&self, canvas: &mut Canvas<'_>, snapshot: &Snapshot) -> usize {
        if self.page.is_some() {
            return 1;
        }
        let warnings = match snapshot.warnings.len() {
            0 => String::new(),
            count => format!(" {} (w)", counted(count, "warning")),
        };
        let end = canvas.put_right(1, &warnings, canvas.theme.warning());
        let (mut lines, width) = (Vec::new(), canvas.width.saturating_sub(1));
        // What does not fit beside the warnings goes on a second line, whole figures at a time.
        let breaks = snapshot.status.match_indices("; ").map(|(at, _)| at + 2).chain([snapshot.status.len()]);
        let (start, rest) =
            snapshot.status.split_at(breaks.take_while(|at| *at < end).last().unwrap_or(snapshot.status.len()));
        canvas.put_within(1..end, 1, start, PLAIN);
        lines.push((rest.to_string(), PLAIN));
        let is_table = self.view == View::Table && !self.annotating.is_open();
        if let Some(listing) = self.table.listing.as_ref().filter(|listing| is_table && listing.totals.is_some()) {
            let events = &listing.table().events;
            let legend = (events.len() > 1).then(|| legend(&listing.profile, events));
            let mut notes = legend.iter().chain(&listing.notes).map(|note| wrapped(note, width, "")).peekable();
            let mut shown = notes.next().unwrap_or_default();
            while let Some(note) = notes.next_if(|note| shown.len() + note.len() < MOST_NOTES) {
                shown.extend(note);
            }
            shown.extend(notes.next().map(|_| "w has more on these figures.".into()));
            lines.extend(shown.into_iter().map(|note| (note, DIM)));
        }
        let steps = self.steps(snapshot).join(" > ");
        lines.extend(wrapped(&steps, width, "").into_iter().take(2).map(|line| (line, canvas.theme.accent())));
        lines.retain(|(text, _)| !text.is_empty());
        lines.drain(..lines.len().saturating_sub(canvas.height / 4));
        lines.iter().zip(2..).for_each(|((text, style), y)| _ = canvas.put(1, y, text, *style));
        2 + lines.len()
    }

    /// All that has been done to the figures.
    fn steps(&self, snapshot: &Snapshot) -> Vec<String> {
        if self.annotating.is_open() {
            let filtered =
                (!crate::annotation::sheet::query(&snapshot.profile).allows_all()).then(|| "filtered by flags".into());
            return filtered.into_iter().chain(self.thread_zooms().map(Zoom::describe)).collect();
        }
        let (mut steps, choice) = (self.question.describe(snapshot.profile.query()), &self.choice);
        let (is_table, has_search) = (self.view == View::Table, matches!(self.view, View::Table | View::Flame));
        steps.extend((has_search && choice.relative).then(|| "shares of these".into()));
        steps.extend((has_search && !choice.search.is_empty()).then(|| format!("search `{}`", choice.search)));
        steps.extend((is_table && choice.percent_limit > 0.0).then(|| format!("at least {}%", choice.percent_limit)));
        steps.extend((is_table && choice.hides_kernel).then(|| "kernel hidden".into()));
        steps.extend((is_table && choice.hides_user).then(|| "user mode hidden".into()));
        steps
    }

    fn draw_keys(&mut self, canvas: &mut Canvas<'_>, y: usize, profile: &Profile) {
        if self.annotating.is_open() && self.page.is_none() {
            let quits = self.annotating.is_home && self.annotating.view.depth() == 1;
            let leaving: &[_] = if quits { &[("q", "quit"), ("Esc", "functions")] } else { &[("q", "back")] };
            let rest = [("Tab", "next hottest"), ("Enter", "follow"), ("s", "source"), ("/", "find")];
            let keys = [("h", "keys")].into_iter().chain(leaving.iter().copied()).chain(rest);
            return draw_hints(canvas, y, keys, &self.annotating.view.position());
        }
        let (stacks, accesses) = (has_stacks(profile), has_accesses(profile.events().header()));
        let (is_page, is_zoomed) = (self.page.is_some(), !self.question.zooms.is_empty());
        let is = |view| !is_page && self.view == view;
        let is_outline = is(View::Memory) || is(View::Sharing);
        let keys = [
            (!is_page, "?", "keys"),
            (true, "q", if is_page || self.view != self.home { "back" } else { "quit" }),
            (!is_page && is_zoomed || is(View::Flame), "Esc", "out"),
            (is(View::Flame), "Enter", "zoom"),
            (is_outline, "Enter", "details"),
            (is(View::Table) && self.table.tree_layout.is_some(), "+", "open"),
            (is(View::Table) && stacks, "g", "flame"),
            (is(View::Table) && accesses || is(View::Sharing), "M", "memory"),
            (is(View::Table) && accesses || is(View::Memory), "X", "lines"),
            (!is_page && !is_outline && profile.tables().len() > 1, "Tab", "event"),
            (true, "/", "search"),
            (!is_page, "a", "annotate"),
            (is(View::Table), "Enter", "menu"),
            (is(View::Flame), "u", "invert"),
        ];
        let position = match (self.view, self.outline()) {
            (_, Some(outline)) => outline.position(),
            (View::Table, _) => self.table.position(),
            _ => String::new(),
        };
        draw_hints(canvas, y, keys.iter().filter(|key| key.0).map(|key| (key.1, key.2)), &position);
    }
}

/// As many keys as fit whole beside the position.
fn draw_hints<'a>(canvas: &mut Canvas<'_>, y: usize, keys: impl Iterator<Item = (&'a str, &'a str)>, position: &str) {
    let (end, mut x) = (canvas.put_right(y, position, DIM), 0);
    for (key, words) in keys {
        if x + key.len() + words.len() + 2 > end {
            break;
        }
        x = canvas.put(x, y, key, BOLD) + 1;
        x = canvas.put(x, y, words, DIM) + 2;
    }
}
