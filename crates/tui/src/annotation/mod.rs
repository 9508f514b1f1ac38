//! A function's source and instructions, and the calls that were followed to get to it.

mod draw;
pub(crate) mod sheet;

use std::sync::Arc;

use crossterm::event::KeyCode::{self, Char};
use sheet::{Sheet, Target};
use tachy_analysis::annotate::{Flow, LineKind};
use tachy_analysis::profile::Cell;
use tachy_render::annotate::{Arrows, Figure, Layout, address, function_name, pieces, write_text};

use crate::app::Writing;
use crate::background::Same;
use crate::canvas::has_text;
use crate::outline::Cursor;

const SCROLL_STEP: usize = 20;
/// A file's name is cut to this many characters, and its number and ending follow.
const LONGEST_NAME: usize = 100;

/// What was asked, and the sheet or why there is none.
pub(crate) type Made = (Target, Result<Arc<Sheet>, String>);

/// Which instructions have their offsets beside them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Labels {
    Targets,
    TargetsAndCalls,
    All,
}

/// A function that has been gone into.
struct Opened {
    code: Cell,
    step: isize,
    sheet: Option<Result<Arc<Sheet>, String>>,
    cursor: Cursor,
}

pub(crate) struct AnnotationView {
    /// The last is shown. Without any, so is another view.
    opened: Vec<Opened>,
    layout: Layout,
    without_source: bool,
    labels: Labels,
    has_whole_addresses: bool,
    counts_jumps: bool,
    hides_line_numbers: bool,
    scroll: usize,
}

impl AnnotationView {
    pub fn new(mut layout: Layout, without_source: bool) -> Self {
        layout.style.offsets = true;
        let (has_whole_addresses, counts_jumps, hides_line_numbers, scroll) = Default::default();
        let (opened, labels) = (Vec::new(), Labels::Targets);
        Self { opened, layout, without_source, labels, has_whole_addresses, counts_jumps, hides_line_numbers, scroll }
    }

    pub fn open(&mut self, code: Cell) {
        self.opened.push(Opened { code, step: 0, sheet: None, cursor: Cursor::default() });
        self.scroll = 0;
    }

    /// Goes back to the caller, or to the view before.
    pub fn close(&mut self) {
        self.opened.pop();
    }

    pub fn depth(&self) -> usize {
        self.opened.len()
    }

    pub fn target(&self, event: Option<usize>) -> Option<Target> {
        let Opened { code, step, .. } = self.opened.last()?;
        Some(Target { code: code.clone(), step: *step, event, without_source: self.without_source })
    }

    /// Shows a sheet if it is of the function that is wanted. The selection stays on its instruction.
    pub fn adopt(&mut self, made: &Same<Made>) {
        let (target, sheet) = &**made;
        let Some(opened) = self.opened.last_mut().filter(|it| (&it.code, it.step) == (&target.code, target.step))
        else {
            return;
        };
        let old = opened.sheet.replace(sheet.clone()).and_then(Result::ok);
        let Some(new) = sheet.as_ref().ok().filter(|new| old.as_ref().is_none_or(|old| !Arc::ptr_eq(old, new))) else {
            return;
        };
        let same = old.filter(|old| old.annotation.function == new.annotation.function);
        match same.and_then(|old| new.line_at(old.anchor(opened.cursor.line)?)) {
            Some(line) => {
                opened.cursor.top = (opened.cursor.top + line).saturating_sub(opened.cursor.line);
                opened.cursor.line = line;
            }
            None => opened.cursor.jump(new.hottest.first().copied().unwrap_or(0)),
        }
        if opened.step != 0 {
            (opened.code, opened.step) = (new.annotation.function.clone(), 0);
        }
    }

    pub fn sheet(&self) -> Option<&Arc<Sheet>> {
        self.opened.last()?.sheet.as_ref()?.as_ref().ok()
    }

    /// Returns what there is to say of a key, or `None` if it is not the view's own.
    pub fn press(&mut self, key: KeyCode) -> Option<String> {
        let sheet = self.sheet()?.clone();
        let (opened, layout) = (self.opened.last_mut()?, &mut self.layout);
        match key {
            Char('H') | KeyCode::Tab | KeyCode::BackTab if sheet.hottest.is_empty() => {
                return Some("No instruction has samples.".into());
            }
            Char('H') => opened.cursor.jump(sheet.hottest[0]),
            KeyCode::Tab | KeyCode::BackTab => {
                let (count, place) =
                    (sheet.hottest.len(), sheet.hottest.iter().position(|it| *it == opened.cursor.line));
                let step = if key == KeyCode::Tab { 1 } else { count - 1 };
                opened.cursor.jump(sheet.hottest[place.map_or(0, |place| (place + step) % count)]);
            }
            KeyCode::Enter | KeyCode::Right => return Some(self.follow(&sheet).into()),
            Char('<') => opened.step -= 1,
            Char('>') => opened.step += 1,
            Char(']') => self.scroll += SCROLL_STEP,
            Char('[') => self.scroll = self.scroll.saturating_sub(SCROLL_STEP),
            Char('s') => self.without_source ^= true,
            Char('o') => layout.style.offsets ^= true,
            Char('f') => self.has_whole_addresses ^= true,
            Char('O') => {
                self.labels = match self.labels {
                    Labels::Targets => Labels::TargetsAndCalls,
                    Labels::TargetsAndCalls => Labels::All,
                    Labels::All => Labels::Targets,
                }
            }
            Char('j') => layout.lanes = if layout.lanes == 0 { Arrows::USUAL_LANES } else { 0 },
            Char('J') => self.counts_jumps ^= true,
            Char('k') => self.hides_line_numbers ^= true,
            Char('t') => {
                layout.figures = vec![match layout.figures[..] {
                    [Figure::Percent] => Figure::Period,
                    [Figure::Period] => Figure::Samples,
                    _ => Figure::Percent,
                }]
            }
            Char('p') => layout.percent_type.is_global ^= true,
            Char('b') => layout.percent_type.counts_hits ^= true,
            Char('l') => return Some(location(&sheet, opened.cursor.line)),
            Char('c' | 'B') => return Some("Cycles and counters of branches are not shown here.".into()),
            _ => opened.cursor.press(key, sheet.annotation.lines.len()).then_some(())?,
        }
        Some(String::new())
    }

    fn follow(&mut self, sheet: &Sheet) -> &'static str {
        let (is_callee, Some(opened)) = (self.opened.len() > 1, self.opened.last_mut()) else { return "" };
        let instruction = sheet.annotation.lines.get(opened.cursor.line).and_then(|line| line.instruction());
        match instruction.map(|it| (it.jump, &it.callee, it.flow)) {
            Some((Some(line), ..)) => opened.cursor.jump(line),
            Some((_, Some(callee), _)) => self.open(callee.clone()),
            Some((.., Flow::Return)) if is_callee => self.close(),
            Some((.., Flow::Return)) => return "No call was followed to get here; q goes back.",
            Some((.., Flow::Call(_) | Flow::Jump(_) | Flow::Branch(_) | Flow::Indirect)) => {
                return "Where this goes is not known from the file.";
            }
            _ => return "Enter follows a jump, a call or a return.",
        }
        ""
    }

    /// Goes to the next line that has this text. Returns whether there is one.
    pub fn find(&mut self, text: &str, goes_back: bool) -> bool {
        let (Some(sheet), style) = (self.sheet().cloned(), self.layout.style) else { return false };
        let (Some(Opened { cursor, .. }), count) = (self.opened.last_mut(), sheet.annotation.lines.len()) else {
            return false;
        };
        let has_it = |&index: &usize| {
            let label = sheet.annotation.lines[index].instruction().map(|it| address(it, style) + ":");
            let rest = pieces(&sheet.annotation, index, style).into_iter().map(|piece| piece.text);
            has_text(&label.into_iter().chain(rest).collect::<String>(), text)
        };
        let found =
            (1..=count).map(|step| (cursor.line + if goes_back { count - step } else { step }) % count).find(has_it);
        found.map(|line| cursor.jump(line)).is_some()
    }

    /// The function's name, as a file's, and its text.
    pub fn writing(&self) -> Option<(String, Writing)> {
        let sheet = self.sheet()?.clone();
        let layout = Layout { colour: false, ..self.layout.clone() };
        let harmless = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
        let name = function_name(&sheet.annotation.function).chars().take(LONGEST_NAME).map(harmless).collect();
        Some((name, Box::new(move |out| write_text(out, &sheet.profile, &sheet.annotation, &sheet.events, &layout))))
    }

    pub fn position(&self) -> String {
        let place = self.opened.last().zip(self.sheet());
        place.map(|(it, sheet)| format!("{}/{}", it.cursor.line + 1, sheet.annotation.lines.len())).unwrap_or_default()
    }
}

fn location(sheet: &Sheet, line: usize) -> String {
    let place = sheet.annotation.lines.get(line).and_then(|line| match &line.kind {
        LineKind::Source { place, .. } => Some(place),
        LineKind::Inlined { call, .. } => call.as_ref(),
        LineKind::Instruction(instruction) => instruction.place.as_ref(),
    });
    match place {
        Some(place) => format!("{}:{}", place.file, place.line.map_or("?".into(), |line| line.to_string())),
        None => "This has no place in the source.".into(),
    }
}
