//! Globs, and filters that join them with `!`, `&`, `|` and brackets.

use std::iter::Peekable;
use std::str::Chars;

use crate::Error;

const MAX_NESTING: usize = 64;

/// A pattern with `*`, `?`, `[a-z]` and `[!a-z]`. A backslash takes away a character's meaning.
#[derive(Clone, Debug)]
pub(crate) struct Glob(glob::Pattern);

impl Glob {
    /// `None` if a class is not closed.
    pub fn new(text: &str) -> Option<Self> {
        let (mut pattern, mut characters) = (String::new(), text.chars());
        while let Some(character) = characters.next() {
            match character {
                '\\' => pattern += &glob::Pattern::escape(&characters.next().unwrap_or('\\').to_string()),
                '*' if pattern.ends_with('*') => {}
                '^' if pattern.ends_with('[') => pattern.push('!'),
                _ => pattern.push(character),
            }
        }
        glob::Pattern::new(&pattern).ok().map(Self)
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.matches(text)
    }
}

/// A rule about names, such as `get_* & !(*_old | *_v1)`.
#[derive(Clone, Debug)]
pub struct Filter(Rule);

#[derive(Clone, Debug)]
enum Rule {
    Glob(Glob),
    Not(Box<Rule>),
    All(Vec<Rule>),
    Any(Vec<Rule>),
}

type Input<'a> = Peekable<Chars<'a>>;

impl Filter {
    /// Accepts what any of the rules accepts.
    pub fn any_of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<Self, Error> {
        let parse = |text| {
            let mut input = str::chars(text).peekable();
            let rule = any(&mut input, 0).and_then(|rule| match input.next() {
                None => Ok(rule),
                Some(')') => Err("a bracket closes nothing"),
                Some(_) => Err("patterns are joined by & or |"),
            });
            rule.map_err(|problem| Error::syntax(text, problem))
        };
        Ok(Self(Rule::Any(texts.into_iter().map(parse).collect::<Result<_, _>>()?)))
    }

    /// Whether it accepts a thing that goes by any of these names.
    pub fn accepts(&self, names: &[&str]) -> bool {
        self.0.accepts(names)
    }
}

impl Rule {
    fn accepts(&self, names: &[&str]) -> bool {
        match self {
            Self::Glob(glob) => names.iter().any(|name| glob.matches(name)),
            Self::Not(rule) => !rule.accepts(names),
            Self::All(rules) => rules.iter().all(|rule| rule.accepts(names)),
            Self::Any(rules) => rules.iter().any(|rule| rule.accepts(names)),
        }
    }
}

fn eat(input: &mut Input<'_>, mark: char) -> bool {
    while input.next_if(|character| character.is_whitespace()).is_some() {}
    input.next_if_eq(&mark).is_some()
}

fn any(input: &mut Input<'_>, depth: usize) -> Result<Rule, &'static str> {
    let mut choices = Vec::new();
    loop {
        let mut all = vec![one(input, depth)?];
        while eat(input, '&') {
            all.push(one(input, depth)?);
        }
        choices.push(Rule::All(all));
        if !eat(input, '|') {
            return Ok(Rule::Any(choices));
        }
    }
}

fn one(input: &mut Input<'_>, depth: usize) -> Result<Rule, &'static str> {
    if depth > MAX_NESTING {
        return Err("it nests more than 64 deep");
    } else if eat(input, '!') {
        return Ok(Rule::Not(one(input, depth + 1)?.into()));
    } else if eat(input, '(') {
        let rule = any(input, depth + 1)?;
        return if eat(input, ')') { Ok(rule) } else { Err("a bracket is not closed") };
    }
    let mut text = String::new();
    while let Some(character) = input.next_if(|next| !next.is_whitespace() && !"&|()".contains(*next)) {
        text.push(character);
        text.extend(input.next_if(|_| character == '\\'));
    }
    if text.is_empty() {
        return Err("a pattern is missing");
    }
    Glob::new(&text).map(Rule::Glob).ok_or("a class such as [a-z] is not closed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn and_binds_tighter_than_or() {
        let filter = Filter::any_of(["a* & !*z | (b[!0-9] | c\\*)", "d**"]).unwrap();
        let accepted = ["ab", "az", "bx", "b1", "c*", "cx", "dog"].map(|name| filter.accepts(&[name]));
        assert_eq!(accepted, [true, false, true, false, true, false, true]);
    }

    #[test]
    fn malformed_rules_are_refused() {
        for text in ["", "a &", "(a", "a)", "a b", "[a", &"!".repeat(100_000), &"(".repeat(100_000)] {
            assert!(Filter::any_of([text]).is_err());
        }
    }
}
