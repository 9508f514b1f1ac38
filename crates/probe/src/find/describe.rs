//! From a probe that exists back to its place in the source.

use super::Finder;
use super::sites::name_of;
use crate::function_name::Spelled;
use crate::spec::{Within, number};
use crate::{Definition, Place, Point, Subject};

impl Definition {
    /// What it is in. `None` if it was added through a descriptor, whose number now means another file.
    pub fn subject(&self) -> Option<Subject> {
        match &self.place {
            Place::File { path, .. } => (!path.starts_with("/proc/self")).then(|| Subject::Program(path.clone())),
            Place::Kernel(place) => {
                Some(place.split_once(':').map_or(Subject::Kernel, |it| Subject::Module(it.0.into())))
            }
        }
    }

    /// Its place, as far as the definition itself tells.
    pub fn point(&self) -> Point {
        let function = match &self.place {
            Place::File { offset, .. } => format!("{offset:#x}"),
            Place::Kernel(place) => place.rsplit(':').next().unwrap_or(place).trim_end_matches("+0").into(),
        };
        Point {
            function: Some(function),
            file: None,
            within: if self.is_return { Within::Return } else { Within::Entry },
        }
    }
}

impl Finder<'_> {
    /// The function and line of a probe in this target, or else its symbol and offset.
    pub fn describe(&mut self, definition: &Definition) -> Option<Point> {
        let address = match &definition.place {
            Place::File { offset, .. } => self.target.binary.as_ref()?.address_of(*offset)?,
            Place::Kernel(place) => {
                let place = place.rsplit(':').next()?;
                let (name, offset) = place.split_once('+').unwrap_or((place, "0"));
                self.target.symbols.iter().find(|symbol| symbol.name == name)?.address.checked_add(number(offset)?)?
            }
        };
        let point = self.by_source(address).or_else(|| {
            let symbol = self.target.symbol_at(address)?;
            let within =
                Some(address - symbol.address).filter(|offset| *offset > 0).map_or(Within::Entry, Within::Offset);
            Some(Point { function: Some(Spelled::of(&symbol.name).path), file: None, within })
        })?;
        Some(if definition.is_return { Point { within: Within::Return, ..point } } else { point })
    }

    fn by_source(&mut self, address: u64) -> Option<Point> {
        let instances = self.instances_at(address);
        // The entry of an inlined function is shown as the line that calls it.
        let (function, at) = match instances.iter().position(|instance| instance.entry == address) {
            Some(0) => (&instances[0], instances[0].declared.clone()?),
            Some(entered) => (&instances[entered - 1], instances[entered].called_at.clone()?),
            None => (instances.last()?, self.debug.as_mut()?.line_at(address)?),
        };
        let start = function.declared.as_ref().filter(|start| start.file == at.file)?;
        let within =
            Some(at.line.checked_sub(start.line)?).filter(|line| *line > 0).map_or(Within::Entry, Within::Line);
        Some(Point { function: Some(name_of(function)), file: Some(at.file.to_string()), within })
    }
}
