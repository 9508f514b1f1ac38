//! Asks one server for files over HTTP.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::{Settings, Unavailable};

/// Ends a download that trickles without ever falling silent.
const MAX_DOWNLOAD_TIME: Duration = Duration::from_secs(3600);
const CHECK_SERVER: &str = "check DEBUGINFOD_URLS, or unset it";
const CHECK_PROXY: &str = "check that and DEBUGINFOD_URLS, or list the server in no_proxy";

pub(super) struct Server {
    url: String,
    route: OnceLock<Result<Route, Unavailable>>,
    /// Why it could not be reached. It is not asked again, or every file would wait for the time-out.
    outage: OnceLock<Unavailable>,
}

struct Route {
    agent: Agent,
    authorization: Option<String>,
    /// The variable that names the proxy.
    proxy: Option<String>,
}

impl Server {
    pub fn new(url: &str) -> Self {
        Self { url: url.trim_end_matches('/').into(), route: OnceLock::new(), outage: OnceLock::new() }
    }

    /// `None` if the server says that it has no such file.
    pub fn get(&self, path: &str, settings: &Settings) -> Result<Option<Body>, Unavailable> {
        if let Some(outage) = self.outage.get() {
            return Err(outage.clone());
        }
        let route = self.route.get_or_init(|| self.find_route(settings)).as_ref().map_err(Clone::clone)?;
        let request = route.agent.get(format!("{}/{path}", self.url));
        match route.authorization.iter().fold(request, |request, value| request.header("authorization", value)).call() {
            Ok(response) => Ok(Some(response.into_body())),
            Err(ureq::Error::StatusCode(404)) => Ok(None),
            Err(error @ ureq::Error::StatusCode(_)) => Err(self.fault(error)),
            Err(error) => {
                let outage = match &route.proxy {
                    Some(variable) => self.problem(format!("{error}, by way of {variable}"), CHECK_PROXY),
                    None => self.fault(error),
                };
                Err(self.outage.get_or_init(|| outage).clone())
            }
        }
    }

    /// A problem that lies with the server.
    pub fn fault(&self, cause: impl ToString) -> Unavailable {
        self.problem(cause.to_string(), CHECK_SERVER)
    }

    fn problem(&self, cause: String, fix: &'static str) -> Unavailable {
        let url = without_password(&self.url);
        // The client quotes an address that it cannot use.
        Unavailable::Download { cause: cause.replace(&self.url, &url), url, fix }
    }

    fn find_route(&self, settings: &Settings) -> Result<Route, Unavailable> {
        let uri: Uri = self.url.parse().map_err(|error| self.fault(error))?;
        let (proxy, variable) =
            settings.proxies.choose(&uri).map_err(|cause| self.problem(cause, CHECK_PROXY))?.unzip();

        // The system's roots, as company servers are signed by authorities of their own.
        let roots = rustls_native_certs::load_native_certs();
        if roots.certs.is_empty() && uri.scheme_str() == Some("https") {
            let reason = roots.errors.first().map_or(String::new(), |error| format!(" ({error})"));
            let fix = "install ca-certificates, or correct SSL_CERT_FILE and SSL_CERT_DIR";
            return Err(self.problem(format!("no root certificates were found{reason}"), fix));
        }
        let roots: Vec<_> = roots.certs.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but aws-lc takes minutes to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(RootCerts::Specific(roots.into()));

        let silence = Some(settings.debuginfod_timeout.min(MAX_DOWNLOAD_TIME));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(proxy)
            .user_agent(concat!("tachy/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(silence)
            .timeout_connect(silence)
            .timeout_per_read(silence)
            .timeout_per_write(silence)
            .timeout_global(Some(MAX_DOWNLOAD_TIME));
        Ok(Route {
            agent: config.build().into(),
            authorization: authorization(&uri),
            proxy: variable.map(String::from),
        })
    }
}

/// ureq would send the user and the password with their escapes.
fn authorization(uri: &Uri) -> Option<String> {
    let (credentials, _) = uri.authority()?.as_str().rsplit_once('@')?;
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    Some(format!("Basic {}", BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&format!("{user}:{password}"))))))
}

fn without_password(url: &str) -> String {
    match url.split_once("://").zip(url.rsplit_once('@')) {
        Some(((scheme, _), (_, host))) => format!("{scheme}://{host}"),
        None => url.into(),
    }
}
