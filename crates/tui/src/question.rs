//! What the user has zoomed into and how stacks are shaped, as a query.

use std::sync::Arc;

use tachy_analysis::profile::{Cell, Detail, FrameKey, Key, Profile, Query, SortBy};
use tachy_analysis::shape::{GroupBy, Pattern, Shape};
use tachy_format::{Header, SampleType};
use tachy_render::report::{Field, cell_text, frame_label};
use tachy_render::sharing::is_estimate;

use crate::feed::Snapshot;
use crate::table::Nested;

/// The query to build a profile with, so that it can be refined to `shown` and to all that the keys ask of that.
pub fn gathering(shown: &Query) -> Query {
    let trees = shown.trees.or((!shown.branches).then_some(FrameKey::Function));
    let keys = with_keys(&shown.keys, &[Key::Comm, Key::Thread, Key::Dso, Key::Symbol]);
    Query { keys, trees, children: false, shape: Shape::default(), ..shown.clone() }
}

/// The same for samples that cannot be read again. It also keeps what annotation and the memory views need, and is slower.
pub fn gathering_once(shown: &Query, header: &Header) -> Query {
    let mut query = gathering(shown);
    query.keys = with_keys(&query.keys, &[Key::Address]);
    if has_accesses(header) && !shown.branches {
        query.keys = with_keys(&query.keys, &[Key::SourceLine]);
        query.accesses = Some(if is_estimate(header) { Detail::Timed } else { Detail::Timeless });
    }
    query
}

fn with_keys(keys: &[Key], more: &[Key]) -> Vec<Key> {
    keys.iter().chain(more.iter().filter(|key| !keys.contains(key))).copied().collect()
}

fn has_field(header: &Header, field: SampleType) -> bool {
    header.events().iter().any(|event| event.attr.sample_type.intersects(field))
}

/// Whether a recording has the memory views.
pub fn has_accesses(header: &Header) -> bool {
    has_field(header, SampleType::ADDR | SampleType::DATA_SRC)
}

pub(crate) fn has_stacks(profile: &Profile) -> bool {
    has_field(profile.events().header(), SampleType::CALLCHAIN) && !profile.query().branches
}

/// One step in, which can be taken back.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Zoom {
    Only(Key, Cell),
    /// The stacks through a function, from there on.
    Focus(Arc<str>),
    /// Only the way into a library is shown.
    Collapse(Arc<str>),
}

impl Zoom {
    pub fn describe(&self) -> String {
        match self {
            Self::Only(Key::Dso, cell) => format!("file {}", cell_text(cell, Key::Dso)),
            Self::Only(Key::Symbol, cell) => format!("function {}", frame_label(cell, None)),
            Self::Only(key @ Key::Process, cell) => format!("process {}", cell_text(cell, *key).trim_start()),
            Self::Only(key, cell) => format!("thread {}", cell_text(cell, *key).trim_start()),
            Self::Focus(name) => format!("focus on {name}"),
            Self::Collapse(name) => format!("{name} collapsed"),
        }
    }
}

/// How the question differs from the command line's. `None` and `false` leave it as it was asked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Question {
    pub zooms: Vec<Zoom>,
    pub flips_children: bool,
    pub flips_folding: bool,
    flips_short_names: bool,
    group_by: Option<Option<GroupBy>>,
    pub adds_threads: bool,
}

/// A table's profile and columns.
pub(crate) struct Answer {
    pub profile: Arc<Profile>,
    pub fields: Vec<Field>,
    /// In a hierarchy, what is under the rows, which are then those of its first level.
    pub nested: Option<Arc<Nested>>,
}

impl Question {
    /// Takes a step, or takes it back if it has been taken. As in perf, a second zoom into a thread or file undoes the first.
    pub fn toggle(&mut self, zoom: Zoom) {
        match self.zooms.iter().position(|taken| *taken == zoom) {
            Some(index) => _ = self.zooms.remove(index),
            None => self.zooms.push(zoom),
        }
    }

    /// Takes back the latest zoom into one of these keys, if there is one.
    pub fn leave(&mut self, keys: &[Key]) -> bool {
        let index = self.zooms.iter().rposition(|zoom| matches!(zoom, Zoom::Only(key, _) if keys.contains(key)));
        index.map(|index| self.zooms.remove(index)).is_some()
    }

    pub fn flip_short_names(&mut self, base: &Query) {
        self.forget_names(base);
        self.flips_short_names ^= true;
    }

    pub fn group_next(&mut self, base: &Query) {
        self.forget_names(base);
        let next = match self.shape(base).group_by {
            None => Some(GroupBy::Crate),
            Some(GroupBy::Crate) => Some(GroupBy::Namespace),
            Some(GroupBy::Namespace) => Some(GroupBy::Library),
            Some(GroupBy::Library) => None,
        };
        self.group_by = (next != base.shape.group_by).then_some(next);
    }

    /// Takes back the steps that name a function in a way that is about to match nothing.
    fn forget_names(&mut self, base: &Query) {
        let is_renamed = self.shape(base).renames();
        self.zooms.retain(|zoom| match zoom {
            Zoom::Only(key, _) => *key != Key::Symbol,
            Zoom::Focus(_) => !is_renamed,
            Zoom::Collapse(_) => true,
        });
    }

    pub fn shape(&self, base: &Query) -> Shape {
        // A `*` in a name is a pointer, not any text.
        let exactly = |name: &str| Pattern::new(&name.replace('*', "?"));
        let mut shape = base.shape.clone();
        shape.fold_recursion ^= self.flips_folding;
        shape.short_names ^= self.flips_short_names;
        shape.group_by = self.group_by.unwrap_or(shape.group_by);
        for zoom in &self.zooms {
            match zoom {
                Zoom::Focus(name) => shape.focus = vec![exactly(name)],
                Zoom::Collapse(name) => shape.collapse.push(exactly(name)),
                Zoom::Only(..) => {}
            }
        }
        shape
    }

    pub fn query(&self, base: &Query) -> Query {
        let mut query = Query { shape: self.shape(base), ..base.clone() };
        query.children ^= self.flips_children;
        query.keys = with_keys(&base.keys, if self.adds_threads { &[Key::Thread] } else { &[] });
        for zoom in &self.zooms {
            if let Zoom::Only(key, cell) = zoom {
                query.only.push((*key, cell.clone()));
            }
        }
        query
    }

    /// Another view's profile, zoomed and shaped like the table whose query is `base`.
    pub fn applied_to(&self, profile: &Profile, base: &Query) -> Profile {
        let Query { shape, only, .. } = self.query(base);
        profile.refine(Query { shape, only, ..profile.query().clone() })
    }

    /// All that makes the figures other than a plain report's.
    pub fn describe(&self, base: &Query) -> Vec<String> {
        let shape = self.shape(base);
        let focus = self.zooms.iter().rposition(|zoom| matches!(zoom, Zoom::Focus(_)));
        let mut all = Vec::from_iter((!base.filter.allows_all()).then(|| "filtered by flags".to_string()));
        all.extend(base.shape.focus.iter().filter(|_| focus.is_none()).map(|name| format!("focus on {name}")));
        all.extend(base.shape.collapse.iter().map(|name| format!("{name} collapsed")));
        let in_force = |(index, zoom): &(usize, &Zoom)| !matches!(zoom, Zoom::Focus(_)) || Some(*index) == focus;
        all.extend(self.zooms.iter().enumerate().filter(in_force).map(|(_, zoom)| zoom.describe()));
        all.extend(shape.fold_recursion.then(|| "recursion folded".into()));
        all.extend(shape.short_names.then(|| "short names".into()));
        all.extend(shape.group_by.map(|by| format!("by {by:?}").to_lowercase()));
        all
    }

    /// This costs by the size of the profile, unless nothing has been changed.
    pub fn answer(&self, snapshot: &Snapshot) -> Answer {
        let flat = self.flat_answer(snapshot);
        // Callers and threads are columns of a flat table.
        match snapshot.layout.hierarchy.as_ref().filter(|_| !self.flips_children && !self.adds_threads) {
            Some(hierarchy) if hierarchy.levels.len() > 1 => Nested::under(flat, hierarchy),
            _ => flat,
        }
    }

    fn flat_answer(&self, snapshot: &Snapshot) -> Answer {
        let (base, mut fields, mut order) =
            (snapshot.profile.query(), snapshot.layout.fields.clone(), snapshot.order.clone());
        if *self == Self::default() {
            return Answer { profile: snapshot.profile.clone(), fields, nested: None };
        }
        let query = self.query(base);
        if query.keys.len() > base.keys.len() {
            let first_key = fields.iter().position(|field| field.key().is_some()).unwrap_or(fields.len());
            fields.splice(first_key..first_key, Field::named("tid"));
            fields.retain(|field| field.key() != Some(Key::Comm));
        }
        if let (true, Ok(total)) = (self.flips_children, Field::named("overhead_children")) {
            let by_total = SortBy::Measure(tachy_analysis::profile::MeasureKind::Total);
            fields.retain(|field| *field != total);
            order.retain(|step| *step != by_total);
            if query.children {
                fields.insert(0, total);
                order.insert(0, by_total);
            }
        }
        let mut profile = snapshot.profile.refine(query);
        profile.sort(&order);
        Answer { profile: Arc::new(profile), fields, nested: None }
    }
}
