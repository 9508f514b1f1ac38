//! The things that pointers point to, and how one leads to the next.

use std::collections::HashMap;
use std::sync::Arc;

use super::state::WORD;
use super::value::{Base, Value};
use crate::types::graph::{Graph, Kind, Type};
use crate::types::path::{Link, Path, Step};
use crate::types::{TypeId, describe, library};

/// How many pointers a name may pass through. It also keeps the number of objects finite.
const MAX_HOPS: u8 = 3;

/// What may lie beyond an object's ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Extent {
    /// Something else: it is a variable itself.
    Variable,
    /// A reference leads to it, so nothing says that its neighbours are like it.
    One,
    /// A plain pointer does.
    MaybeArray,
    Array,
}

/// How readily a name gives way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Hold {
    Firm,
    /// To that of any variable which points to the object.
    Loose,
    /// Also to that of the first node, since it is the next in a list or tree.
    Link,
}

#[derive(Clone, Debug)]
pub(super) struct Object {
    pub ty: Arc<Type>,
    pub extent: Extent,
    pub name: Option<Arc<str>>,
    pub hold: Hold,
    /// The pointers in `name`.
    pub hops: u8,
}

impl Object {
    pub fn variable(ty: Arc<Type>, name: Option<Arc<str>>) -> Self {
        let hold = if matches!(name.as_deref(), Some("this" | "self")) { Hold::Loose } else { Hold::Firm };
        Self { ty, extent: Extent::Variable, name, hold, hops: 0 }
    }

    pub fn named_as(&self, other: &Self) -> Self {
        Self { name: other.name.clone(), hold: other.hold, hops: other.hops, ..self.clone() }
    }
}

/// A place in an object.
pub(super) struct Found {
    pub object: Object,
    pub path: Path,
    /// Whether it is in some neighbour of the object, as in `p[i]`.
    pub is_indexed: bool,
}

type Key = (TypeId, Extent, Option<Arc<str>>, Hold, u8);

pub(super) struct Objects {
    list: Vec<Object>,
    numbers: HashMap<Key, u32>,
    pub is_rust: bool,
}

impl Objects {
    pub fn new(is_rust: bool) -> Self {
        Self { list: Vec::new(), numbers: HashMap::new(), is_rust }
    }

    /// What a value points into.
    pub fn get(&self, value: Value) -> Option<&Object> {
        match value.base {
            Base::Object(number) => self.list.get(number as usize),
            _ => None,
        }
    }

    pub fn pointer_to(&mut self, object: Object) -> Value {
        let key = (object.ty.id, object.extent, object.name.clone(), object.hold, object.hops);
        let number = *self.numbers.entry(key).or_insert_with(|| {
            self.list.push(object);
            self.list.len() as u32 - 1
        });
        Value::exactly(Base::Object(number), 0)
    }

    /// A pointer into an array is one to its elements, so that it agrees with pointers into others.
    pub fn pointer_into(&mut self, mut variable: Object, offset: u64) -> Value {
        if let Kind::Array(element, _) = &variable.ty.kind {
            (variable.ty, variable.extent) = (element.clone(), Extent::Array);
        }
        self.pointer_to(variable).plus(offset as i64)
    }

    /// The value of the pointer that is at a place.
    pub fn follow(&mut self, graph: &mut Graph<'_>, found: &Found) -> Option<Value> {
        let (steps, pointer) = (&found.path.steps, found.path.last());
        let Kind::Pointer(target) = pointer.ty.kind else { return None };
        if !found.path.is_exactly(WORD) {
            return None;
        }
        let hidden = steps.iter().find_map(|step| match &step.ty.kind {
            Kind::Record(record) if library::hides_element(&step.ty.name) => record.parameter,
            _ => None,
        });
        let ty = graph.target(hidden.or(target)?)?;
        let is_sequence = |step: &Step| !step.ty.fields().is_empty() && library::is_sequence(&step.ty.name);
        let is_reference = pointer.ty.name.ends_with('&') || pointer.ty.name.starts_with('&');
        let extent = match found.object.name.as_deref() {
            _ if hidden.is_some() || steps.iter().any(is_sequence) => Extent::Array,
            _ if is_reference => Extent::One,
            // The library's own variables point to single fields as well as into arrays.
            None | Some("this") if steps.len() == 1 && found.object.extent == Extent::Variable => Extent::One,
            _ => Extent::MaybeArray,
        };
        let is_link = steps.iter().any(|step| step.ty.id == ty.id) || found.object.hold == Hold::Link;
        let (name, hops) = self.name_through(found);
        let hold = match hops {
            0 if describe::after_closures(steps).0.is_some() => Hold::Firm,
            0 => found.object.hold,
            _ if is_link && found.object.ty.id == ty.id => Hold::Link,
            1 if !is_link => Hold::Firm,
            _ => Hold::Loose,
        };
        Some(self.pointer_to(Object {
            ty,
            extent,
            name: name.filter(|_| hops <= MAX_HOPS),
            hold,
            hops: hops.min(MAX_HOPS),
        }))
    }

    /// What the source would call the pointer at a place, and how many others that goes through.
    fn name_through(&self, Found { object, path, is_indexed }: &Found) -> (Option<Arc<str>>, u8) {
        let (captured, steps) = describe::after_closures(&path.steps);
        let fields = describe::spell(steps, false).0;
        let is_own_field = |step: &Step| matches!(step.link, Link::Field(_));
        let Some(root) = captured.or(object.name.as_deref()) else {
            let field = fields.find('.').filter(|_| steps.iter().any(is_own_field)).map(|dot| fields[dot + 1..].into());
            return (field, 2);
        };
        let is_element = *is_indexed || object.extent == Extent::Array || steps.len() == 1;
        match fields.strip_prefix('.') {
            _ if captured.is_some() => (Some(format!("{root}{fields}").into()), 0),
            _ if object.extent == Extent::Variable => (Some(format!("{root}{fields}").into()), object.hops),
            _ if is_element && (object.extent > Extent::One || *is_indexed) => {
                (Some(format!("{root}[]{fields}").into()), object.hops + 1)
            }
            Some(fields) if !self.is_rust => (Some(format!("{root}->{fields}").into()), object.hops + 1),
            _ => (Some(format!("{root}{fields}").into()), object.hops + u8::from(!fields.is_empty())),
        }
    }
}
