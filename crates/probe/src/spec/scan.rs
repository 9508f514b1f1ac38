//! Tells the syntax's own marks from the same characters in C++ and Rust names.

/// Longer ones first.
const OPERATORS: [&str; 41] = [
    " delete", " new", "<=>", "<<=", ">>=", "->*", "()", "[]", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=",
    "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!", "=",
    "<", ">", ",",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token {
    Text(String),
    /// One of `=@:+%`.
    Mark(char),
    /// What follows `;`, with its backslashes.
    Pattern(String),
}

/// The operator's symbol that `rest` starts with, if `before` ends in the word `operator`.
pub(crate) fn operator_at(before: &str, rest: &str) -> Option<&'static str> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    before.strip_suffix("operator").filter(|start| !start.ends_with(is_word))?;
    OPERATORS.into_iter().find(|symbol| rest.starts_with(symbol))
}

/// The tokens up to the first blank that is in no name, and what follows them.
pub(super) fn point(text: &str) -> Result<(Vec<Token>, &str), &'static str> {
    let (mut tokens, mut word, mut rest) = (Vec::new(), String::new(), text.trim_start());
    let (mut depth, mut quote) = (0usize, None);
    let finish = |word: &mut String| (!word.is_empty()).then(|| Token::Text(std::mem::take(word)));
    while let Some(character) = rest.chars().next() {
        let is_qualifier = word.ends_with(')') && rest.strip_prefix(" const").is_some_and(ends_name);
        let whole = operator_at(&word, rest).or(is_qualifier.then_some(" const"));
        if let Some(whole) = whole.or(["::", "->"].into_iter().find(|pair| rest.starts_with(pair))) {
            word += whole;
            rest = &rest[whole.len()..];
            continue;
        }
        if character.is_whitespace() && depth == 0 && quote.is_none() {
            break;
        }
        rest = &rest[character.len_utf8()..];
        match character {
            _ if quote == Some(character) => quote = None,
            _ if quote.is_some() => word.push(character),
            '"' | '\'' => quote = Some(character),
            '\\' => {
                let escaped = rest.chars().next().ok_or("it ends in a backslash")?;
                word.push(escaped);
                rest = &rest[escaped.len_utf8()..];
            }
            ';' if depth == 0 => {
                let (pattern, after) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
                tokens.extend(finish(&mut word).into_iter().chain([Token::Pattern(pattern.into())]));
                rest = after;
            }
            '=' | '@' | ':' | '+' | '%' if depth == 0 => {
                tokens.extend(finish(&mut word).into_iter().chain([Token::Mark(character)]));
            }
            _ => {
                depth =
                    (depth + usize::from("<([{".contains(character))).saturating_sub(">)]}".contains(character).into());
                word.push(character);
            }
        }
    }
    match (quote, depth) {
        (Some(_), _) => Err("a quote is not closed"),
        (_, 1..) => Err("a bracket is not closed"),
        _ => Ok((tokens.into_iter().chain(finish(&mut word)).collect(), rest)),
    }
}

fn ends_name(rest: &str) -> bool {
    !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_')
}
