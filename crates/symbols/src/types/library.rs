//! What is known by name of the standard libraries and compilers of C, C++ and Rust.

use super::graph::Owner;

/// The standard libraries' namespaces, and crates whose locks and padding are used in the same way.
const NAMESPACES: [&str; 10] = [
    "std",
    "__gnu_cxx",
    "core",
    "alloc",
    "hashbrown",
    "crossbeam_utils",
    "lock_api",
    "parking_lot",
    "once_cell",
    "portable_atomic",
];

/// Whether a qualified name is the standard library's. A C++ program may have a `core` of its own.
pub(super) fn is_standard(name: &str, is_rust: bool) -> bool {
    let known = if is_rust { &NAMESPACES[..] } else { &NAMESPACES[..2] };
    name.split_once("::").is_some_and(|(namespace, _)| known.contains(&namespace))
}

pub(super) fn owner_of(record: &str, is_rust: bool) -> Owner {
    let own_name = record.split('<').next().unwrap_or(record).rsplit("::").next().unwrap_or(record);
    if is_rust && record.starts_with('(') || record.starts_with("std::pair<") && record.ends_with('>') {
        Owner::Program
    } else if is_standard(record, is_rust) || is_rust && record.starts_with(['&', '*']) {
        Owner::Library
    } else if is_rust && own_name.starts_with('{') && own_name.contains("_env#") {
        Owner::Closure
    } else {
        Owner::Program
    }
}

/// Whether a typedef is one of the C library's locks and the like, whose insides say nothing.
pub(super) fn is_opaque_alias(name: &str) -> bool {
    name.starts_with("pthread_") && name.ends_with("_t")
        || matches!(name, "sem_t" | "mtx_t" | "cnd_t" | "once_flag" | "atomic_flag")
}

/// Whether a type is declared as bytes, but holds one object of its generic parameter.
pub(super) fn is_raw_storage(record: &str) -> bool {
    record.starts_with("__gnu_cxx::__aligned_") && record.ends_with('>')
}

/// Whether a type's last field is a slice, which rustc describes as one element.
pub(super) fn ends_in_slice(record: &str) -> bool {
    ["alloc::sync::ArcInner<[", "alloc::rc::RcInner<[", "alloc::rc::RcBox<["].iter().any(|it| record.starts_with(it))
}

/// Whether a type only wraps or counts references to a value, so that the value's type says more.
pub(super) fn is_holder(record: &str) -> bool {
    const HOLDERS: [&str; 7] = [
        "alloc::sync::ArcInner<",
        "alloc::rc::RcInner<",
        "alloc::rc::RcBox<",
        "core::cell::UnsafeCell<",
        "core::mem::",
        "std::array<",
        "std::__array_traits<",
    ];
    HOLDERS.iter().any(|holder| record.starts_with(holder))
}

/// Whether a type points to bytes that are an array of its generic parameter.
pub(super) fn hides_element(record: &str) -> bool {
    record.starts_with("alloc::raw_vec::RawVec<")
}

/// Whether the pointers in a type lead into an array.
pub(super) fn is_sequence(record: &str) -> bool {
    const SEQUENCES: [&str; 10] = [
        "&[",
        "&mut [",
        "*const [",
        "*mut [",
        "alloc::boxed::Box<[",
        "core::slice::iter::",
        "std::vector<",
        "std::span<",
        "std::_Vector_base<",
        "__gnu_cxx::__normal_iterator<",
    ];
    SEQUENCES.iter().any(|sequence| record.starts_with(sequence))
}

/// Whether the compiler or a library's macro made up a variable, as for a `for` loop.
pub(super) fn is_generated_variable(name: &str, is_rust: bool) -> bool {
    name.starts_with("__") || is_rust && name == "iter"
}

/// A field's name without the compiler's marks.
pub(super) fn source_name(field: &str, owner: Owner, is_rust: bool) -> String {
    let unmarked = field.strip_prefix("__").unwrap_or(field);
    match (owner, is_rust) {
        (Owner::Closure, true) => field.strip_prefix("_ref__").unwrap_or(field).replace("__", "."),
        (Owner::Closure, false) => unmarked.into(),
        (_, true) if unmarked.bytes().all(|digit| digit.is_ascii_digit()) => unmarked.into(),
        (_, false) if field.starts_with("_vptr") => "<vtable>".into(),
        _ => field.into(),
    }
}
