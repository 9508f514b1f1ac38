//! The functions of an event, with each of the names that the page can show them by.

use std::borrow::Cow;

use hashbrown::HashMap;
use tachy_analysis::profile::Cell;
use tachy_analysis::shape::{GroupBy, Shape};
use tachy_compare::source_name;
use tachy_format::CpuMode;
use tachy_render::printable;
use tachy_render::report::frame_label;

/// The index of the frame that stands for the frames of pruned stacks.
pub(crate) const RARE: u32 = 0;
pub(crate) const RARE_NAME: &str = "[rare calls]";

/// A function, as the page has it.
pub(crate) struct Function {
    /// Whole, without arguments, its namespace, its crate and its library.
    pub names: [String; 5],
    pub file: String,
    pub is_kernel: bool,
    /// Samples that end in it are its caller's own.
    pub is_inlined: bool,
}

pub(crate) struct Functions {
    pub all: Vec<Function>,
    /// Two builds have the same function at other addresses, and often in files of other names.
    is_by_name: bool,
    known: HashMap<Cell, u32>,
}

impl Functions {
    pub fn new(is_by_name: bool) -> Self {
        let names = [RARE_NAME; 5].map(String::from);
        let rare = Function { names, file: String::new(), is_kernel: false, is_inlined: true };
        Self { all: vec![rare], is_by_name, known: HashMap::new() }
    }

    pub fn index(&mut self, code: &Cell) -> u32 {
        let (mut shown, mut key) = (code.clone(), code.clone());
        if let (true, Cell::Function { name, start, mode, .. }) = (self.is_by_name, &mut shown) {
            *name = source_name(name).into();
            key = Cell::Function {
                name: name.clone(),
                dso: "".into(),
                start: start.and(Some(0)),
                offset: None,
                mode: *mode,
            };
        }
        *self.known.entry(key).or_insert_with(|| {
            self.all.push(Function::new(&shown));
            self.all.len() as u32 - 1
        })
    }
}

impl Function {
    fn new(code: &Cell) -> Self {
        let label = frame_label(code, None);
        let Cell::Function { name, dso, start, mode, .. } = code else {
            return Self {
                names: [(); 5].map(|()| label.clone()),
                file: String::new(),
                is_kernel: false,
                is_inlined: false,
            };
        };
        let library = if dso.starts_with('[') { dso.to_string() } else { format!("[{dso}]") };
        let group = |by| {
            let shape = Shape { group_by: Some(by), ..Shape::default() };
            let group = shape.name(Some(name), None).filter(|group| Some(group) != shape.name(None, None).as_ref());
            printable(group.as_deref().unwrap_or(&library)).into_owned()
        };
        let short =
            Shape { short_names: true, ..Shape::default() }.name(Some(name), None).unwrap_or(Cow::Borrowed(name));
        let short =
            Cell::Function { name: (*short).into(), dso: dso.clone(), start: *start, offset: None, mode: *mode };
        Self {
            names: [
                label,
                frame_label(&short, None),
                group(GroupBy::Namespace),
                group(GroupBy::Crate),
                group(GroupBy::Library),
            ],
            file: printable(dso).into(),
            is_kernel: matches!(mode, CpuMode::Kernel | CpuMode::GuestKernel),
            is_inlined: start.is_none(),
        }
    }
}
