//! What a probe is to fetch: `[NAME=]VALUE[:TYPE][@user]`.

use super::number;
use crate::naming::{MAX_ARGUMENT_NAME, is_identifier};

const PLAIN_TYPES: [&str; 22] = [
    "u", "s", "x", "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64", "x8", "x16", "x32", "x64", "char", "string",
    "ustring", "symbol", "symstr", "%pd", "%pD",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Argument {
    pub name: Option<String>,
    /// The value as it was written.
    pub text: String,
    pub source: Source,
    pub cast: Option<String>,
    /// A kprobe reads it from a program's memory.
    pub is_user: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// The kernel's own notation, such as `%di`, `+8(%sp)` or `$retval`.
    Raw,
    /// `$vars` or `$params`.
    All {
        only_parameters: bool,
    },
    Variable {
        name: String,
        steps: Vec<Step>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// `.name` or `->name`.
    Member(String),
    Index(i64),
}

impl Argument {
    pub fn parse(word: &str) -> Result<Self, String> {
        let (name, rest) = word.split_once('=').map_or((None, word), |(name, rest)| (Some(name), rest));
        if let Some(name) = name.filter(|name| !is_identifier(name) || name.len() > MAX_ARGUMENT_NAME) {
            return Err(format!(
                "`{name}` cannot name an argument, which takes up to 32 letters, digits and underscores"
            ));
        }
        let without_user = rest.strip_suffix("@user").filter(|value| !value.is_empty());
        let (rest, is_user) = (without_user.unwrap_or(rest), without_user.is_some());
        let typed = rest.rsplit_once(':').filter(|(value, _)| !value.ends_with(':'));
        let (text, cast) = typed.map_or((rest, None), |(value, cast)| (value, Some(cast)));
        if let Some(cast) = cast.filter(|cast| !is_type(cast)) {
            return Err(format!(
                "`{cast}` is not a type; use u8 to u64, s8 to s64, x8 to x64, u, s, x, char or string"
            ));
        }
        let source = match text {
            "$vars" | "$params" if name.or(cast).is_some() => return Err(format!("{text} takes no name or type")),
            "$vars" | "$params" => Source::All { only_parameters: text == "$params" },
            _ if text.starts_with(['$', '%', '@', '+', '-', '\\']) => Source::Raw,
            _ => {
                variable(text).ok_or_else(|| format!("`{text}` is not a variable such as a->b.c[2], or a register"))?
            }
        };
        if source == Source::Raw && cast.is_some_and(|cast| cast.len() == 1) {
            return Err(format!("the size of {text} is not known, so give a type such as s32"));
        }
        Ok(Self { name: name.map(Into::into), text: text.into(), source, cast: cast.map(Into::into), is_user })
    }

    /// The name of the last member that it reaches.
    pub fn last_member(&self) -> Option<&str> {
        let Source::Variable { steps, .. } = &self.source else { return None };
        steps.iter().rev().find_map(|step| if let Step::Member(name) = step { Some(name.as_str()) } else { None })
    }
}

impl std::fmt::Display for Argument {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.name.as_deref().or(self.last_member()).into_iter().try_for_each(|name| write!(out, "{name}="))?;
        out.write_str(&self.text)?;
        self.cast.iter().try_for_each(|cast| write!(out, ":{cast}"))
    }
}

fn is_type(cast: &str) -> bool {
    let array = cast.strip_suffix(']').and_then(|rest| rest.split_once('['));
    let element =
        array.filter(|(element, length)| element.len() > 1 && number(length).is_some()).map_or(cast, |it| it.0);
    let bits = element.strip_prefix('b').map(|bits| Vec::from_iter(bits.split(['@', '/']).map(number)));
    PLAIN_TYPES.contains(&element) || matches!(bits.as_deref(), Some([Some(_), Some(_), Some(_)]))
}

fn variable(text: &str) -> Option<Source> {
    let word = |text: &str| {
        let end = text.find(|it: char| !it.is_alphanumeric() && !"_:".contains(it)).unwrap_or(text.len());
        (end > 0).then(|| (text[..end].to_owned(), end))
    };
    let (name, end) = word(text).filter(|_| !text.starts_with(|first: char| first.is_ascii_digit()))?;
    let (mut rest, mut steps) = (&text[end..], Vec::new());
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix("->").or(rest.strip_prefix('.')) {
            let (member, end) = word(after)?;
            steps.push(Step::Member(member));
            rest = &after[end..];
        } else {
            let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
            steps.push(Step::Index(index.parse().ok().or_else(|| number(index)?.try_into().ok())?));
            rest = after;
        }
    }
    Some(Source::Variable { name, steps })
}
