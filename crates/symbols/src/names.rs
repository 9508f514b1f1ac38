//! Demangles Rust and C++ names.

use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, ParseOptions};

use crate::Settings;

/// Back references let a short mangled name expand without bound. Longer names stay mangled.
const MAX_NAME: usize = 256 << 10;
/// Enough for heavily nested templates, within a thread's default stack.
const MAX_NESTING: u32 = 192;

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
        let mut output = Bounded(String::new());
        if name.starts_with("_R") || has_rust_hash(name) {
            write!(output, "{:#}", rustc_demangle::try_demangle(name).ok()?).ok()?;
        } else {
            self.write_cpp(name, &mut output)?;
        }
        Some(output.0 + version)
    }

    fn write_cpp(self, name: &str, output: &mut Bounded) -> Option<()> {
        let mut parts = name.split('.');
        let limit = ParseOptions::default().recursion_limit(MAX_NESTING);
        let symbol = cpp_demangle::Symbol::new_with_options(parts.next()?, &limit).ok()?;
        let options = DemangleOptions::new().recursion_limit(MAX_NESTING);
        if !self.parameters {
            symbol.structured_demangle(output, &options.no_params().no_return_type()).ok()?;
            // The members of local classes, such as lambdas, keep their qualifier.
            let unqualified = output.0.strip_suffix(" const").filter(|_| name.starts_with("_ZZ"));
            output.0.truncate(unqualified.unwrap_or(&output.0).len());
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
