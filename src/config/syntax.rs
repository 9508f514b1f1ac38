//! The text of a config file, which is git's syntax.

use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::ops::Range;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Text that is pasted from a web page is often indented with these.
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();

/// `section.name` or `section.subsection.name`. Only a subsection keeps its case, and `_` and `-` are alike.
#[derive(Clone, Debug, Eq)]
pub(crate) struct Key(String);

impl Key {
    pub fn new(text: &str) -> Self {
        let (section, rest) = text.split_once('.').unwrap_or((text, ""));
        let (subsection, name) = rest.split_at(rest.rfind('.').map_or(0, |dot| dot + 1));
        Self(format!("{}.{subsection}{}", section.to_ascii_lowercase(), name.to_ascii_lowercase()))
    }

    /// A key that a user typed, if it could be written in a file.
    pub fn checked(text: &str) -> Option<Self> {
        let ((section, _), (_, name)) = (text.split_once('.')?, text.rsplit_once('.')?);
        let is_word = |word: &str| !word.is_empty() && word.bytes().all(is_in_name);
        let is_name = is_word(name) && name.starts_with(|first: char| first.is_ascii_alphabetic());
        (is_word(section) && is_name && !text.contains(char::is_control)).then(|| Self::new(text))
    }

    /// All before the last dot, and the name after it.
    pub fn parts(&self) -> (&str, &str) {
        self.0.rsplit_once('.').unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn folded(&self) -> impl Iterator<Item = u8> {
        self.0.bytes().map(|byte| if byte == b'_' { b'-' } else { byte })
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.folded().eq(other.folded())
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.folded().for_each(|byte| hasher.write_u8(byte));
    }
}

impl Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// A key that a file sets.
#[derive(Debug)]
pub(crate) struct Entry {
    pub key: Key,
    /// `None` for a name without `=`, which is a switch that is on.
    pub value: Option<String>,
    pub line: usize,
    /// The bytes of the value, without spaces or a comment. Without one, where it or its `=` would go.
    pub(super) span: Range<usize>,
}

/// A heading, and the lines under it.
pub(super) struct Section {
    pub name: String,
    /// The end of the line that has its last key, or else its heading.
    pub end: usize,
    /// The spaces before its last key.
    pub indent: Option<Range<usize>>,
}

/// A whole file.
#[derive(Default)]
pub(super) struct Document {
    pub entries: Vec<Entry>,
    pub sections: Vec<Section>,
}

/// The line of a mistake, and what it is.
#[derive(Debug)]
pub(super) struct Mistake(pub usize, pub String);

pub(super) fn parse(text: &[u8]) -> Result<Document, Mistake> {
    if text.contains(&0) {
        return Err(Mistake(1, "this is UTF-16, or not text at all; save it as UTF-8".into()));
    }
    let mut reader = Reader { text, at: 0, line: 1 };
    reader.eat(BYTE_ORDER_MARK);
    reader.document().map_err(|cause| Mistake(reader.line, cause))
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    line: usize,
}

impl<'a> Reader<'a> {
    fn document(&mut self) -> Result<Document, String> {
        let mut document = Document::default();
        while self.at < self.text.len() {
            let start = self.at;
            self.skip_spaces();
            let mut indent = Some(start..self.at);
            if self.eat(b"[") {
                document.sections.push(Section { name: self.heading()?, end: self.line_end(), indent: None });
                indent = None;
                self.skip_spaces();
            }
            if !self.is_at_end_or_comment() {
                document.entries.push(self.entry(document.sections.last())?);
                if let Some(section) = document.sections.last_mut() {
                    (section.end, section.indent) = (self.line_end(), indent);
                }
            }
            self.at = self.line_end();
            self.eat_line_break();
        }
        Ok(document)
    }

    fn heading(&mut self) -> Result<String, String> {
        self.skip_spaces();
        let mut name = self.word().to_ascii_lowercase();
        self.skip_spaces();
        if !name.is_empty() && self.eat(b"\"") {
            let mut subsection = Vec::new();
            while !self.eat(b"\"") {
                self.eat(b"\\");
                subsection.push(self.next().ok_or("the quotes in this heading are not closed")?);
            }
            name = format!("{name}.{}", String::from_utf8_lossy(&subsection));
            self.skip_spaces();
        }
        if name.is_empty() || !self.eat(b"]") {
            return Err(format!("{} in a heading; write one as [section] or [section \"name\"]", self.unexpected()));
        }
        Ok(name)
    }

    fn entry(&mut self, section: Option<&Section>) -> Result<Entry, String> {
        if !self.peek().is_some_and(|first| first.is_ascii_alphabetic()) {
            return Err(format!("{}; a line is `[section]`, `name = value` or a `#` comment", self.unexpected()));
        }
        let (line, name) = (self.line, self.word());
        let key = match (section, name.split_once('.')) {
            (Some(section), None) => Key::new(&format!("{}.{name}", section.name)),
            // As `config --list` prints it.
            (None, Some(_)) => Key::new(&name),
            (Some(_), Some((section, rest))) => return Err(format!("write `{name}` as `{rest}`, under [{section}]")),
            (None, None) => return Err(format!("`{name}` is in no section; put a heading such as [report] above it")),
        };
        let after_name = self.at;
        self.skip_spaces();
        if self.is_at_end_or_comment() {
            return Ok(Entry { key, value: None, line, span: after_name..after_name });
        }
        if !self.eat(b"=") {
            return Err(format!("{} after `{name}`; write `{name} = VALUE`", self.unexpected()));
        }
        self.skip_spaces();
        let (value, span) = self.value()?;
        Ok(Entry { key, value: Some(value), line, span })
    }

    /// Outside quotes, a run of spaces is one space, and none at either end.
    fn value(&mut self) -> Result<(String, Range<usize>), String> {
        let (mut value, mut span) = (Vec::new(), self.at..self.at);
        let (mut is_quoted, mut is_spaced) = (false, false);
        loop {
            is_spaced |= !is_quoted && self.skip_spaces();
            if !is_quoted && self.is_at_end_or_comment() {
                return Ok((
                    String::from_utf8(value).map_err(|_| "this value is not UTF-8; save the file as UTF-8")?,
                    span,
                ));
            }
            let byte = self.next().ok_or("the quotes on this line are not closed")?;
            if byte == b'\\' && (self.eat_line_break() || self.peek().is_none()) {
                span.end = self.at;
                continue;
            }
            value.extend((std::mem::take(&mut is_spaced) && !value.is_empty()).then_some(b' '));
            match byte {
                b'"' => is_quoted = !is_quoted,
                b'\\' => value.push(self.escaped()?),
                _ => value.push(byte),
            }
            span.end = self.at;
        }
    }

    fn escaped(&mut self) -> Result<u8, String> {
        match self.next() {
            Some(b'n') => Ok(b'\n'),
            Some(b't') => Ok(b'\t'),
            Some(b'b') => Ok(8),
            Some(itself @ (b'\\' | b'"')) => Ok(itself),
            _ => {
                Err(r#"only n, t, b, " or the end of the line may follow a backslash; write \\ for a backslash"#.into())
            }
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// The next byte of this line.
    fn peek(&self) -> Option<u8> {
        self.rest().first().copied().filter(|byte| !b"\r\n".contains(byte))
    }

    fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn eat(&mut self, bytes: &[u8]) -> bool {
        let is_there = self.rest().starts_with(bytes);
        self.at += if is_there { bytes.len() } else { 0 };
        is_there
    }

    fn eat_line_break(&mut self) -> bool {
        let is_there = self.eat(b"\r\n") || self.eat(b"\n") || self.eat(b"\r");
        self.line += usize::from(is_there);
        is_there
    }

    /// Whether there were any.
    fn skip_spaces(&mut self) -> bool {
        let start = self.at;
        while self.eat(b" ") || self.eat(b"\t") || self.eat(b"\x0c") || self.eat(NO_BREAK_SPACE) {}
        self.at > start
    }

    fn word(&mut self) -> String {
        let word: String = self
            .rest()
            .iter()
            .take_while(|byte| is_in_name(**byte) || **byte == b'.')
            .map(|&byte| byte as char)
            .collect();
        self.at += word.len();
        word
    }

    fn is_at_end_or_comment(&self) -> bool {
        matches!(self.peek(), None | Some(b'#' | b';'))
    }

    fn line_end(&self) -> usize {
        self.at + self.rest().iter().take_while(|byte| !b"\r\n".contains(byte)).count()
    }

    fn unexpected(&self) -> String {
        match String::from_utf8_lossy(&self.text[self.at..self.line_end()]).chars().next() {
            None => "the line ends".into(),
            Some(next) if next.is_ascii_graphic() => format!("unexpected `{next}`"),
            Some(next) => format!("unexpected `{next}` (U+{:04X})", u32::from(next)),
        }
    }
}
