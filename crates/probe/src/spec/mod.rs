//! perf's syntax for probes and for ranges of lines.

mod argument;
mod scan;

use std::fmt;

pub(crate) use self::argument::{Argument, Source, Step};
use self::scan::Token::{self, Mark, Pattern, Text};
pub(crate) use self::scan::operator_at;
use crate::Error;
use crate::naming::{MAX_NAME, is_identifier};

const FORMS: &str = "write FUNCTION[@FILE] with +OFFSET, :LINE, ;PATTERN or %return, or FILE:LINE, or %PROVIDER:MARKER";
/// perf shows this much of the end of a file's path.
const SHOWN_PATH: usize = 30;

/// A probe as the user wrote it: `[[GROUP:]EVENT=]POINT [ARGUMENT...]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    /// The first part of the event's name.
    pub group: Option<String>,
    /// The second part.
    pub event: Option<String>,
    /// Where it goes.
    pub point: Point,
    pub(crate) arguments: Vec<Argument>,
}

/// Where a probe goes. It has a function, a file or a marker.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Point {
    pub(crate) function: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) within: Within,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Within {
    #[default]
    Entry,
    Return,
    Offset(u64),
    /// Counted from the function's first line, if there is a function.
    Line(u32),
    Pattern(String),
    /// The file is then the program's, not a source file.
    Marker {
        group: Option<String>,
        name: String,
    },
}

/// Lines to show: `FUNCTION[@FILE]` or `FILE`, then perhaps `:FIRST` with `+COUNT` or `-LAST`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineRange {
    pub(crate) point: Point,
    pub(crate) first: u32,
    pub(crate) last: Option<u32>,
}

/// A decimal or `0x` number.
pub(crate) fn number(text: &str) -> Option<u64> {
    let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}

fn line(text: &str) -> Result<u32, String> {
    number(text).and_then(|line| line.try_into().ok()).ok_or_else(|| format!("`{text}` is not a line number"))
}

fn is_path(name: &str) -> bool {
    name.contains(['.', '/']) && !name.contains(['(', '<'])
}

impl Spec {
    /// Reads one.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::read(text).map_err(|problem| Error::syntax(text, problem))
    }

    fn read(text: &str) -> Result<Self, String> {
        let (tokens, rest) = scan::point(text)?;
        let is_group = |group: &str, next: &str| {
            is_identifier(group) && !group.starts_with("sdt_") && !next.starts_with(|it: char| it.is_ascii_digit())
        };
        let (group, event, tokens) = match &tokens[..] {
            [Text(group), Mark(':'), Text(event), Mark('='), rest @ ..] => (Some(group), Some(event), rest),
            [Text(group), Mark(':'), Mark('='), rest @ ..] => (Some(group), None, rest),
            [Text(event), Mark('='), rest @ ..] => (None, Some(event), rest),
            [Text(group), Mark(':'), Text(next), ..] if is_group(group, next) => (Some(group), None, &tokens[2..]),
            all => (None, None, all),
        };
        if let Some(name) = group.into_iter().chain(event).find(|name| !is_identifier(name) || name.len() > MAX_NAME) {
            return Err(format!("`{name}` cannot name an event, which takes up to 63 letters, digits and underscores"));
        } else if let Some(kind) = group.filter(|group| tachy_events::PROBE_KINDS.contains(&group.as_str())) {
            return Err(format!("-e would take `{kind}:` for a probe of its own, so choose another group"));
        }
        let arguments = rest.split_whitespace().map(Argument::parse).collect::<Result<_, _>>()?;
        Ok(Self { group: group.cloned(), event: event.cloned(), point: Point::read(tokens)?, arguments })
    }

    /// Its arguments, as perf shows them.
    pub fn arguments(&self) -> Vec<String> {
        self.arguments.iter().map(Argument::to_string).collect()
    }
}

impl Point {
    fn read(tokens: &[Token]) -> Result<Self, String> {
        if let Some(marker) = Self::read_marker(tokens) {
            return Ok(marker);
        }
        let (function, file, rest) = match tokens {
            [Text(function), Mark('@'), Text(file), rest @ ..] => (Some(function), Some(file), rest),
            // The file may also come last, as the list of probes has it.
            [Text(function), _, _, Mark('@'), Text(file)] => (Some(function), Some(file), &tokens[1..3]),
            [Mark('@'), Text(file), rest @ ..] => (None, Some(file), rest),
            [Text(file), Mark(':') | Pattern(_), ..] if is_path(file) => (None, Some(file), &tokens[1..]),
            [Text(function), rest @ ..] => (Some(function), None, rest),
            _ => return Err(FORMS.into()),
        };
        let within = match (rest, function) {
            ([Mark(':'), Text(text)], _) => Within::Line(line(text)?),
            ([Pattern(pattern)], _) if !pattern.is_empty() => Within::Pattern(pattern.clone()),
            ([], Some(_)) => Within::Entry,
            ([Mark('+'), Text(text)], Some(_)) => {
                Within::Offset(number(text).ok_or_else(|| format!("`{text}` is not a number of bytes"))?)
            }
            ([Mark('%'), Text(word)], Some(_)) if word == "return" => Within::Return,
            _ => return Err(FORMS.into()),
        };
        let is_entry = function.is_some() && matches!(within, Within::Line(0) | Within::Offset(0));
        Ok(Self {
            function: function.cloned(),
            file: file.cloned(),
            within: if is_entry { Within::Entry } else { within },
        })
    }

    fn read_marker(tokens: &[Token]) -> Option<Self> {
        let (tokens, file) = match tokens {
            [name @ .., Mark('@'), Text(file)] => (name, Some(file.clone())),
            _ => (tokens, None),
        };
        let (group, name) = match tokens {
            [Mark('%'), Text(group), Mark(':'), Text(name)] => (Some(group.clone()), name),
            [Mark('%'), Text(name)] => (None, name),
            [Text(group), Mark(':'), Text(name)]
                if group.starts_with("sdt_") && !is_path(group) && number(name).is_none() =>
            {
                (Some(group.clone()), name)
            }
            _ => return None,
        };
        Some(Self { function: None, file, within: Within::Marker { group, name: name.clone() } })
    }

    /// Whether it names a marker or a cached probe.
    pub fn is_marker(&self) -> bool {
        matches!(self.within, Within::Marker { .. })
    }

    /// The program or build id after a marker's `@`.
    pub fn marked_file(&self) -> Option<&str> {
        self.file.as_deref().filter(|_| self.is_marker())
    }

    /// The number, if the function is written as one.
    pub(crate) fn address(&self) -> Option<u64> {
        self.function.as_deref().filter(|function| function.starts_with("0x")).and_then(number)
    }
}

impl fmt::Display for Point {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let within = match &self.within {
            Within::Marker { name, .. } => return write!(out, "%{name}"),
            Within::Entry => String::new(),
            Within::Return => "%return".into(),
            Within::Offset(offset) => format!("+{offset}"),
            Within::Line(line) => format!(":{line}"),
            Within::Pattern(pattern) => format!(";{pattern}"),
        };
        let file = self.file.as_deref().map_or_else(String::new, |path| {
            let end = &path[path.ceil_char_boundary(path.len().saturating_sub(SHOWN_PATH))..];
            format!("@{}", end.split_once('/').filter(|_| end != path).map_or(end, |(_, whole)| whole))
        });
        match &self.function {
            Some(function) => write!(out, "{function}{within}{file}"),
            None => write!(out, "{file}{within}"),
        }
    }
}

impl LineRange {
    /// Reads one.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::read(text).map_err(|problem| Error::syntax(text, problem))
    }

    fn read(text: &str) -> Result<Self, String> {
        const FORM: &str = "write FUNCTION[@FILE] or FILE, then perhaps :FIRST with +COUNT or -LAST";
        let (tokens, rest) = scan::point(text)?;
        let (function, file, lines) = match &tokens[..] {
            _ if !rest.trim().is_empty() => return Err(FORM.into()),
            [Text(function), Mark('@'), Text(file), lines @ ..] => (Some(function), Some(file), lines),
            [Text(file), lines @ ..] if is_path(file) => (None, Some(file), lines),
            [Text(function), lines @ ..] => (Some(function), None, lines),
            _ => return Err(FORM.into()),
        };
        let (first, last) = match lines {
            [] => (0, None),
            [Mark(':'), Text(first), Mark('+'), Text(count)] => {
                let more = line(count)?.checked_sub(1).ok_or("the count of lines is 0")?;
                (line(first)?, Some(line(first)?.saturating_add(more)))
            }
            [Mark(':'), Text(lines)] => match lines.split_once('-') {
                Some((first, last)) => (line(first)?, Some(line(last)?)),
                None => (line(lines)?, None),
            },
            _ => return Err(FORM.into()),
        };
        if last.is_some_and(|last| last < first) {
            return Err("the last line comes before the first".into());
        }
        Ok(Self {
            point: Point { function: function.cloned(), file: file.cloned(), within: Within::Entry },
            first,
            last,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_within_names_are_not_syntax() {
        for name in [
            "a::B::add(char const*, int) const",
            "<a::B as c::D<u8, fn() -> u8>>::e",
            "a::operator+=",
            "B::operator<<(int)",
            "B::operator()",
            "operator new(unsigned long)",
            "f[abi:cxx11]",
            "a::{closure#0}",
        ] {
            let spec = Spec::parse(&format!("g:e={name}%return $retval")).unwrap();
            assert_eq!((spec.point.function.as_deref(), &spec.point.within), (Some(name), &Within::Return));
            assert_eq!(spec.arguments(), ["$retval"]);
        }
        assert_eq!(Spec::parse("f\\@V_1").unwrap().point.function.unwrap(), "f@V_1");
        assert_eq!(Spec::parse("\"c++/a b.h\":4").unwrap().point.file.unwrap(), "c++/a b.h");
    }

    #[test]
    fn points_are_shown_as_perf_shows_them() {
        for (text, shown) in [
            ("f@a.c:3", "f:3@a.c"),
            ("f:3@a.c", "f:3@a.c"),
            ("g:f+0x10", "f+16"),
            ("f:0", "f"),
            ("a.c;x=(*", "@a.c;x=(*"),
            ("sdt_p:m@/bin/x", "%m"),
            ("sdt_init:3", "sdt_init:3"),
            ("/a/very/long/path/that/goes/on/to/a.c:7", "@long/path/that/goes/on/to/a.c:7"),
        ] {
            assert_eq!(Spec::parse(text).unwrap().point.to_string(), shown);
        }
    }

    #[test]
    fn malformed_probes_are_refused() {
        for text in [
            "",
            "f+1:2",
            "f%ret",
            "f:2%return",
            "a.c:x",
            "f(int",
            "\"f",
            "f\\",
            "a-b=f",
            "uprobe:e=f",
            "f a-b",
            "f a[x]",
            "f a:u7",
            "f %di:s",
            "f 1x=a",
            "f n=$vars",
            "f a.",
            "@a.c",
        ] {
            assert!(Spec::parse(text).is_err(), "{text}");
        }
        assert!(["f:3-2", "f:1+0", "f x", "f:"].iter().all(|text| LineRange::parse(text).is_err()));
    }
}
