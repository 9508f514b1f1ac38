//! Flags that make stacks readable.

use anyhow::{Result, bail};
use tachy_analysis::shape::{GroupBy, Pattern, Shape};

use super::filter::add;
use crate::flags::Action::{Toggle, Value};
use crate::flags::{Flag, flag};

pub(crate) const SHAPE_FLAGS: &[Flag<Shape>] = &[
    flag("fold-recursion", Toggle(|o, on| o.fold_recursion = on), "Count calls that repeat themselves once"),
    flag(
        "collapse",
        Value("NAMES", |o, text| add(&mut o.collapse, text, pattern)),
        "Show only the way into these libraries or functions, such as 'libc*,std::*'",
    ),
    flag(
        "focus",
        Value("NAMES", |o, text| add(&mut o.focus, text, pattern)),
        "Only stacks through these functions, from there on; * is any text",
    ),
    flag("short-names", Toggle(|o, on| o.short_names = on), "Leave out template and generic arguments"),
    flag("group-by", Value("WHAT", group_by), "Name each function's crate, namespace or library in its place"),
];

fn pattern(text: &str) -> Result<Pattern> {
    Ok(Pattern::new(text))
}

fn group_by(shape: &mut Shape, text: &str) -> Result<()> {
    shape.group_by = Some(match &text.to_lowercase()[..] {
        "crate" | "package" => GroupBy::Crate,
        "namespace" | "module" => GroupBy::Namespace,
        "library" | "dso" => GroupBy::Library,
        _ => bail!("`{text}` is not crate, namespace or library"),
    });
    Ok(())
}
