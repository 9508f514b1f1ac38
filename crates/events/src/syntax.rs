//! The grammar of event lists. It knows the shapes of events, and none of their names.

use crate::{Error, Modifiers, PROBE_KINDS, probes};

/// A stretch of the text, which knows where it stands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Word<'a> {
    pub text: &'a str,
    pub source: &'a str,
    pub start: usize,
}

impl Word<'_> {
    pub fn is(&self, name: &str) -> bool {
        self.text.eq_ignore_ascii_case(name)
    }

    /// What follows its first `bytes`.
    pub fn skip(self, bytes: usize) -> Self {
        Self { text: &self.text[bytes..], start: self.start + bytes, ..self }
    }

    /// From its start to the end of a later word.
    pub fn through(self, last: Word<'_>) -> Self {
        Self { text: &self.source[self.start..last.start + last.text.len()], ..self }
    }

    pub fn number(&self) -> Result<u64, Error> {
        let problem = || format!("{:?} is not a decimal or 0x number of at most 64 bits", self.text);
        number(self.text).ok_or_else(|| self.error(problem()))
    }

    pub fn glob(&self) -> Result<glob::Pattern, Error> {
        glob::Pattern::new(self.text)
            .map_err(|_| self.error("a glob takes single stars, ? and closed classes such as [a-c]"))
    }
}

/// A decimal or `0x` number.
pub(crate) fn number(text: &str) -> Option<u64> {
    let (digits, radix) = text.strip_prefix("0x").or(text.strip_prefix("0X")).map_or((text, 10), |digits| (digits, 16));
    u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
}

/// One item of a list: a lone event, or a group in braces.
pub(crate) enum Item<'a> {
    Lone(Member<'a>),
    Group { name: &'a str, members: Vec<Member<'a>>, letters: Word<'a> },
}

/// One event as it was written.
pub(crate) struct Member<'a> {
    /// All of it but the modifiers.
    pub whole: Word<'a>,
    pub head: Head<'a>,
    /// What is between its slashes, if it has any.
    pub terms: Option<Vec<Term<'a>>>,
    pub letters: Word<'a>,
}

/// What comes before the terms.
#[derive(Clone, Copy)]
pub(crate) enum Head<'a> {
    /// An event, a raw code or a PMU.
    Name(Word<'a>),
    /// A tracepoint, or `type:config`.
    Pair(Word<'a>, Word<'a>),
    /// All of `uprobe:FILE:FUNCTION` and the like.
    Probe(Word<'a>),
    Watchpoint {
        address: Word<'a>,
        length: Option<Word<'a>>,
        access: Option<Word<'a>>,
    },
}

/// `name` or `name=value`.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    pub name: Word<'a>,
    pub value: Option<Word<'a>>,
}

pub(crate) fn parse(text: &str) -> Result<Vec<Item<'_>>, Error> {
    let mut parser = Parser { source: text, at: 0 };
    let items = parser.list(Parser::item)?;
    match parser.peek() {
        None => Ok(items),
        Some('}') => Err(parser.error("this brace closes no group")),
        Some(_) => Err(parser.unexpected("a comma")),
    }
}

/// The events of a list, in groups or not. A malformed list has none.
pub(crate) fn members(text: &str) -> impl Iterator<Item = Member<'_>> {
    parse(text).unwrap_or_default().into_iter().flat_map(|item| match item {
        Item::Lone(member) => vec![member],
        Item::Group { members, .. } => members,
    })
}

/// The terms that define an alias, as sysfs writes them.
pub(crate) fn parse_terms(text: &str) -> Result<Vec<Term<'_>>, Error> {
    let mut parser = Parser { source: text, at: 0 };
    let terms = parser.list(Parser::term)?;
    if parser.peek().is_some() { Err(parser.unexpected("a comma")) } else { Ok(terms) }
}

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "_-.*?[]!".contains(character)
}

struct Parser<'a> {
    source: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    fn list<T>(&mut self, one: fn(&mut Self) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        let mut all = vec![one(self)?];
        while self.eat(',') {
            all.push(one(self)?);
        }
        Ok(all)
    }

    fn item(&mut self) -> Result<Item<'a>, Error> {
        let start = self.at;
        let name = self.take(is_name_character).text;
        if !self.eat('{') {
            self.at = start;
            return self.member().map(Item::Lone);
        }
        let members = self.list(Self::member)?;
        match self.peek() {
            Some('}') => self.at += 1,
            Some('{') => return Err(self.error("groups cannot nest")),
            None => return Err(self.error("the group has no closing brace")),
            Some(_) => return Err(self.unexpected("a comma or a closing brace")),
        }
        Ok(Item::Group { name, members, letters: self.letters(false) })
    }

    fn member(&mut self) -> Result<Member<'a>, Error> {
        if self.peek() == Some('{') {
            return Err(self.error("groups cannot nest"));
        }
        let start = self.here();
        let head = self.head()?;
        let mut whole = start.through(self.here());
        let terms = self.terms()?;
        if terms.is_some() {
            whole = start.through(self.here());
        }
        let letters = self.letters(terms.is_some());
        if self.peek() == Some('/') && terms.is_none() {
            return Err(letters.error("modifiers come after the terms, as in cycles/period=1000/u"));
        }
        whole.text = whole.text.trim_end();
        Ok(Member { whole, head, terms, letters })
    }

    fn head(&mut self) -> Result<Head<'a>, Error> {
        let name = self.word(is_name_character, "an event's name")?;
        let end = self.at;
        if self.eat(':') {
            if name.is("mem") {
                return self.watchpoint();
            }
            if PROBE_KINDS.contains(&name.text) {
                self.at += probes::length(name.text, &self.source[self.at..]);
                return Ok(Head::Probe(Word { text: self.source[name.start..self.at].trim_end(), ..name }));
            }
            let second = self.take(is_name_character);
            if !Modifiers::could_be(second.text) {
                return Ok(Head::Pair(name, second));
            }
        }
        self.at = end;
        Ok(Head::Name(name))
    }

    fn watchpoint(&mut self) -> Result<Head<'a>, Error> {
        let address = self.word(char::is_alphanumeric, "an address")?;
        // Terms never start with a digit, and no modifier is an r, w or x.
        let length = self.after('/', |first| first.is_ascii_digit());
        let access = self.after(':', |first| "rwx".contains(first));
        Ok(Head::Watchpoint { address, length, access })
    }

    fn after(&mut self, mark: char, starts: fn(char) -> bool) -> Option<Word<'a>> {
        self.source[self.at..].strip_prefix(mark).filter(|rest| rest.starts_with(starts))?;
        self.at += 1;
        Some(self.take(char::is_alphanumeric))
    }

    fn terms(&mut self) -> Result<Option<Vec<Term<'a>>>, Error> {
        if !self.eat('/') {
            return Ok(None);
        }
        let terms = if self.peek() == Some('/') { Vec::new() } else { self.list(Self::term)? };
        if self.eat('/') { Ok(Some(terms)) } else { Err(self.unexpected("a comma or the closing slash")) }
    }

    fn term(&mut self) -> Result<Term<'a>, Error> {
        if self.peek() == Some('@') {
            return Err(self.error("@ terms configure hardware tracers, which tachy does not drive"));
        }
        let name = self.word(is_name_character, "a term")?;
        let in_value = |character| is_name_character(character) || character == ':';
        let value = if self.eat('=') { Some(self.word(in_value, "a value")?) } else { None };
        Ok(Term { name, value })
    }

    fn letters(&mut self, follows_slash: bool) -> Word<'a> {
        if self.eat(':') || follows_slash { self.take(char::is_alphanumeric) } else { self.here() }
    }

    /// A run of allowed characters, or anything in single quotes.
    fn word(&mut self, allowed: fn(char) -> bool, what: &str) -> Result<Word<'a>, Error> {
        let word = if self.eat('\'') {
            let length = self.source[self.at..].find('\'').ok_or_else(|| self.error("the quote is not closed"))?;
            let quoted = Word { text: &self.source[self.at..][..length], ..self.here() };
            self.at += length + 1;
            quoted
        } else {
            self.take(allowed)
        };
        if word.text.is_empty() { Err(self.unexpected(what)) } else { Ok(word) }
    }

    fn take(&mut self, allowed: fn(char) -> bool) -> Word<'a> {
        self.peek();
        let text = self.source[self.at..].split(|character| !allowed(character)).next().unwrap_or_default();
        let word = Word { text, ..self.here() };
        self.at += text.len();
        word
    }

    /// Skips blanks, and gives what follows them.
    fn peek(&mut self) -> Option<char> {
        let rest = self.source[self.at..].trim_start();
        self.at = self.source.len() - rest.len();
        rest.chars().next()
    }

    fn eat(&mut self, mark: char) -> bool {
        let is_next = self.peek() == Some(mark);
        self.at += usize::from(is_next);
        is_next
    }

    fn here(&self) -> Word<'a> {
        Word { text: "", source: self.source, start: self.at }
    }

    fn error(&self, problem: impl Into<String>) -> Error {
        self.here().error(problem)
    }

    fn unexpected(&mut self, wanted: &str) -> Error {
        match self.peek() {
            Some(found) => self.error(format!("expected {wanted}, not {found:?}")),
            None => self.error(format!("{wanted} is missing")),
        }
    }
}
