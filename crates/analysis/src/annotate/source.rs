//! Reading source files, whose paths come from debug information and may lead anywhere.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use hashbrown::HashMap;
use tachy_files::open_regular;
use tachy_symbols::Binary;

use super::{Options, Place, Warning};
use crate::profile::Profile;

const MAX_FILE_SIZE: u64 = 32 << 20;
/// The files that are kept from one function to the next, and that one function may use, in bytes.
const MAX_KEPT: usize = 256 << 20;
/// Generated code can have a whole program on a line.
const MAX_LINE_BYTES: usize = 1000;
const TAB_WIDTH: usize = 4;

struct File {
    bytes: Vec<u8>,
    line_starts: Vec<u32>,
    modified: Option<SystemTime>,
}

/// The files that have been read, by their paths on this machine.
#[derive(Default)]
pub(super) struct Sources {
    files: HashMap<PathBuf, Arc<File>>,
    size: usize,
}

impl Sources {
    fn read(&mut self, path: &Path) -> io::Result<Arc<File>> {
        if let Some(known) = self.files.get(path) {
            return Ok(known.clone());
        }
        let file = open_regular(path)?;
        let metadata = file.metadata()?;
        if metadata.len() > MAX_FILE_SIZE {
            return Err(io::Error::other("it is over the limit of 32 MiB"));
        } else if self.size > 2 * MAX_KEPT {
            return Err(io::Error::other("the function's source files are over the limit of 256 MiB"));
        }
        // Files of /proc have no length, so none of them is read.
        let mut bytes = Vec::new();
        file.take(metadata.len()).read_to_end(&mut bytes)?;
        let first = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let ends = (1..).zip(&bytes).filter(|(_, byte)| **byte == b'\n').map(|(after, _)| after);
        let line_starts: Vec<u32> =
            std::iter::once(first).chain(ends).filter(|at| (*at as usize) < bytes.len()).collect();
        self.size += bytes.len() + size_of_val(&line_starts[..]);
        let file = Arc::new(File { bytes, line_starts, modified: metadata.modified().ok() });
        Ok(self.files.entry(path.into()).or_insert(file).clone())
    }
}

impl File {
    fn has_checksum(&self, sum: [u8; 16]) -> bool {
        // The GNU assembler writes it as a number, in the target's byte order.
        let own = md5::compute(&self.bytes).0;
        own == sum || own.iter().eq(sum.iter().rev())
    }

    fn line(&self, number: u32) -> Option<String> {
        let rest = &self.bytes[*self.line_starts.get(number.checked_sub(1)? as usize)? as usize..];
        let line = rest[..rest.len().min(MAX_LINE_BYTES + 1)].split(|byte| *byte == b'\n').next()?;
        let (mut text, mut column) = (String::new(), 0);
        for c in String::from_utf8_lossy(line.trim_ascii_end()).chars() {
            let (c, count) = if c == '\t' { (' ', TAB_WIDTH - column % TAB_WIDTH) } else { (c, 1) };
            text.extend(std::iter::repeat_n(c, count));
            column += count;
        }
        Some(if line.len() > MAX_LINE_BYTES { text + "..." } else { text })
    }
}

/// The user whose debug information names the source files of the program at a path, if that is known.
pub fn dwarf_author(profile: &Profile, program: &str) -> Option<u32> {
    profile.symbols().dwarf_author(program)
}

/// Single lines of source, for views that are not of one function.
#[derive(Default)]
pub struct SourceLines(Sources);

impl SourceLines {
    /// A line of the file that the compiler saw at `path`, if that can be read here.
    pub fn get(&mut self, path: &str, number: u32) -> Option<String> {
        if self.0.size > MAX_KEPT {
            *self = Self::default();
        }
        self.0.read(Path::new(path)).ok()?.line(number)
    }
}

/// The source of one function, and what is wrong with it.
pub(super) struct Reader<'a> {
    sources: &'a mut Sources,
    options: &'a Options,
    symfs: Option<&'a Path>,
    /// By the path that the compiler saw.
    used: BTreeMap<Arc<str>, Used>,
}

enum Used {
    Missing,
    Unreadable(Warning),
    Found { path: PathBuf, file: Arc<File>, doubt: Option<Warning> },
}

impl<'a> Reader<'a> {
    pub fn new(sources: &'a mut Sources, options: &'a Options, symfs: Option<&'a Path>) -> Self {
        if sources.size > MAX_KEPT {
            *sources = Sources::default();
        }
        Self { sources, options, symfs, used: BTreeMap::new() }
    }

    /// The text of a line of the code at a location.
    pub fn line(&mut self, binary: &Binary, location: u64, place: &Place) -> Option<String> {
        let number = place.line?;
        if !self.used.contains_key(&place.file) {
            let used = self.open(binary, location, &place.file);
            self.used.insert(place.file.clone(), used);
        }
        let Used::Found { path, file, doubt } = self.used.get_mut(&place.file)? else { return None };
        let text = file.line(number);
        if text.is_none() && doubt.is_none() {
            *doubt = Some(Warning::ShortSource(path.clone(), number));
        }
        text
    }

    fn open(&mut self, binary: &Binary, location: u64, name: &str) -> Used {
        let mut outcome = Used::Missing;
        for path in self.candidates(Path::new(name)) {
            match self.sources.read(&path) {
                Ok(file) => {
                    let is_newer = || file.modified.zip(binary.modified()).is_some_and(|(own, built)| own > built);
                    let doubt = match binary.source_checksum(location, name) {
                        Some(sum) => (!file.has_checksum(sum)).then(|| Warning::ChangedSource(path.clone())),
                        None => is_newer().then(|| Warning::NewerSource(path.clone())),
                    };
                    return Used::Found { path, file, doubt };
                }
                Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {}
                Err(error) => outcome = Used::Unreadable(Warning::UnreadableSource(path, error.to_string())),
            }
        }
        outcome
    }

    fn candidates(&self, path: &Path) -> Vec<PathBuf> {
        let parts: Vec<_> =
            path.components().filter(|it| !matches!(it, Component::RootDir | Component::CurDir)).collect();
        let beneath = |root: &Path, strip: usize| {
            parts[strip.min(parts.len().saturating_sub(1))..].iter().fold(root.to_path_buf(), |path, it| path.join(it))
        };
        let prefixed = self.options.prefix.as_deref().map(|prefix| beneath(prefix, self.options.prefix_strip));
        [prefixed, self.symfs.map(|root| beneath(root, 0)), Some(path.into())].into_iter().flatten().collect()
    }

    /// One for each file that is in doubt, and one for all that are missing.
    pub fn warnings(self) -> Vec<Warning> {
        let (mut warnings, mut missing) = (Vec::new(), Vec::new());
        for (name, used) in self.used {
            match used {
                Used::Missing => missing.push(name),
                Used::Unreadable(warning) => warnings.push(warning),
                Used::Found { doubt, .. } => warnings.extend(doubt),
            }
        }
        // The user's own files matter more than those of Rust's library.
        let first = missing.iter().min_by_key(|name| name.starts_with("/rust"));
        warnings.extend(first.map(|first| Warning::NoSource { first: first.to_string(), more: missing.len() - 1 }));
        warnings
    }
}
