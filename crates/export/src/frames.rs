//! Frames as other tools want them: a name, a file and a line, all safe to show.

use std::borrow::Cow;
use std::hash::Hash;

use hashbrown::{HashMap, HashSet};
use tachy_analysis::profile::{Cell, StackFrame};
use tachy_format::CpuMode;
use tachy_render::printable;
use tachy_render::report::frame_label;

use crate::Export;

/// What a frame is coloured by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    /// No code: a thread, a state such as `[blocked]`, or code without a name.
    Other,
    User,
    Kernel,
    Generated,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Frame<'a> {
    pub name: Cow<'a, str>,
    /// Its program or library, as it was recorded.
    pub dso: Option<&'a str>,
    pub source: Option<(Cow<'a, str>, u32)>,
    pub is_inlined: bool,
    pub kind: Kind,
}

impl Frame<'_> {
    /// Its name, and its line if it has one.
    pub fn label(&self) -> Cow<'_, str> {
        match &self.source {
            Some((file, line)) => format!("{} {}:{line}", self.name, file.rsplit('/').next().unwrap_or(file)).into(),
            None => Cow::Borrowed(&self.name),
        }
    }
}

impl<'a> Export<'a> {
    /// One for each of the tree's frames.
    pub(crate) fn frames(&self) -> Vec<Frame<'a>> {
        let files = self.profile.files().into_iter();
        let generated: HashSet<&str> = files.filter(|file| file.is_generated).map(|file| file.name).collect();
        let frame = |&StackFrame { code, line }: &StackFrame<'a>| {
            let (name, dso, mode, is_inlined) = match code {
                Cell::Function { name, dso, start, mode, .. } => {
                    (printable(name), Some(&**dso), *mode, start.is_none())
                }
                Cell::Address { dso, mode, .. } => (frame_label(code, None).into(), dso.as_deref(), *mode, false),
                _ => ("[unknown]".into(), None, CpuMode::Unknown, false),
            };
            let is_placeholder = name.starts_with('[') && name.ends_with(']') || matches!(code, Cell::Address { .. });
            let kind = match mode {
                CpuMode::Kernel | CpuMode::GuestKernel | CpuMode::Hypervisor => Kind::Kernel,
                _ if dso.is_some_and(|dso| generated.contains(dso)) => Kind::Generated,
                _ if is_placeholder => Kind::Other,
                _ => Kind::User,
            };
            let source = match line {
                Some(Cell::Text(text)) => text.rsplit_once(':'),
                _ => None,
            };
            let source = source.and_then(|(file, line)| Some((printable(file), line.parse().ok()?)));
            Frame { name, dso: dso.filter(|dso| *dso != "[unknown]"), source, is_inlined, kind }
        };
        self.tree.frames.iter().map(frame).collect()
    }
}

/// Distinct values, numbered as they come.
pub(crate) struct Table<T> {
    pub values: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { values: Vec::new(), numbers: HashMap::new() }
    }
}

impl<T: Clone + Eq + Hash> Table<T> {
    pub fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}
