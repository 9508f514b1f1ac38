//! From text to words.

use super::SyntaxError;

/// What `?` in a name stands for. It numbers the chips of a POWER machine; perf gives every other machine just this one.
const FIRST_CHIP: char = '0';

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Number(f64),
    /// An event, a metric or a keyword, with its escapes undone.
    Name(String),
    /// A fact about the machine, in lower case and with its `#`.
    Literal(String),
    Sign(char),
    End,
}

/// The tokens of `text`, each with its offset in bytes. The last is [`Token::End`].
pub(super) fn read(text: &str) -> Result<Vec<(usize, Token)>, SyntaxError> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let offset = text.len() - rest.len();
        let error = |problem: &str| SyntaxError::new(text, offset, problem);
        let (number, (name_length, name)) = (number_length(rest), name(rest));
        let (length, token) = match first {
            '#' => {
                let length = 1 + span(&rest[1..], |c| c.is_ascii_alphanumeric() || c == '_');
                if length == 1 {
                    return Err(error("# needs a name, as in #smt_on"));
                }
                (length, Token::Literal(rest[..length].to_ascii_lowercase()))
            }
            '|' | '^' | '&' | '<' | '>' | '-' | '+' | '*' | '/' | '%' | '(' | ')' | ',' => (1, Token::Sign(first)),
            // The longer reading wins, so 4K_ALIAS is a name and 1e-3 a number.
            _ if number > 0 && number >= name_length => {
                let value = rest[..number].parse().ok().filter(|value: &f64| value.is_finite());
                (number, Token::Number(value.ok_or_else(|| error("this number is too large"))?))
            }
            _ if name_length > 0 => (name_length, Token::Name(name)),
            '\\' => return Err(error("a backslash escapes only a hyphen, a comma or =")),
            '=' => return Err(error("= is no operator; compare with < or >, and write \\= in an event")),
            _ => return Err(error(&format!("{first:?} has no meaning here"))),
        };
        tokens.push((offset, token));
        rest = rest[length..].trim_start();
    }
    tokens.push((text.len(), Token::End));
    Ok(tokens)
}

fn span(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.len() - text.trim_start_matches(belongs).len()
}

/// The length of the decimal number that `text` starts with, or 0.
pub(crate) fn number_length(text: &str) -> usize {
    let digits = |from: usize| span(&text[from..], |c| c.is_ascii_digit());
    let whole = digits(0);
    let fraction = text[whole..].starts_with('.').then(|| digits(whole + 1));
    if whole + fraction.unwrap_or(0) == 0 {
        return 0;
    }
    let end = whole + fraction.map_or(0, |digits| digits + 1);
    let Some(exponent) = text[end..].strip_prefix(['e', 'E']) else { return end };
    let start = end + 1 + usize::from(exponent.starts_with(['-', '+']));
    if digits(start) == 0 { end } else { start + digits(start) }
}

/// The length and meaning of the name that `text` starts with.
fn name(text: &str) -> (usize, String) {
    let (mut name, mut rest) = (String::new(), text);
    loop {
        // Some tables escape twice.
        let unescaped = rest.trim_start_matches('\\');
        let is_escaped = unescaped.len() < rest.len();
        match unescaped.chars().next() {
            Some(c @ ('-' | ',' | '=')) if is_escaped => name.push(c),
            Some('?') if !is_escaped => name.push(FIRST_CHIP),
            Some(c) if !is_escaped && (c.is_ascii_alphanumeric() || "_.:@".contains(c)) => name.push(c),
            _ => return (text.len() - rest.len(), name),
        }
        rest = &unescaped[1..];
    }
}
