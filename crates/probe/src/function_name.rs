//! Matching a function's name as people type it to the names that compilers give.

use tachy_symbols::Settings;

use crate::pattern::Glob;
use crate::spec::operator_at;

/// What compilers add to the names of the copies and parts that they make.
const CLONE_MARKS: [&str; 9] =
    ["isra", "constprop", "part", "cold", "llvm", "lto_priv", "localalias", "__uniq", "specialized"];

/// How well a name fits; less is better. Only the best fits count, so `add` is not also `Cart::add`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fit {
    by_glob: bool,
    lacks_scopes: bool,
    ignores_const: bool,
}

impl Fit {
    const EXACT: Self = Self { by_glob: false, lacks_scopes: false, ignores_const: false };

    pub fn is_by_glob(self) -> bool {
        self.by_glob
    }
}

/// A name as the user typed it.
pub(crate) struct Query {
    typed: String,
    path: String,
    parameters: Option<String>,
    /// For whole names, and for their ends.
    globs: Option<[Glob; 2]>,
    /// Letters that a matching name has, whether it is mangled or not.
    pub hint: String,
}

/// A symbol's name, demangled.
pub(crate) struct Spelled {
    pub path: String,
    /// With their brackets and qualifiers. Only C++ names have them.
    pub parameters: String,
}

impl Spelled {
    pub fn of(raw: &str) -> Self {
        let spell = |parameters| Settings { parameters, ..Settings::default() }.spell(raw.as_bytes());
        let path = spell(false);
        let whole = if path == raw { String::new() } else { spell(true) };
        // A template's return type comes before its name.
        let parameters = whole.find(&format!("{path}(")).map_or("", |at| &whole[at + path.len()..]).into();
        Self { path, parameters }
    }

    pub fn whole(&self) -> String {
        format!("{}{}", self.path, self.parameters)
    }
}

/// Without the version, and without the marks of a clone.
pub(crate) fn unmarked(symbol: &str) -> &str {
    let symbol = symbol.split('@').next().unwrap_or(symbol);
    let is_mark = |(at, _): &(usize, _)| symbol[at + 1..].split('.').next().is_some_and(|it| CLONE_MARKS.contains(&it));
    symbol.match_indices('.').find(is_mark).map_or(symbol, |(at, _)| &symbol[..at])
}

/// Whether a symbol is a piece of a function that only the function itself enters, or padding before one.
pub(crate) fn is_fragment(symbol: &str) -> bool {
    symbol[unmarked(symbol).len()..].split('.').any(|mark| matches!(mark, "part" | "cold"))
        || ["__pfx_", "__cfi_"].iter().any(|padding| symbol.starts_with(padding))
}

impl Query {
    pub fn new(typed: &str) -> Self {
        let (path, parameters) = split_parameters(typed);
        let path = ["crate::", "::"].iter().find_map(|root| path.strip_prefix(root)).unwrap_or(path);
        let plain = without_generics(unmarked(path), false);
        let last = plain.rsplit("::").next().unwrap_or_default().split('[').next().unwrap_or_default();
        let words = last.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let hint = words.max_by_key(|word| word.len()).filter(|_| !last.starts_with("operator")).unwrap_or_default();
        let (hint, path) = (hint.to_owned(), squeezed(path));
        let globs =
            path.contains(['*', '?', '[']).then(|| Some([Glob::new(&path)?, Glob::new(&format!("*::{path}"))?]));
        Self { typed: typed.into(), parameters: parameters.map(squeezed), globs: globs.flatten(), path, hint }
    }

    pub fn fits_symbol(&self, raw: &str) -> Option<Fit> {
        if !raw.contains(&self.hint) {
            return None;
        } else if raw == self.typed || raw.replace("@@", "@") == self.typed {
            return Some(Fit::EXACT);
        } else if is_fragment(raw) {
            return None;
        }
        let raw = unmarked(raw);
        let Spelled { path, parameters } = Spelled::of(raw);
        let ignores_const = match &self.parameters {
            None => false,
            Some(typed) if *typed == squeezed(&parameters) => false,
            Some(typed) if typed.replace("const", "") == squeezed(&parameters).replace("const", "") => true,
            Some(_) => return None,
        };
        // A glob such as `*E` is not about mangling, unless it starts as a mangled name does.
        let mangled = Some(raw).filter(|_| self.typed.starts_with("_Z") || self.typed.starts_with("_R"));
        let best = [Some(path.as_str()), mangled].into_iter().flatten().filter_map(|name| self.fits_path(name)).min();
        best.map(|fit| Fit { ignores_const, ..fit })
    }

    /// For a name from the DWARF, which has no parameters.
    pub fn fits_name(&self, name: &str) -> Option<Fit> {
        self.fits_path(name).filter(|_| self.parameters.is_none())
    }

    fn fits_path(&self, name: &str) -> Option<Fit> {
        let fit = |by_glob, lacks_scopes| Some(Fit { by_glob, lacks_scopes, ignores_const: false });
        let fits = spellings(name).into_iter().filter_map(|name| match (name.strip_suffix(&self.path), &self.globs) {
            (Some(""), _) => fit(false, false),
            (Some(scopes), _) if scopes.ends_with("::") => fit(false, true),
            (_, Some([whole, _])) if whole.matches(&name) => fit(true, false),
            (_, Some([_, end])) if end.matches(&name) => fit(true, true),
            _ => None,
        });
        fits.min()
    }
}

/// Parts a name from the list in brackets that ends it.
pub(crate) fn split_parameters(name: &str) -> (&str, Option<&str>) {
    let end = name.trim_end_matches(['&', ' ']).trim_end_matches("const").trim_end();
    let mut depth = 0;
    let start = end.ends_with(')').then(|| {
        end.rfind(|character| {
            depth += i32::from(character == ')') - i32::from(character == '(');
            depth == 0
        })
    });
    match start.flatten().filter(|&at| at > 0 && operator_at(&name[..at], &name[at..]).is_none()) {
        Some(at) => (&name[..at], Some(&name[at..])),
        None => (name, None),
    }
}

/// Without what people leave out or write in several ways.
fn squeezed(name: &str) -> String {
    let mut name = name.replace("(anonymous namespace)::", "").replace("::<", "<").replace("(void)", "()");
    while let Some(tag) = name.find("[abi:").and_then(|start| Some(start..=start + name[start..].find(']')?)) {
        name.replace_range(tag, "");
    }
    name.retain(|character| !character.is_whitespace());
    name
}

/// Without the generic arguments of each part, or only of the last.
fn without_generics(name: &str, only_last: bool) -> String {
    let (mut plain, mut depth, mut last_start, mut rest) = (String::new(), 0usize, 0, name);
    while let Some(character) = rest.chars().next() {
        let done = &name[..name.len() - rest.len()];
        let piece = operator_at(done, rest).or(rest.starts_with("->").then_some("->"));
        match (piece, character) {
            (None, '<') if depth == 0 => (depth, last_start) = (1, done.len()),
            (None, '<') => depth += 1,
            (None, '>') if depth > 0 => depth -= 1,
            _ if depth == 0 => plain += piece.unwrap_or(&rest[..character.len_utf8()]),
            _ => {}
        }
        rest = &rest[piece.map_or(character.len_utf8(), str::len)..];
    }
    match only_last {
        true if last_start > 0 && name.ends_with('>') && !plain.ends_with('>') => {
            name[..last_start].trim_end_matches(':').into()
        }
        true => name.into(),
        false => plain.replace("::::", "::").trim_end_matches(':').into(),
    }
}

/// The ways to write a name. Rust's `<Type as Trait>::f` is also `Type::f` and `Trait::f`.
fn spellings(name: &str) -> Vec<String> {
    let mut paths = vec![name.to_owned()];
    let mut depth = 0;
    let close = name.replace("->", "--").find(|character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth == 0
    });
    if let Some(close) = close.filter(|_| name.starts_with('<')) {
        paths.extend(name[1..close].splitn(2, " as ").map(|owner| format!("{owner}{}", &name[close + 1..])));
    }
    let plainer = paths.iter().filter(|path| path.contains('<') && !path.starts_with('<'));
    let plainer =
        Vec::from_iter(plainer.flat_map(|path| [true, false].map(|only_last| without_generics(path, only_last))));
    paths.iter().chain(&plainer).map(|path| squeezed(path)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_fit_however_they_are_written() {
        let add = "_ZNK4shop4Cart3addEPKci";
        for (typed, symbol) in [
            ("shop::Cart::add", add),
            ("Cart::add(char const*,int) const", add),
            ("add(const char *, int)", add),
            ("Cart::a*", add),
            (add, "_ZNK4shop4Cart3addEPKci.isra.0"),
            ("twice", "_ZN4shop5twiceIlEET_S1_"),
            ("shop::twice<long>(long)", "_ZN4shop5twiceIlEET_S1_"),
            ("Cart::operator<", "_ZN4shop4CartltEl"),
            ("Cart::operator()", "_ZN4shop4CartclEv"),
            ("name", "_Z4nameB5cxx11v"),
            ("copy", "copy@@V_2"),
            ("copy@V_2", "copy@@V_2"),
            ("f.part.0", "f.part.0"),
            ("crate::b::f", "_ZN1a1b1f17h0123456789abcdefE.llvm.1"),
            ("Cart::price", "_ZN37_$LT$a..Cart$u20$as$u20$a..Priced$GT$5price17h0123456789abcdefE"),
            ("Priced::price", "_ZN37_$LT$a..Cart$u20$as$u20$a..Priced$GT$5price17h0123456789abcdefE"),
            ("a::twice", "_RINvC1a5twicehEB2_"),
            ("twice::<u8>", "_RINvC1a5twicehEB2_"),
        ] {
            assert!(Query::new(typed).fits_symbol(symbol).is_some(), "{typed}");
        }
        for (typed, symbol) in [
            ("art::add", add),
            ("add(int)", add),
            ("Cart", add),
            ("f", "f.cold"),
            ("f*", "f.part.0"),
            ("main", "main.f"),
        ] {
            assert_eq!(Query::new(typed).fits_symbol(symbol), None, "{typed}");
        }
        assert!(Query::new("add").fits_symbol("_Z3addl") < Query::new("add").fits_symbol(add));
    }
}
