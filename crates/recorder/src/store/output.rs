//! Where a recording goes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use tachy_format::{Header, Writer};

use super::folder::{self, MAIN_FILE};
use crate::Error;

const OWNER_ONLY: u32 = 0o600;

/// Where a recording goes: a file that is made when all is ready, or a stream that is already open.
#[derive(Debug)]
pub struct Output {
    name: String,
    place: Place,
}

#[derive(Debug)]
enum Place {
    File(PathBuf),
    /// A folder, with the records in a file of its own.
    Folder(PathBuf),
    Stream(File),
}

impl Output {
    /// Standard output, in the pipe form.
    pub fn stdout() -> Result<Self, Error> {
        Self::new("standard output".into(), stdout().and_then(stream))
    }

    /// The end of a pipe that this process reads.
    pub fn pipe(writer: File) -> Self {
        Self { name: "the pipe".into(), place: Place::Stream(writer) }
    }

    /// A path. FIFOs and character devices are opened now, which may wait for a reader, and get the pipe form.
    ///
    /// Anything else is left alone until recording starts, and then moved to `PATH.old`. A symbolic link is moved,
    /// not followed, unless it is one of the system's own such as `/dev/stdout`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::new(path.display().to_string(), place_of(path))
    }

    fn new(name: String, place: io::Result<Place>) -> Result<Self, Error> {
        match place {
            Ok(place) => Ok(Self { name, place }),
            Err(cause) => Err(Error::Create { name, cause }),
        }
    }

    /// The path, or `standard output`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The path of the file that will be made; `None` for a stream.
    pub fn path(&self) -> Option<&Path> {
        if let Place::File(path) = &self.place { Some(path) } else { None }
    }

    /// Makes the file a folder, which has room for more than the records. A stream stays as it is.
    pub(crate) fn into_folder(self) -> Self {
        match self.place {
            Place::File(path) => Self { place: Place::Folder(path), ..self },
            _ => self,
        }
    }

    /// Whether the recording will have the pipe form.
    pub fn is_stream(&self) -> bool {
        matches!(self.place, Place::Stream(_))
    }

    /// Whether what a command prints would end up in the recording.
    pub fn is_stdout(&self) -> bool {
        let Place::Stream(stream) = &self.place else { return false };
        let identity = |file: &File| {
            let metadata = file.metadata().ok().filter(|metadata| !metadata.file_type().is_char_device())?;
            Some((metadata.dev(), metadata.ino()))
        };
        identity(stream).is_some_and(|own| stdout().is_ok_and(|stdout| identity(&stdout) == Some(own)))
    }

    /// Writes the start of the recording.
    pub fn start(self, header: &Header, zstd_level: Option<i32>) -> Result<(Writer, Undo), Error> {
        let Self { name, place } = self;
        let mut undo = Undo::default();
        let is_folder = matches!(place, Place::Folder(_));
        let writer = match place {
            Place::Stream(stream) => Writer::pipe(stream, header, zstd_level),
            Place::File(path) | Place::Folder(path) => match undo.replace(path, is_folder) {
                Ok(file) => Writer::file(file, header, zstd_level),
                Err(cause) => return Err(Error::Create { name, cause }),
            },
        };
        Ok((writer.map_err(|cause| Error::Write { name, cause })?, undo))
    }
}

pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(OWNER_ONLY).open(path)
}

fn stdout() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

fn stream(file: File) -> io::Result<Place> {
    if file.is_terminal() { Err(io::Error::other("it is a terminal")) } else { Ok(Place::Stream(file)) }
}

fn place_of(path: &Path) -> io::Result<Place> {
    let kind = match fs::symlink_metadata(path) {
        Ok(metadata) => metadata.file_type(),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Place::File(path.into())),
        Err(error) => return Err(error),
    };
    let is_systems_link = kind.is_symlink() && is_in_system_folder(path);
    if kind.is_file() || folder::is_recording(path) || (kind.is_symlink() && !is_systems_link) {
        return Ok(Place::File(path.into()));
    }
    let kind = fs::metadata(path)?.file_type();
    if kind.is_dir() || kind.is_block_device() {
        return Err(io::Error::other(if kind.is_dir() { "it is a directory" } else { "it is a disk" }));
    }
    let follow = if is_systems_link { 0 } else { libc::O_NOFOLLOW };
    // Offering to create it brings in the kernel's protection against another user's FIFO in a shared folder.
    let mut options = File::options();
    options.write(true).create(true).truncate(true).mode(OWNER_ONLY).custom_flags(follow | libc::O_NOCTTY);
    stream(options.open(path)?)
}

/// Whether no other user could have put a link at this path.
fn is_in_system_folder(path: &Path) -> bool {
    let folder = path.parent().and_then(|folder| Path::new(".").join(folder).canonicalize().ok());
    folder.is_some_and(|folder| folder == Path::new("/dev") || folder.starts_with("/proc"))
}

/// Whether this is the user who ran sudo or pkexec. Anyone else's file may have been planted.
fn has_raised_privileges(user: u32) -> bool {
    ["SUDO_UID", "PKEXEC_UID"].into_iter().any(|name| std::env::var(name).is_ok_and(|id| id.parse() == Ok(user)))
}

/// Puts the earlier recording back when dropped, unless the new one is [kept](Self::keep).
#[derive(Default)]
pub struct Undo {
    created: Option<PathBuf>,
    /// Where the earlier recording is, and where it was.
    moved: Option<(PathBuf, PathBuf)>,
}

impl Undo {
    fn replace(&mut self, path: PathBuf, is_folder: bool) -> io::Result<File> {
        let mut owner = None;
        match fs::symlink_metadata(&path) {
            // An empty file, as mktemp makes, must not displace a real recording.
            Ok(earlier) if earlier.len() == 0 && !earlier.is_dir() => {
                owner = Some((earlier.uid(), earlier.gid())).filter(|(user, _)| has_raised_privileges(*user));
                fs::remove_file(&path)?;
            }
            Ok(_) => {
                let mut old = path.clone().into_os_string();
                old.push(".old");
                folder::replace(&path, old.as_ref()).map_err(|error| {
                    io::Error::other(format!("the file there cannot be moved to {}: {error}", old.display()))
                })?;
                self.moved = Some((old.into(), path.clone()));
            }
            Err(_) => {}
        }
        if is_folder {
            fs::DirBuilder::new().mode(0o700).create(&path)?;
            return create_private(&self.created.insert(path).join(MAIN_FILE));
        }
        let file = create_private(&path)?;
        self.created = Some(path);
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
        _ = self
            .created
            .take()
            .map(|path| if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) });
        _ = self.moved.take().map(|(old, path)| fs::rename(old, path));
    }
}
