//! The parts of C++, Rust, Go and Java names.

use std::borrow::Cow;

/// What `operator` may be followed by that would otherwise count as a bracket. Longer spellings come first.
const OPERATORS: [&str; 12] = ["<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "<", ">"];

/// A name's characters with their positions, and whether each is syntax rather than a part of an operator or arrow.
fn tokens(name: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let mut plain_until = 0;
    name.char_indices().map(move |(at, character)| {
        if name[..at].ends_with("operator") {
            plain_until = at + OPERATORS.iter().find(|it| name[at..].starts_with(**it)).map_or(0, |it| it.len());
        }
        (at, character, at >= plain_until && !(character == '>' && name[..at].ends_with('-')))
    })
}

/// A C++ name's part between its return type and its parameters, and the rest. Other names are all the first.
fn around_parameters(name: &str) -> (&str, &str) {
    let (mut depth, mut start, mut parameters, mut is_operator) = (0usize, 0, None, false);
    for (at, character, is_syntax) in tokens(name) {
        is_operator |=
            depth == 0 && name[..at].ends_with("operator") && !character.is_alphanumeric() && character != '_';
        match character {
            '(' if is_syntax && depth == 0 && at > start && !name[..at].ends_with([':', '.']) => {
                (parameters, depth) = (Some(at), 1);
            }
            '<' | '(' | '[' | '{' if is_syntax => depth += 1,
            '>' | ')' | ']' | '}' if is_syntax => depth = depth.saturating_sub(1),
            ' ' if depth == 0 && !is_operator && parameters.is_none() => start = at + 1,
            // They were those of the function around a lambda, or of `decltype`.
            ':' | '.' if depth == 0 => parameters = None,
            ' ' if depth == 0 && name[start..].starts_with("decltype") => (start, parameters) = (at + 1, None),
            _ => {}
        }
    }
    parameters.map_or((name, ""), |at| (&name[start..at], &name[at..]))
}

/// A C++ name without its return type and parameters, as views with little room show it.
pub(crate) fn bare(name: &str) -> &str {
    around_parameters(name).0
}

/// A name without its symbol's version, if it has one, as `memcpy@GLIBC_2.2.5` does. A stub's `@plt` is none.
pub(crate) fn unversioned(name: &str) -> Option<&str> {
    let is_version = |rest: &str| rest.trim_start_matches('@').starts_with(|first: char| first.is_ascii_uppercase());
    name.split_once('@').filter(|(_, rest)| is_version(rest)).map(|(own, _)| own)
}

/// Splits a list at its commas, except those inside the brackets of a name such as `map<int, int>::find`.
pub fn split_list(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0usize);
    for (at, character, is_syntax) in tokens(text) {
        match character {
            '<' | '(' if is_syntax => depth += 1,
            '>' | ')' if is_syntax => depth = depth.saturating_sub(1),
            ',' if depth == 0 => items.push(&text[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
    }
    // The kernel cuts a thread's name short, which can leave a bracket open.
    items.extend(text[start..].splitn(if depth == 0 { 1 } else { usize::MAX }, ','));
    items
}

/// A name without its return type, and without template or generic arguments.
pub(super) fn short(name: &str) -> Cow<'_, str> {
    let (bare, rest) = around_parameters(name);
    without_arguments(&name[name.len() - bare.len() - rest.len()..])
}

/// A name without template or generic arguments. Rust's `<Type as Trait>::method` keeps its outer brackets.
pub(super) fn without_arguments(name: &str) -> Cow<'_, str> {
    if !name.contains('<') {
        return name.into();
    }
    // How many brackets are open, and how many were when the arguments began.
    let (mut short, mut depth, mut hidden_from) = (String::new(), 0usize, None);
    for (at, character, is_syntax) in tokens(name) {
        if is_syntax && character == '<' {
            let follows_name = short.ends_with(|last: char| last.is_alphanumeric() || "_}])<>".contains(last));
            let is_turbofish = short.ends_with("::") && !name[at..].starts_with("<impl ") && !name.starts_with("py::");
            let follows_operator = ["operator< ", "operator<< "].iter().any(|operator| short.ends_with(operator));
            if hidden_from.is_none() && (follows_name && !short.ends_with('<') || is_turbofish || follows_operator) {
                short.truncate(short.len() - if is_turbofish { 2 } else { usize::from(follows_operator) });
                hidden_from = Some(depth);
            }
            depth += 1;
        }
        short.extend(hidden_from.is_none().then_some(character));
        if is_syntax && character == '>' {
            depth = depth.saturating_sub(1);
            hidden_from.take_if(|from| *from == depth);
        }
    }
    if hidden_from.is_some() { name.into() } else { short.into() }
}

/// The path before a function's own name, or only its first part. A method of a trait belongs to its type.
pub(super) fn path(name: &str, only_first: bool) -> Option<String> {
    // The dots in a symbol's version, as in `memcpy@GLIBC_2.2.5`, are no path.
    let name = without_arguments(bare(name.split_once('@').map_or(name, |(name, _)| name)));
    if let Some((inside, _)) = name.strip_prefix('<').and_then(|rest| rest.rsplit_once(">::")) {
        let paths = inside.split(|it: char| !(it.is_alphanumeric() || "_:".contains(it)));
        let path = paths.into_iter().find(|path| path.contains("::"))?;
        return Some(if only_first { path.split("::").next()? } else { path }.into());
    }
    let mut parts = split(&name, "::");
    let separator = if parts.len() > 1 { "::" } else { "." };
    if separator == "." {
        // Compilers add `.cold`, `.part.0` and the like to C names.
        let is_clone = |part: &&str| ["cold", "part", "isra", "constprop", "lto_priv", "llvm"].contains(part);
        parts = split(&name, ".").into_iter().take_while(|part| !is_clone(part)).collect();
    }
    while parts.pop().is_some_and(|last| last.starts_with('{')) {}
    parts.truncate(if only_first { 1 } else { usize::MAX });
    (!parts.is_empty()).then(|| parts.join(separator))
}

/// Splits outside brackets, and in Go's `example.org/tool.Run` only after the last slash.
fn split<'a>(name: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0usize);
    let first = if separator == "." { name.rfind('/').unwrap_or(0) } else { 0 };
    for (at, character, is_syntax) in tokens(name) {
        match character {
            '<' | '(' | '[' | '{' if is_syntax => depth += 1,
            '>' | ')' | ']' | '}' if is_syntax => depth = depth.saturating_sub(1),
            _ if depth == 0 && at > start.max(first) && name[at..].starts_with(separator) => {
                parts.push(&name[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&name[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_go_and_operators_stay() {
        for (name, short) in [
            ("std::vector<std::pair<int, int> >::push_back", "std::vector::push_back"),
            ("Stream<char>::operator<<", "Stream::operator<<"),
            ("Pointer<T>::operator->", "Pointer::operator->"),
            ("Less<int>::operator()<long>", "Less::operator()"),
            ("<alloc::vec::Vec<T,A> as core::ops::Drop>::drop", "<alloc::vec::Vec as core::ops::Drop>::drop"),
            ("core::ptr::drop_in_place::<fn(u8) -> u8>", "core::ptr::drop_in_place"),
            ("core::slice::<impl [T]>::sort_by<F>", "core::slice::<impl [T]>::sort_by"),
            ("py::<module>:main.py", "py::<module>:main.py"),
            ("a::operator< <int*>(b<int>)", "a::operator<(b)"),
            ("never<closed", "never<closed"),
        ] {
            assert_eq!(without_arguments(name), short);
        }
    }

    #[test]
    fn return_types_and_parameters_go() {
        for (name, expected) in [
            ("unsigned long app::sum<int, long>(int const*, void (*)(int))", "app::sum<int, long>"),
            ("std::pair<int, int> const& (anonymous namespace)::get<0>(T) const", "(anonymous namespace)::get<0>"),
            ("decltype(auto) app::call<F>(F&&) [clone .cold]", "app::call<F>"),
            ("main(int)::{lambda(int)#1}::operator()(int) const", "main(int)::{lambda(int)#1}::operator()"),
            ("bool a::operator< <int>(int, int)", "a::operator< <int>"),
            ("operator new(unsigned long)", "operator new"),
            ("Flag::operator bool() const", "Flag::operator bool"),
        ] {
            assert_eq!([bare(name), bare(expected)], [expected; 2]);
        }
        for name in ["<A as b::C<fn(u8)>>::run", "scan.(*Lexer).Next", "JS:*main /app/a b.js:1:2"] {
            assert_eq!(bare(name), name);
        }
        assert_eq!(short("void ns::rec<int>(std::vector<int>)"), "ns::rec(std::vector)");
    }

    #[test]
    fn commas_inside_brackets_do_not_split() {
        assert_eq!(split_list("main,map<int, f(a,b)>::find,x"), ["main", "map<int, f(a,b)>::find", "x"]);
        assert_eq!(split_list("operator<,main"), ["operator<", "main"]);
        assert_eq!(
            split_list("P<a, b>::operator<,Q<a, b>::operator->,x"),
            ["P<a, b>::operator<", "Q<a, b>::operator->", "x"]
        );
        assert_eq!(split_list("pool (worker,main"), ["pool (worker", "main"]);
    }

    #[test]
    fn each_language_has_its_paths() {
        for (name, first, whole) in [
            ("llvm::DenseMap<a::B, int>::find", "llvm", "llvm::DenseMap"),
            ("(anonymous namespace)::Parser::operator()", "(anonymous namespace)", "(anonymous namespace)::Parser"),
            ("app::net::serve::{{closure}}", "app", "app::net"),
            ("<&alloc::vec::Vec<T> as core::fmt::Debug>::fmt", "alloc", "alloc::vec::Vec"),
            ("<u8 as core::fmt::Debug>::fmt", "core", "core::fmt::Debug"),
            ("example.org/tool/scan.(*Lexer).Next", "example.org/tool/scan", "example.org/tool/scan.(*Lexer)"),
            ("std::vector<int> app::io::make<int>(unsigned long)", "app", "app::io"),
            ("runtime.mallocgc", "runtime", "runtime"),
        ] {
            assert_eq!([path(name, true).unwrap(), path(name, false).unwrap()], [first, whole]);
        }
        assert_eq!([path("memcpy@GLIBC_2.2.5", true), path("parse.part.0.cold", false)], [None, None]);
    }
}
