//! Tracepoints, as tracefs lists them.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::syntax::Word;

/// A tracepoint's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tracepoint {
    /// The part before the colon.
    pub system: String,
    /// The part after it.
    pub name: String,
}

impl std::fmt::Display for Tracepoint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.system, self.name)
    }
}

/// A mounted tracefs.
#[derive(Clone, Debug)]
pub struct Tracefs {
    root: PathBuf,
}

impl Tracefs {
    /// The tracefs that is mounted at `root`.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// Where it is mounted.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The text of a file, given by its path within tracefs.
    pub fn read(&self, file: &str) -> Result<String, Error> {
        let path = self.root.join(file);
        let mut bytes = Vec::new();
        // Some of these files answer only the first read, so that read must be a large one.
        let read = File::open(&path).and_then(|file| BufReader::new(file).take(u64::MAX).read_to_end(&mut bytes));
        read.map_err(|cause| Error::Tracefs { path, cause })?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The text that describes a tracepoint's fields.
    pub fn format(&self, Tracepoint { system, name }: &Tracepoint) -> Result<String, Error> {
        self.read(&format!("events/{system}/{name}/format"))
    }

    /// One line on a tracepoint. The kernel gives its fields, and no description.
    pub fn summary(&self, tracepoint: &Tracepoint) -> String {
        let format = self.format(tracepoint).unwrap_or_default();
        let declarations = format.lines().filter_map(|line| line.trim().strip_prefix("field:")?.split(';').next());
        let names = declarations.filter_map(|declaration| {
            declaration.rsplit([' ', '*']).find(|word| !word.ends_with(']') || word.contains('['))?.split('[').next()
        });
        match &Vec::from_iter(names.filter(|name| !name.starts_with("common_")))[..] {
            [] => "Hits of this tracepoint".into(),
            fields => format!("Hits of this tracepoint, each with {}", fields.join(", ")),
        }
    }

    pub(crate) fn id(&self, Tracepoint { system, name }: &Tracepoint) -> Result<u64, Error> {
        let file = format!("events/{system}/{name}/id");
        let id = self.read(&file)?.trim().parse();
        id.map_err(|cause| Error::Tracefs { path: self.root.join(file), cause: io::Error::other(cause) })
    }

    /// Every tracepoint that can be opened, in order.
    pub fn all(&self) -> Result<Vec<Tracepoint>, Error> {
        self.matching(&|_| true, &|_| true)
    }

    /// The tracepoints that match two globs, in order; an error if there are none.
    pub(crate) fn find(&self, system: Word<'_>, name: Word<'_>) -> Result<Vec<Tracepoint>, Error> {
        let (systems, names) = (system.glob()?, name.glob()?);
        let found = self.matching(&|system| systems.matches(system), &|name| names.matches(name))?;
        if found.is_empty() {
            let known = self.all()?.into_iter().map(|tracepoint| tracepoint.to_string());
            return Err(system.through(name).unknown("tracepoint", known, "`tachy list tracepoint` shows them all"));
        }
        Ok(found)
    }

    fn matching(&self, systems: Wanted<'_>, names: Wanted<'_>) -> Result<Vec<Tracepoint>, Error> {
        let events = self.root.join("events");
        let mut found = Vec::new();
        for system in folders(&events, systems)? {
            let folder = events.join(&system);
            // ftrace's own entries have no id and cannot be opened. Other faults show when the id is read.
            let has_id = |name: &String| folder.join(name).join("id").try_exists().unwrap_or(true);
            let names = folders(&folder, names)?.into_iter().filter(has_id);
            found.extend(names.map(|name| Tracepoint { system: system.clone(), name }));
        }
        found.sort();
        Ok(found)
    }
}

type Wanted<'a> = &'a dyn Fn(&str) -> bool;

fn folders(parent: &Path, is_wanted: Wanted<'_>) -> Result<Vec<String>, Error> {
    let entries = fs::read_dir(parent).map_err(|cause| Error::Tracefs { path: parent.into(), cause })?;
    let folders = entries.flatten().filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    Ok(folders.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| is_wanted(name)).collect())
}
