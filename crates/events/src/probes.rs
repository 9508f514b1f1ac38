//! Events that name a function or a marker, such as `uprobe:./app:parse`. Another crate places them.

use tachy_format::Attr;

use crate::syntax::{self, Head, Word};
use crate::{Catalogue, Error, Event, Modifiers, Origin, Tracepoint};

/// What such an event starts with. The kernel's own groups for probes are `uprobes` and `kprobes`.
pub const PROBE_KINDS: [&str; 5] = ["uprobe", "uretprobe", "usdt", "kprobe", "kretprobe"];

/// How many bytes of what follows a kind's colon are the file and the function, rather than terms or modifiers.
pub(crate) fn length(kind: &str, text: &str) -> usize {
    let mut is_in_path = kind.starts_with('u');
    let (mut depth, mut is_quoted) = (0usize, false);
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let is_operator = before.trim_end_matches(['<', '=']).ends_with("operator");
        match character {
            '\'' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            ':' if is_in_path => is_in_path = false,
            _ if is_in_path => {}
            '<' | '(' | '{' if !is_operator || character == '(' => depth += 1,
            '>' | ')' | '}' if depth > 0 && !before.ends_with('-') => depth -= 1,
            _ if depth > 0 => {}
            ',' | '}' | '/' => return at,
            ':' if !before.ends_with(':') => {
                let letters = after.split([',', '}', '/']).next().unwrap_or_default().trim();
                if Modifiers::could_be(letters) {
                    return at;
                }
            }
            _ => {}
        }
    }
    text.len()
}

/// The probes in a list, and the tracepoints that may be markers. A malformed list has none.
pub(crate) fn named_in(text: &str) -> Vec<&str> {
    let probes = syntax::members(text).filter_map(|member| match member.head {
        Head::Probe(probe) => Some(probe.text),
        Head::Pair(system, name) if system.text.starts_with("sdt_") => Some(system.through(name).text),
        _ => None,
    });
    probes.collect()
}

impl Catalogue {
    pub(crate) fn is_placed(&self, probe: Word<'_>) -> bool {
        self.placed.iter().any(|(text, _)| text == probe.text)
    }

    pub(crate) fn probe(&self, probe: Word<'_>) -> Result<Vec<Event>, Error> {
        if !self.is_placed(probe) {
            return Err(probe.error("a probe is placed only for -e of stat and record; add it with `tachy probe`"));
        }
        let tracefs = self.tracefs.as_ref().ok_or_else(|| Error::NoTracefs(probe.text.into()))?;
        let event = |(_, tracepoint): &(String, Tracepoint)| {
            let event = Event::new(Attr::TRACEPOINT, tracefs.id(tracepoint)?, Origin::Tracefs);
            Ok(Event { tracepoint: Some(tracepoint.clone()), base_name: probe.text.into(), ..event })
        };
        self.placed.iter().filter(|(text, _)| text == probe.text).map(event).collect()
    }
}
