//! Setting keys in a config file, leaving the rest of it as it is.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::files;
use super::syntax::{Document, Key};

/// The kernel's limit.
const MAX_LINKS: usize = 40;

/// Sets all the keys, or none. A symbolic link is written through, and stays.
pub(crate) fn set(path: &Path, settings: &[(Key, &str)]) -> Result<()> {
    let failure = || format!("cannot write the config file {}", path.display());
    ensure!(path.is_file() || !path.exists(), "{}: it is not a plain file", failure());
    let mut text = files::text(path)?;
    for (key, value) in settings {
        let document = files::parse(path, &text)?;
        put(&mut text, &document, key, &quoted(value));
    }
    replace(&target(path), &text).with_context(failure)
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

/// The file behind any links, which need not exist.
fn target(path: &Path) -> PathBuf {
    let followed = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.into()), followed).take(MAX_LINKS).last().unwrap_or_default()
}

/// Readers see the old file or the new one. Its owner and mode stay, and one that is read-only is left alone.
fn replace(path: &Path, text: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    let old = path.exists().then(|| fs::File::options().write(true).open(path)?.metadata()).transpose()?;
    // Its error would name the temporary file.
    let created = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    let mut new = created.map_err(|error| error.kind())?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::fchown(new.as_file(), Some(old.uid()), Some(old.gid()))?;
        }
    }
    new.write_all(text)?;
    new.as_file().sync_all()?;
    new.persist(path).map(drop).map_err(|error| error.error)
}
