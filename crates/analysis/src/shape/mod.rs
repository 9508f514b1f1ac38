//! Making stacks readable. These are the rules for one frame; whoever walks stacks applies them from the outermost in.

mod names;

use std::borrow::Cow;

pub use names::split_list;
pub(crate) use names::{bare, unversioned};
use tachy_tasks::Dso;
use wildmatch::WildMatch;

/// Recursion through more functions than this is not folded.
const LONGEST_CYCLE: usize = 16;

/// A whole name, in which `*` stands for any text and `?` for any character.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern(WildMatch);

impl Pattern {
    /// Any text is a pattern.
    pub fn new(text: &str) -> Self {
        Self(WildMatch::new(text))
    }

    /// A function can be named without its version, return type, parameters and arguments, and a trait's method by its type.
    fn matches(&self, name: &str) -> bool {
        if unversioned(name).is_some_and(|own| self.matches(own)) {
            return true;
        }
        let (plain, own) = (bare(name), name.trim_start_matches(['<', '&']).trim_start_matches("mut "));
        let is_named_in_full = plain == name && name == bare(&self.0.to_string());
        // A return type is not the function's own.
        let is_whole =
            if plain == name { self.0.matches(own) } else { self.0.to_string().contains('(') && self.0.matches(name) };
        is_named_in_full || is_whole || self.0.matches(plain) || self.0.matches(&names::short(plain))
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

/// What stands for a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupBy {
    /// Its crate or outermost namespace, or its file if it has none.
    Crate,
    /// The whole path before its own name, or its file if it has none.
    Namespace,
    /// Its program or library.
    Library,
}

/// How stacks are changed before they are counted. The default leaves them alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    /// Count a run of calls that repeats itself once: `a b a b c` becomes `a b c`.
    pub fold_recursion: bool,
    /// Frames in a row whose function or file matches one of these become the outermost of them.
    pub collapse: Vec<Pattern>,
    /// Only stacks that have one of these functions count, from its outermost frame on.
    pub focus: Vec<Pattern>,
    /// Leave out template and generic arguments, so that a function's instances are one.
    pub short_names: bool,
    /// Name groups of functions in their place. Frames in a row of one group are one.
    pub group_by: Option<GroupBy>,
    /// Name code that is in no function for its file, rather than each address for itself.
    pub unnamed_by_file: bool,
}

/// What the rules need to know of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marks {
    /// The same for frames of the same function.
    function: u32,
    /// The first pattern that collapses it.
    pub(crate) collapsed_by: Option<u32>,
    /// Whether a stack starts at it.
    pub starts_stack: bool,
}

/// What a frame does to the stack that is outside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// It is added.
    Push,
    /// It is not, and this many frames are taken off.
    Pop(usize),
}

impl Shape {
    /// Whether any function may get another name.
    pub fn renames(&self) -> bool {
        self.short_names || self.group_by.is_some() || self.unnamed_by_file
    }

    /// Whether any frame may be left out.
    pub fn restructures(&self) -> bool {
        self.fold_recursion || !self.collapse.is_empty() || !self.focus.is_empty() || self.group_by.is_some()
    }

    /// The name to show for a function, or for code that is in none.
    pub fn name<'a>(&self, function: Option<&'a str>, dso: Option<&Dso>) -> Option<Cow<'a, str>> {
        let file = || match dso.map_or("[unknown]", |dso| &dso.short_name) {
            name if name.starts_with('[') => Cow::Owned(name.into()),
            name => format!("[{name}]").into(),
        };
        let Some(function) = function else { return (self.unnamed_by_file || self.group_by.is_some()).then(file) };
        Some(match self.group_by {
            Some(GroupBy::Library) => file(),
            Some(by) => names::path(function, by == GroupBy::Crate).map_or_else(file, Cow::Owned),
            None if self.short_names => names::short(function),
            None => function.into(),
        })
    }

    /// The marks of a frame. `names` are its own and the one that it is shown with, and `function` numbers the latter.
    pub fn marks(&self, function: u32, names: [Option<&str>; 2], dso: Option<&Dso>) -> Marks {
        let is_named = |pattern: &Pattern| names.iter().flatten().any(|name| pattern.matches(name));
        let is_in = |pattern: &Pattern| {
            dso.is_some_and(|dso| pattern.0.matches(&dso.short_name) || pattern.0.matches(&dso.name))
        };
        let collapsed_by = self.collapse.iter().position(|pattern| is_named(pattern) || is_in(pattern));
        let starts_stack = self.focus.is_empty() || self.focus.iter().any(is_named);
        Marks { function, collapsed_by: collapsed_by.map(|index| index as u32), starts_stack }
    }

    /// What becomes of a frame, given those that have been kept outside it, the innermost first.
    pub fn step(&self, frame: Marks, outer: impl Iterator<Item = Marks> + Clone) -> Move {
        let Some(caller) = outer.clone().next() else {
            return if frame.starts_stack { Move::Push } else { Move::Pop(0) };
        };
        let is_collapsed = frame.collapsed_by.is_some() && frame.collapsed_by == caller.collapsed_by;
        if is_collapsed || self.group_by.is_some() && frame.function == caller.function {
            return Move::Pop(0);
        }
        let functions = std::iter::once(frame).chain(outer).map(|marks| marks.function);
        let earlier = functions.clone().enumerate().skip(1).take(if self.fold_recursion { LONGEST_CYCLE } else { 0 });
        let repeats = |length: usize| functions.clone().take(length).eq(functions.clone().skip(length).take(length));
        let mut lengths = earlier.filter(|(_, function)| *function == frame.function).map(|(length, _)| length);
        lengths.find(|length| repeats(*length)).map_or(Move::Push, |length| Move::Pop(length - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a function.
    fn reshaped(shape: &Shape, stack: &str) -> String {
        let mut kept: Vec<(char, Marks)> = Vec::new();
        for letter in stack.chars() {
            let marks = shape.marks(letter.into(), [Some(&letter.to_string()), None], None);
            match shape.step(marks, kept.iter().rev().map(|(_, marks)| *marks)) {
                Move::Push => kept.push((letter, marks)),
                Move::Pop(count) => kept.truncate(kept.len() - count),
            }
        }
        kept.into_iter().map(|(letter, _)| letter).collect()
    }

    #[test]
    fn folding_keeps_every_function_and_every_call_between_two() {
        let shape = Shape { fold_recursion: true, ..Shape::default() };
        for (stack, folded) in [("maaab", "mab"), ("mababac", "mabac"), ("abcabcabcd", "abcd"), ("abac", "abac")] {
            assert_eq!(reshaped(&shape, stack), folded);
        }
    }

    #[test]
    fn a_pattern_finds_a_function_however_a_view_spells_it() {
        for pattern in ["ns::*", "ns::rec<int>", "ns::rec", "void ns::rec<int>(int)"] {
            assert!(["void ns::rec<int>(int)", "ns::rec<int>"].iter().all(|name| Pattern::new(pattern).matches(name)));
        }
        assert!(Pattern::new("std::*").matches("<&mut std::fs::File as io::Read>::read"));
        assert!(!Pattern::new("std::*").matches("std::vector<int> app::make<int>(int)"));
    }

    #[test]
    fn a_focus_starts_at_its_outermost_frame() {
        let shape = Shape { focus: vec![Pattern::new("f")], ..Shape::default() };
        assert_eq!([reshaped(&shape, "mfgfh"), reshaped(&shape, "mg")], ["fgfh", ""]);
    }
}
