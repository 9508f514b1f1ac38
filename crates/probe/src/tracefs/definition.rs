//! One line of `uprobe_events` or `kprobe_events`. Every command is made here, so that nothing can add to one.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tachy_events::Tracepoint;

use crate::Error;
use crate::naming::{MAX_NAME, is_identifier};
use crate::spec::number;

/// The kernel's limits.
const MAX_LINE: usize = 4093;
const MAX_ARGUMENTS: usize = 128;
/// This leaves a line room for arguments.
const MAX_PATH: usize = 1024;

/// One probe. Several with the same name and the same names and types of arguments make one event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    /// Its event.
    pub name: Tracepoint,
    /// It fires when the function that starts at its place returns.
    pub is_return: bool,
    /// Where it is.
    pub place: Place,
    /// In the kernel's notation, such as `count=+8(%di):s32`.
    pub arguments: Vec<String>,
}

/// Where a probe is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// In a program or library.
    File {
        /// The file.
        path: PathBuf,
        /// Of the instruction, within the file.
        offset: u64,
        /// The offset of a marker's count of users.
        semaphore: Option<u64>,
    },
    /// `[MODULE:]SYMBOL+OFFSET`, or an address.
    Kernel(String),
}

/// The kernel splits a command at blanks, which for it include the byte 0xa0, and ends it at `#`.
fn is_one_word(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte != b'#' && byte != 0xa0)
        && !text.contains(|it: char| it.is_control() || it == ' ')
}

/// The path as text, if a command can hold it.
pub(super) fn plain_path(path: &Path) -> Option<&str> {
    path.to_str().filter(|text| is_one_word(text) && text.len() <= MAX_PATH)
}

impl Definition {
    /// Reads a line as the kernel lists it.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let mut words = line.trim_ascii().split(|byte| *byte == b' ');
        let (kind, name) = str::from_utf8(words.next()?).ok()?.split_once(':')?;
        let ((system, name), place) = (name.split_once('/')?, words.next()?);
        let place = match place.iter().rposition(|byte| *byte == b':').filter(|_| place.contains(&b'/')) {
            Some(at) => {
                let mut numbers = str::from_utf8(&place[at + 1..]).ok()?.split(['(', ')']).map(number);
                let path = OsStr::from_bytes(&place[..at]).into();
                Place::File { path, offset: numbers.next()??, semaphore: numbers.next().flatten() }
            }
            None => Place::Kernel(String::from_utf8_lossy(place).into()),
        };
        let arguments = words.map(|word| String::from_utf8_lossy(word).into()).collect();
        let name = Tracepoint { system: system.into(), name: name.into() };
        kind.starts_with(['p', 'r']).then_some(Self { name, is_return: kind.starts_with('r'), place, arguments })
    }

    /// The command that adds it.
    pub fn line(&self) -> Result<String, Error> {
        let Tracepoint { system, name } = &self.name;
        if let Some(bad) = [system, name].into_iter().find(|it| !is_identifier(it) || it.len() > MAX_NAME) {
            return Err(Error::refused(
                format!("`{bad}` cannot name an event"),
                "give a name, as in GROUP:EVENT=FUNCTION",
            ));
        }
        let line = format!("{}:{system}/{name} {}", if self.is_return { 'r' } else { 'p' }, self.body()?);
        if line.len() > MAX_LINE || self.arguments.len() > MAX_ARGUMENTS {
            let cause = format!("{} is over the kernel's limits of 128 arguments and 4093 bytes", self.name);
            return Err(Error::refused(cause, "name fewer variables"));
        }
        Ok(line)
    }

    /// Its place and its arguments.
    pub fn body(&self) -> Result<String, Error> {
        let place = match &self.place {
            Place::Kernel(place) => place.clone(),
            Place::File { path, offset, semaphore } => {
                let cause = || format!("a definition cannot hold the path `{}`", path.display());
                let fix = "add the probe with -a, or move the file to a path without blanks or #";
                let path = plain_path(path).ok_or_else(|| Error::refused(cause(), fix))?;
                format!("{path}:{offset:#x}{}", semaphore.map(|offset| format!("({offset:#x})")).unwrap_or_default())
            }
        };
        let words = [&[place], &self.arguments[..]].concat();
        match words.iter().find(|word| !is_one_word(word)) {
            Some(word) => Err(Error::refused(format!("a definition cannot hold `{word}`"), "leave out blanks and #")),
            None => Ok(words.join(" ")),
        }
    }

    /// The command that removes its event. Other tools' names may be any that the kernel took.
    pub(super) fn removal(&self) -> Result<String, Error> {
        let Tracepoint { system, name } = &self.name;
        match [system, name].into_iter().all(|part| is_one_word(part) && !part.contains('/')) {
            true => Ok(format!("-:{system}/{name}\n")),
            false => Err(Error::refused(format!("`{}` cannot name an event", self.name), "name another")),
        }
    }

    /// The names of its arguments.
    pub fn argument_names(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(|argument| argument.split('=').next().unwrap_or_default())
    }

    /// Whether the kernel lets both be in one event.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let field = |argument: &'_ String| {
            let (name, ty) = (argument.split_once('=').map(|it| it.0), argument.rsplit_once(':').map(|it| it.1));
            (name.map(String::from), ty.map(String::from))
        };
        self.is_return == other.is_return && self.arguments.iter().map(field).eq(other.arguments.iter().map(field))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_read_back() {
        for line in ["p:a/b /x:y/z:0x10(0x20) n=%di:s32", "r:a/b ext4:f+0 $retval", "p:a/b _text+12"] {
            assert_eq!(Definition::parse(line.as_bytes()).unwrap().line().unwrap(), line);
        }
    }

    #[test]
    fn nothing_adds_a_word_or_a_command() {
        let good = Definition::parse(b"p:a/b /x:0x10").unwrap();
        for text in ["/a b", "/a\n-:x/y", "/a\tb", "/a#b", "/\u{e0}", "/a\rb", "/a\0", ""] {
            let (mut named, place) = (good.clone(), Place::File { path: text.into(), offset: 0, semaphore: None });
            named.name.name = text.into();
            assert!(named.line().is_err() && named.removal().is_err(), "{text:?}");
            assert!(Definition { place, ..good.clone() }.line().is_err(), "{text:?}");
            assert!(Definition { place: Place::Kernel(text.into()), ..good.clone() }.line().is_err(), "{text:?}");
            assert!(Definition { arguments: vec![text.into()], ..good.clone() }.line().is_err(), "{text:?}");
        }
    }
}
