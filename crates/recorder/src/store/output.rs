//! Where a recording goes.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

use tachy_files::{PRIVATE, Place, Target, invoking_user};
use tachy_format::{Header, Writer};

use super::folder::{self, MAIN_FILE};
use crate::Error;

/// Where a recording goes: a file that is made when all is ready, or a stream that is already open.
#[derive(Debug)]
pub struct Output {
    name: String,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    File(PathBuf, Place),
    /// A folder, with the records in a file of its own.
    Folder(Place),
    Stream(File),
}

impl Output {
    /// Standard output, in the pipe form.
    pub fn stdout() -> Result<Self, Error> {
        Self::new("standard output".into(), stdout().and_then(stream))
    }

    /// The end of a pipe that this process reads.
    pub fn pipe(writer: File) -> Self {
        Self { name: "the pipe".into(), kind: Kind::Stream(writer) }
    }

    /// A path. FIFOs and character devices are opened now, which may wait for a reader, and get the pipe form.
    ///
    /// Anything else is left alone until recording starts, and then moved to `PATH.old`. A symbolic link is moved,
    /// not followed, unless it is the user's or the system's and leads to a stream, as `/dev/stdout` does.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::new(path.display().to_string(), kind_of(path))
    }

    fn new(name: String, kind: io::Result<Kind>) -> Result<Self, Error> {
        match kind {
            Ok(kind) => Ok(Self { name, kind }),
            Err(cause) => Err(Error::Create { name, cause }),
        }
    }

    /// The path, or `standard output`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The path of the file that will be made; `None` for a stream.
    pub fn path(&self) -> Option<&Path> {
        self.file().map(|(path, _)| path)
    }

    pub(super) fn file(&self) -> Option<(&Path, &Place)> {
        if let Kind::File(path, place) = &self.kind { Some((path, place)) } else { None }
    }

    /// Makes the file a folder, which has room for more than the records. A stream stays as it is.
    pub(crate) fn into_folder(self) -> Self {
        match self.kind {
            Kind::File(_, place) => Self { kind: Kind::Folder(place), ..self },
            _ => self,
        }
    }

    /// Whether the recording will have the pipe form.
    pub fn is_stream(&self) -> bool {
        matches!(self.kind, Kind::Stream(_))
    }

    /// Whether what a command prints would end up in the recording.
    pub fn is_stdout(&self) -> bool {
        let Kind::Stream(stream) = &self.kind else { return false };
        let identity = |file: &File| {
            let metadata = file.metadata().ok().filter(|metadata| !metadata.file_type().is_char_device())?;
            Some((metadata.dev(), metadata.ino()))
        };
        identity(stream).is_some_and(|own| stdout().is_ok_and(|stdout| identity(&stdout) == Some(own)))
    }

    /// Writes the start of the recording.
    pub fn start(self, header: &Header, zstd_level: Option<i32>) -> Result<(Writer, Undo), Error> {
        let Self { name, kind } = self;
        let mut undo = Undo::default();
        let is_folder = matches!(kind, Kind::Folder(_));
        let writer = match kind {
            Kind::Stream(stream) => Writer::pipe(stream, header, zstd_level),
            Kind::File(_, place) | Kind::Folder(place) => match undo.replace(place, is_folder) {
                Ok(file) => Writer::file(file, header, zstd_level),
                Err(cause) => return Err(Error::Create { name, cause }),
            },
        };
        Ok((writer.map_err(|cause| Error::Write { name, cause })?, undo))
    }
}

fn stdout() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

fn stream(file: File) -> io::Result<Kind> {
    if file.is_terminal() { Err(io::Error::other("it is a terminal")) } else { Ok(Kind::Stream(file)) }
}

fn kind_of(path: &Path) -> io::Result<Kind> {
    match Target::displacing(path)? {
        Target::Stream(file) => stream(file),
        Target::File(place) if place.metadata()?.is_some_and(|it| it.is_dir()) && !folder::is_recording(&place) => {
            Err(io::Error::other("it is a directory"))
        }
        Target::File(place) => Ok(Kind::File(path.into(), place)),
    }
}

/// Puts the earlier recording back when dropped, unless the new one is [kept](Self::keep).
#[derive(Default)]
pub struct Undo {
    created: Option<Place>,
    /// Where the earlier recording is, and where it was.
    moved: Option<(Place, Place)>,
}

impl Undo {
    fn replace(&mut self, place: Place, is_folder: bool) -> io::Result<File> {
        let mut owner = None;
        match place.metadata()? {
            // An empty file, as mktemp makes, must not displace a real recording.
            Some(earlier) if earlier.len() == 0 && !earlier.is_dir() => {
                // Anyone else's may have been planted.
                owner = Some((earlier.uid(), earlier.gid())).filter(|(user, _)| invoking_user() == Some(*user));
                place.remove()?;
            }
            Some(_) => {
                let old = place.with_added_extension("old");
                folder::replace(&place, &old).map_err(|error| {
                    io::Error::other(format!("the file there cannot be moved to {}: {error}", old.path().display()))
                })?;
                self.moved = Some((old, place.clone()));
            }
            None => {}
        }
        if is_folder {
            let folder = place.create_folder(0o700)?;
            self.created = Some(place);
            return folder.place(MAIN_FILE, None)?.create(PRIVATE);
        }
        let file = place.create(PRIVATE)?;
        self.created = Some(place);
        // That is how hotspot gets to read what it records as root. Some file systems have no owners to change.
        owner.inspect(|(user, group)| _ = fchown(&file, Some(*user), Some(*group)));
        Ok(file)
    }

    /// Lets the new recording stay.
    pub fn keep(mut self) {
        (self.created, self.moved) = (None, None);
    }
}

impl Drop for Undo {
    fn drop(&mut self) {
        // Another error is already on its way to the user, and at worst the earlier recording stays as `.old`.
        _ = self.created.take().map(|place| place.remove_all());
        _ = self.moved.take().map(|(old, place)| old.move_to(&place));
    }
}
