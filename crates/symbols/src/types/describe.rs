//! Puts a path into the programmer's words: their own type and fields, without the library's insides.

use std::fmt::Write;
use std::sync::Arc;

use super::graph::{Kind, Owner, Type};
use super::path::{Link, Step};
use super::{Accessed, library};

/// With the type that it names.
pub(super) fn accessed(steps: &[Step], variable: Option<&str>) -> (Accessed, Arc<Type>) {
    let (captured, steps) = after_closures(steps);
    let first = subject(steps);
    let (subject, is_own) = (&steps[first], is_own_record(&steps[first].ty));
    let (field, field_size) = if is_own { spell(&steps[first..], true) } else { library_field(&steps[first..]) };
    let accessed = Accessed {
        type_id: subject.ty.id,
        type_name: subject.ty.name.clone(),
        offset: subject.offset,
        field: field.trim_start_matches('.').into(),
        field_size,
        variable: captured.or(variable).map(String::from),
    };
    (accessed, subject.ty.clone())
}

/// The last captured variable on the way, and the steps from there on.
pub(super) fn after_closures(steps: &[Step]) -> (Option<&str>, &[Step]) {
    match steps.windows(2).rposition(|pair| pair[0].ty.owner == Owner::Closure).map(|at| &steps[at + 1..]) {
        Some(rest @ [Step { link: Link::Field(name), .. }, ..]) => (Some(name), rest),
        _ => (None, steps),
    }
}

pub(super) fn is_own_record(ty: &Type) -> bool {
    ty.owner == Owner::Program && matches!(ty.kind, Kind::Record(_))
}

/// The outermost of the program's structures, or else the outermost thing that is more than a container.
fn subject(steps: &[Step]) -> usize {
    let is_container = |at: usize| match steps[at].ty.kind {
        Kind::Array(..) => true,
        _ => library::is_holder(&steps[at].ty.name) && steps[at + 1].link != Link::Field("strong".into()),
    };
    let own = steps.iter().position(|step| is_own_record(&step.ty));
    own.or_else(|| (0..steps.len() - 1).find(|&at| !is_container(at))).unwrap_or(steps.len() - 1)
}

/// What follows an object's name, as in `[1].stats.hits`, and the size of the last thing that it names.
pub(super) fn spell(steps: &[Step], with_indices: bool) -> (String, u64) {
    let (mut text, mut size, mut is_inside_library) = (String::new(), steps[0].size, false);
    for pair in steps.windows(2) {
        let (outer, step) = (&pair[0].ty, &pair[1]);
        if matches!(outer.kind, Kind::Record(_)) {
            is_inside_library = outer.owner == Owner::Library && !library::is_holder(&outer.name);
        }
        match &step.link {
            Link::Field(name) if name.is_empty() || outer.owner == Owner::Library => continue,
            Link::Field(name) => _ = write!(text, ".{name}"),
            // Such as the letters of a short string.
            Link::Index(_) if is_inside_library && step.size == 1 => continue,
            Link::Index(Some(index)) if with_indices => _ = write!(text, "[{index}]"),
            _ => text += "[]",
        }
        size = step.size;
    }
    (text, size)
}

/// Of a library's type, only a field that is plainly named and is one of several, as a `Vec`'s `len` is.
fn library_field(steps: &[Step]) -> (String, u64) {
    match steps.get(1) {
        Some(Step { link: Link::Field(name), size, .. })
            if name.starts_with(char::is_lowercase) && *size < steps[0].size =>
        {
            (name.clone(), *size)
        }
        _ => spell(steps, true),
    }
}
