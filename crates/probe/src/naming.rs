//! Names for events and their arguments that the kernel accepts.

use std::collections::HashSet;

use tachy_events::Tracepoint;

use crate::{Definition, Error};

/// The kernel's limits, in bytes.
pub(crate) const MAX_NAME: usize = 63;
pub(crate) const MAX_ARGUMENT_NAME: usize = 32;

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub(crate) fn is_identifier(name: &str) -> bool {
    name.chars().all(is_word) && name.starts_with(|first: char| !first.is_ascii_digit())
}

/// Joins a name's words with `_`, and adds a suffix. A long one keeps its end, where its function's own name is.
pub(crate) fn identifier(name: &str, suffix: &str, limit: usize) -> String {
    let joined = Vec::from_iter(name.split(|it| !is_word(it)).filter(|word| !word.is_empty())).join("_") + suffix;
    if joined.len() <= limit && is_identifier(&joined) {
        return joined;
    }
    format!("_{}", &joined[joined.len().saturating_sub(limit - 1)..])
}

/// The first of `name`, `name_1` and so on that is free.
pub(crate) fn numbered(name: &str, limit: usize, is_free: impl Fn(&str) -> bool) -> String {
    let others = (1u64..).map(|number| identifier(name, &format!("_{number}"), limit));
    std::iter::once(name.to_owned()).chain(others).find(|name| is_free(name)).unwrap_or_default()
}

/// The group of a program's probes: `probe_` and the first word of the file's name.
pub(crate) fn group_of(file_name: &str) -> String {
    let word = file_name.split(|it| !is_word(it)).next().unwrap_or_default();
    format!("probe_{word}").chars().take(MAX_NAME).collect()
}

/// Gives the events of one probe names that are not `taken`, and takes those. Each event is a list of definitions.
/// A name that was taken before is refused unless `may_rename`.
pub fn make_unique(events: &mut [Vec<Definition>], taken: &mut HashSet<String>, may_rename: bool) -> Result<(), Error> {
    let mut wanted = events.iter().flatten().map(|definition| &definition.name);
    if let Some(name) = wanted.find(|name| !may_rename && taken.contains(&name.to_string())) {
        let fix =
            format!("remove it with -d {name}, name the new one as in NAME=FUNCTION, or add -f to have it numbered");
        return Err(Error::refused(format!("event \"{}\" already exists", name.name), fix));
    }
    for event in events {
        let Some(Tracepoint { system, name }) = event.first().map(|first| first.name.clone()) else { continue };
        let name = numbered(&name, MAX_NAME, |name| !taken.contains(&format!("{system}:{name}")));
        taken.insert(format!("{system}:{name}"));
        event.iter_mut().for_each(|definition| definition.name.name.clone_from(&name));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_an_identifier() {
        assert_eq!(identifier("<a::B as C>::f", "__return", MAX_NAME), "a_B_as_C_f__return");
        assert_eq!(identifier("0", "", MAX_NAME), "_0");
        assert_eq!(identifier("é\n", "", MAX_NAME), "_");
        assert_eq!(identifier("long_scope::name", "_1", 10), "_pe_name_1");
    }
}
