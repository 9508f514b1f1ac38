//! Demangles Rust and C++ names.

use std::fmt::{self, Write};

use cpp_demangle::DemangleOptions;

use crate::Settings;

/// Back references let a short mangled name expand without bound. Longer names stay mangled.
const MAX_NAME: usize = 256 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Spelling {
    demangle: bool,
    parameters: bool,
}

impl Settings {
    /// A symbol's name from any source, spelled as these settings ask.
    pub fn spell(&self, name: &[u8]) -> String {
        Spelling::new(self).apply(name)
    }
}

impl Spelling {
    pub fn new(settings: &Settings) -> Self {
        Self { demangle: settings.demangle, parameters: settings.parameters }
    }

    pub fn apply(self, name: &[u8]) -> String {
        let name = String::from_utf8_lossy(name);
        self.demangled(&name).unwrap_or_else(|| name.into_owned())
    }

    fn demangled(self, name: &str) -> Option<String> {
        if !self.demangle || !(name.starts_with("_Z") || name.starts_with("_R")) {
            return None;
        }
        let (name, version) = name.split_at(name.find('@').unwrap_or(name.len()));
        let mut output = Bounded(String::with_capacity(2 * name.len()));
        if name.starts_with("_R") || has_rust_hash(name) {
            write!(output, "{:#}", rustc_demangle::try_demangle(name).ok()?).ok()?;
        } else {
            self.write_cpp(name, &mut output)?;
            output.0 = in_gnu_style(&output.0);
        }
        Some(output.0 + version)
    }

    fn write_cpp(self, name: &str, output: &mut Bounded) -> Option<()> {
        let mut parts = name.split('.');
        // Its limit on nesting must stay: a malformed name takes twice as long to refuse with each level.
        let symbol = cpp_demangle::Symbol::new(parts.next()?).ok()?;
        let options = DemangleOptions::new();
        if !self.parameters {
            symbol.structured_demangle(output, &options.no_params().no_return_type()).ok()?;
            // Reference qualifiers are left behind, and so is the `const` of a local class's member, such as a lambda's.
            let bare = output.0.trim_end_matches(" &&").trim_end_matches(" &");
            let bare = if name.starts_with("_ZZ") { bare.trim_end_matches(" const") } else { bare };
            output.0.truncate(bare.len());
            return Some(());
        }
        symbol.structured_demangle(output, &options).ok()?;
        for part in parts {
            // A number belongs to the suffix before it: `.isra.0.cold` is two clones.
            if part.bytes().all(|byte| byte.is_ascii_digit()) && output.0.ends_with(']') {
                output.0.pop();
                write!(output, ".{part}]").ok()?;
            } else {
                write!(output, " [clone .{part}]").ok()?;
            }
        }
        Some(())
    }
}

/// Mends where cpp_demangle most often departs from GNU's demangler, which perf uses: it leaves a comma for an empty
/// parameter pack, and writes `(unsigned int)4` for `4u`.
fn in_gnu_style(name: &str) -> String {
    const LITERALS: [(&str, &str); 5] = [
        ("(unsigned int)", "u"),
        ("(long)", "l"),
        ("(unsigned long)", "ul"),
        ("(long long)", "ll"),
        ("(unsigned long long)", "ull"),
    ];
    let mut output = String::with_capacity(name.len());
    let mut rest = name;
    while let Some(at) = rest.find([',', '(']) {
        output.push_str(&rest[..at]);
        rest = &rest[at..];
        let literal = LITERALS.iter().find_map(|(cast, suffix)| {
            let number = rest.strip_prefix(cast)?;
            let after = number.trim_start_matches('-').strip_prefix(|c: char| c.is_ascii_digit())?;
            let after = after.trim_start_matches(|c: char| c.is_ascii_digit());
            Some((&number[..number.len() - after.len()], *suffix, after))
        });
        if let Some((number, suffix, after)) = literal {
            output.extend([number, suffix]);
            rest = after;
        } else if let Some(after) = rest.strip_prefix(", ").filter(|after| after.starts_with(['>', ')', ','])) {
            rest = after;
        } else {
            output.push_str(&rest[..1]);
            rest = &rest[1..];
        }
    }
    output + rest
}

/// Legacy Rust names are C++ names whose last part is `h` and 16 hexadecimal digits.
fn has_rust_hash(name: &str) -> bool {
    name.match_indices("17h").any(|(at, _)| match name.as_bytes()[at + 3..].split_at_checked(16) {
        Some((hash, [b'E'] | [b'E', b'.', ..])) => hash.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    })
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_NAME { Err(fmt::Error) } else { Ok(()) }
    }
}
