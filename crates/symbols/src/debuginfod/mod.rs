//! Downloads files by build id, into the cache that elfutils' client also uses.

mod client;
mod proxy;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, SystemTime};

use tachy_files::{Draft, Folder, PRIVATE};

use self::client::Server;
pub use self::proxy::Proxies;
use crate::build_id::{self, hex};
use crate::elf::Elf;
use crate::error::Problems;
use crate::search::verified;
use crate::{Settings, Unavailable};

/// How long an empty file in the cache stands for "no server has it". elfutils' default.
const MISS_LIFETIME: Duration = Duration::from_secs(600);

#[derive(Clone, Copy)]
pub(crate) enum Artifact {
    DebugInfo,
    Executable,
}

pub(crate) struct Debuginfod {
    settings: Settings,
    servers: Vec<Server>,
}

impl Debuginfod {
    pub fn new(settings: &Settings) -> Self {
        let servers = settings.debuginfod_urls.iter().map(|url| Server::new(url)).collect();
        Self { settings: settings.clone(), servers }
    }

    pub fn fetch(&self, id: &[u8], artifact: Artifact, problems: &Problems) -> Option<Elf> {
        if self.servers.is_empty() || id.is_empty() {
            return None;
        }
        let kind = match artifact {
            Artifact::DebugInfo => "debuginfo",
            Artifact::Executable => "executable",
        };
        let cached = self.settings.debuginfod_cache.as_ref().map(|cache| cache.join(hex(id)).join(kind));
        if let Some(cached) = &cached {
            if is_recent_miss(cached) {
                return None;
            }
            // A damaged entry is replaced.
            if let Ok(file) = Elf::open(cached).and_then(|file| verified(file, Some(id))) {
                return Some(file);
            }
        }
        let mut all_answered = true;
        for server in &self.servers {
            match self.download(server, id, kind, cached.as_deref(), problems) {
                Ok(Some(file)) => return Some(file),
                Ok(None) => {}
                Err(problem) => {
                    all_answered = false;
                    problems.add(problem);
                }
            }
        }
        if let Some(cached) = cached.filter(|_| all_answered) {
            // If the miss cannot be kept, the next run only asks again.
            let _ = draft_of(&cached).and_then(Draft::keep);
        }
        None
    }

    /// `None` if the server says that it has no such file.
    fn download(
        &self,
        server: &Server,
        id: &[u8],
        kind: &str,
        cached: Option<&Path>,
        problems: &Problems,
    ) -> Result<Option<Elf>, Unavailable> {
        let Some(body) = server.get(&format!("buildid/{}/{kind}", hex(id)), &self.settings)? else { return Ok(None) };
        let unwritable = |path: &Path, error: io::Error| Unavailable::CacheUnwritable {
            path: path.into(),
            cause: error.to_string(),
        };
        let draft =
            cached.and_then(|path| Some((path, problems.note(draft_of(path).map_err(|e| unwritable(path, e)))?)));
        let unsaved = |error| server.fault(format_args!("the {kind} of {}: {error}", hex(id)));
        let saved = draft.as_ref().map_or_else(tempfile::tempfile, |(_, draft)| draft.file.try_clone());
        let saved = saved.and_then(|file| self.save(body, file)).map_err(unsaved)?;
        let file = Elf::read(draft.as_ref().map_or(Path::new(kind), |(path, _)| path), &saved).ok();
        let file = file.filter(|file| file.build_id.as_ref().is_some_and(|found| build_id::matches(id, found)));
        let Some(file) = file else {
            return Err(server.fault(format_args!("its {kind} for {} is not an ELF file with that build id", hex(id))));
        };
        if let Some((path, draft)) = draft {
            problems.note(draft.keep().map_err(|error| unwritable(path, error)));
        }
        Ok(Some(file))
    }

    fn save(&self, body: ureq::Body, mut file: File) -> io::Result<File> {
        let limit = self.settings.debuginfod_max_size;
        if body.content_length().is_some_and(|size| size > limit)
            || io::copy(&mut body.into_reader().take(limit.saturating_add(1)), &mut file)? > limit
        {
            return Err(io::Error::other(format!("larger than the limit of {limit} bytes (DEBUGINFOD_MAXSIZE)")));
        }
        Ok(file)
    }
}

fn is_recent_miss(path: &Path) -> bool {
    let is_recent = |time: SystemTime| time.elapsed().is_ok_and(|age| age < MISS_LIFETIME);
    path.metadata().is_ok_and(|file| file.len() == 0 && file.modified().is_ok_and(is_recent))
}

/// A file that will take the place of `path` when it is whole, so that no reader ever sees half a download.
fn draft_of(path: &Path) -> io::Result<Draft> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    Folder::make(folder, 0o700)?.place(name, None)?.draft(PRIVATE)
}
