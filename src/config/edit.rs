//! Setting keys in a config file, leaving the rest of it as it is.

use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tachy_files::{ORDINARY, PRIVATE, Place, Target};

use super::files;
use super::syntax::{Document, Key};

/// Sets all the keys, or none. The user's own symbolic link is written through, and stays.
pub(crate) fn set(path: &Path, settings: &[(Key, &str)]) -> Result<()> {
    let failure = || format!("cannot write the config file {}", path.display());
    ensure!(path.is_file() || !path.exists(), "{}: it is not a plain file", failure());
    let Target::File(place) = Target::open(path).with_context(failure)? else {
        bail!("{}: it is not a plain file", failure());
    };
    let mut text = files::text(path)?;
    for (key, value) in settings {
        let document = files::parse(path, &text)?;
        put(&mut text, &document, key, &quoted(value));
    }
    replace(&place, &text).with_context(failure)
}

/// Changes the line that wins, or adds one to the key's section, or adds that section.
fn put(text: &mut Vec<u8>, document: &Document, key: &Key, value: &str) {
    let newline = if text.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    let (section, name) = key.parts();
    let is_its_section = |own: &str| Key::new(&format!("{own}.{name}")) == *key;
    let (span, new) = if let Some(entry) = document.entries.iter().rfind(|entry| entry.key == *key) {
        (entry.span.clone(), if entry.value.is_some() { value.into() } else { format!(" = {value}") })
    } else if let Some(own) = document.sections.iter().rfind(|own| is_its_section(&own.name)) {
        let indent = own.indent.clone().map_or("\t".into(), |span| String::from_utf8_lossy(&text[span]));
        (own.end..own.end, format!("{}{newline}{indent}{name} = {value}", gap(&text[..own.end], newline)))
    } else {
        let start = if text.is_empty() || text.ends_with(b"\n") { "" } else { newline };
        let lines = format!("{}{newline}\t{name} = {value}{newline}", heading(section));
        (text.len()..text.len(), format!("{start}{}{lines}", gap(text, newline)))
    };
    text.splice(span, new.bytes());
}

/// A blank line, if the text ends with a backslash that would join the next line to it.
fn gap<'a>(before: &[u8], newline: &'a str) -> &'a str {
    if before.trim_ascii_end().ends_with(b"\\") { newline } else { "" }
}

fn heading(section: &str) -> String {
    match section.split_once('.') {
        Some((section, subsection)) => format!("[{section} \"{}\"]", escaped(subsection)),
        None => format!("[{section}]"),
    }
}

fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\t', r"\t")
}

fn quoted(value: &str) -> String {
    let is_plain = !value.contains(['#', ';', '\u{a0}', '\x0c']) && value.split(' ').all(|word| !word.is_empty());
    if is_plain { escaped(value) } else { format!("\"{}\"", escaped(value)) }
}

/// Readers see the old file or the new one. Its owner and mode stay, and one that is read-only is left alone.
fn replace(place: &Place, text: &[u8]) -> io::Result<()> {
    let old = place.metadata()?.filter(|old| old.is_file());
    let mut new = place.draft(if old.is_some() { PRIVATE } else { ORDINARY })?;
    if let Some(old) = old {
        rustix::fs::access(place.path(), rustix::fs::Access::WRITE_OK)?;
        if rustix::process::geteuid().is_root() {
            fchown(&new.file, Some(old.uid()), Some(old.gid()))?;
        }
        new.file.set_permissions(old.permissions())?;
    }
    new.file.write_all(text)?;
    new.file.sync_all()?;
    new.keep()
}
