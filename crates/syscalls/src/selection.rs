//! Which calls are wanted.

use std::collections::BTreeSet;

use crate::decode::{Abi, Kind, Signature};

/// Names that tracefs or perf has for calls, and ours.
const OTHER_NAMES: [(&str, &str); 8] = [
    ("newstat", "stat"),
    ("newfstat", "fstat"),
    ("newlstat", "lstat"),
    ("newuname", "uname"),
    ("fstatat", "newfstatat"),
    ("pread", "pread64"),
    ("pwrite", "pwrite64"),
    ("umount", "umount2"),
];

/// A set of system calls, by name. It starts as all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    wanted: Option<BTreeSet<&'static str>>,
    unwanted: BTreeSet<&'static str>,
}

impl Selection {
    /// Adds the calls that a name, a glob or a group (`file`, `string`) stands for, or with `is_negated` leaves them
    /// out. Returns false, and changes nothing, if it stands for none.
    pub fn add(&mut self, word: &str, is_negated: bool) -> bool {
        let word = word.to_ascii_lowercase();
        let (glob, usual) = (glob::Pattern::new(&word).ok(), usual_name(&word));
        let takes = |name, wanted: fn(&Kind) -> bool| {
            Signature::named(name).is_some_and(|call| call.parameters.iter().any(|it| wanted(&it.kind)))
        };
        let found = Vec::from_iter(Self::known().into_iter().filter(|name| match &word[..] {
            "file" => takes(name, |kind| matches!(kind, Kind::Path | Kind::Descriptor | Kind::Folder)),
            "string" => takes(name, Kind::is_string),
            _ => *name == usual || glob.as_ref().is_some_and(|glob| glob.matches(name)),
        }));
        if !found.is_empty() {
            if is_negated { &mut self.unwanted } else { self.wanted.get_or_insert_default() }.extend(&found);
        }
        !found.is_empty()
    }

    /// The name of every call of every kind of machine that is known.
    pub fn known() -> BTreeSet<&'static str> {
        Abi::ALL.into_iter().flat_map(|abi| (0..Abi::NUMBERS).filter_map(move |number| abi.name(number))).collect()
    }

    /// Whether a call is wanted. One that has no name is, unless some were asked for.
    pub(crate) fn has(&self, name: Option<&str>) -> bool {
        let is_in = |set: &BTreeSet<&str>| name.is_some_and(|name| set.contains(name));
        self.wanted.as_ref().is_none_or(is_in) && !is_in(&self.unwanted)
    }
}

pub(crate) fn usual_name(name: &str) -> &str {
    OTHER_NAMES.iter().find(|(other, _)| *other == name).map_or(name, |(_, usual)| usual)
}
