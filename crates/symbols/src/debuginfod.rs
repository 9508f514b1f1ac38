//! Downloads files by build id, into the cache that elfutils' client also uses.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use tachy_files::{Draft, Folder, PRIVATE};
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::build_id::{self, hex};
use crate::elf::Elf;
use crate::error::Problems;
use crate::search::verified;
use crate::{Settings, Unavailable};

/// How long an empty file in the cache stands for "no server has it". elfutils' default.
const MISS_LIFETIME: Duration = Duration::from_secs(600);
/// Ends a download that trickles without ever falling silent.
const MAX_DOWNLOAD_TIME: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy)]
pub(crate) enum Artifact {
    DebugInfo,
    Executable,
}

pub(crate) struct Debuginfod {
    settings: Settings,
    servers: Vec<Server>,
    agent: OnceLock<Agent>,
}

struct Server {
    url: String,
    /// Why it could not be reached. It is not asked again, or every file would wait for the time-out.
    outage: OnceLock<String>,
}

impl Debuginfod {
    pub fn new(settings: &Settings) -> Self {
        let server = |url: &String| Server { url: url.trim_end_matches('/').into(), outage: OnceLock::new() };
        let servers = settings.debuginfod_urls.iter().map(server).collect();
        Self { settings: settings.clone(), servers, agent: OnceLock::new() }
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
                Err(cause) => {
                    all_answered = false;
                    // The client quotes an address that it cannot use.
                    let url = without_password(&server.url);
                    problems.add(Unavailable::Download { cause: cause.to_string().replace(&server.url, &url), url });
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
    ) -> Result<Option<Elf>, Box<dyn Error>> {
        if let Some(outage) = server.outage.get() {
            return Err(outage.as_str().into());
        }
        let agent = self.agent.get_or_init(|| agent(&self.settings));
        let body = match agent.get(format!("{}/buildid/{}/{kind}", server.url, hex(id))).call() {
            Ok(response) => response.into_body(),
            Err(ureq::Error::StatusCode(404)) => return Ok(None),
            Err(error @ ureq::Error::StatusCode(_)) => return Err(error.into()),
            Err(error) => return Err(server.outage.get_or_init(|| error.to_string()).as_str().into()),
        };
        let unwritable = |path: &Path, error: io::Error| Unavailable::CacheUnwritable {
            path: path.into(),
            cause: error.to_string(),
        };
        let draft =
            cached.and_then(|path| Some((path, problems.note(draft_of(path).map_err(|e| unwritable(path, e)))?)));
        let mut saved = draft.as_ref().map_or_else(tempfile::tempfile, |(_, draft)| draft.file.try_clone())?;
        self.save(body, &mut saved).map_err(|error| format!("the {kind} of {}: {error}", hex(id)))?;
        let file = Elf::read(draft.as_ref().map_or(Path::new(kind), |(path, _)| path), &saved).ok();
        let file = file.filter(|file| file.build_id.as_ref().is_some_and(|found| build_id::matches(id, found)));
        let file = file.ok_or_else(|| format!("its {kind} for {} is not an ELF file with that build id", hex(id)))?;
        if let Some((path, draft)) = draft {
            problems.note(draft.keep().map_err(|error| unwritable(path, error)));
        }
        Ok(Some(file))
    }

    fn save(&self, body: ureq::Body, file: &mut File) -> io::Result<()> {
        let limit = self.settings.debuginfod_max_size;
        if body.content_length().is_some_and(|size| size > limit)
            || io::copy(&mut body.into_reader().take(limit.saturating_add(1)), file)? > limit
        {
            return Err(io::Error::other(format!("larger than the limit of {limit} bytes (DEBUGINFOD_MAXSIZE)")));
        }
        Ok(())
    }
}

fn agent(settings: &Settings) -> Agent {
    // The system's roots, as company servers are signed by authorities of their own.
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but aws-lc takes minutes to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls =
        TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(RootCerts::Specific(roots.into()));
    let silence = Some(settings.debuginfod_timeout.min(MAX_DOWNLOAD_TIME));
    Agent::config_builder()
        .tls_config(tls.build())
        .proxy(settings.debuginfod_uses_proxy.then(ureq::Proxy::try_from_env).flatten())
        .user_agent(concat!("tachy/", env!("CARGO_PKG_VERSION")))
        .timeout_resolve(silence)
        .timeout_connect(silence)
        .timeout_per_read(silence)
        .timeout_per_write(silence)
        .timeout_global(Some(MAX_DOWNLOAD_TIME))
        .build()
        .into()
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

fn without_password(url: &str) -> String {
    match url.split_once("://").zip(url.rsplit_once('@')) {
        Some(((scheme, _), (_, host))) => format!("{scheme}://{host}"),
        None => url.into(),
    }
}
