//! What the caller tells the loader.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::Proxies;

/// Where to look and how to spell names. The default uses no network and no folder of the user's.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The folder that stands for the recorded machine's root.
    pub symfs: Option<PathBuf>,
    /// A copy of the recorded machine's `/proc/kallsyms`.
    pub kallsyms: Option<PathBuf>,
    /// The recorded kernel's ELF image.
    pub vmlinux: Option<PathBuf>,
    /// Whether the kernel's image is left unread, even one that is given, so that names come from kallsyms.
    pub ignores_vmlinux: bool,
    /// Whether Rust and C++ names are demangled.
    pub demangle: bool,
    /// The same for the kernel and its modules, if it is not as for the rest.
    pub demangle_kernel: Option<bool>,
    /// Whether demangled C++ names keep their parameters and clone suffixes.
    pub parameters: bool,
    /// perf's build-id cache. With `symfs`, its `.debug` folder is used instead.
    pub build_id_cache: Option<PathBuf>,
    /// The debuginfod servers to ask, in order.
    pub debuginfod_urls: Vec<String>,
    /// The debuginfod client cache. Without one, downloads last as long as their [`Binary`](crate::Binary).
    pub debuginfod_cache: Option<PathBuf>,
    /// How long a debuginfod server may stay silent.
    pub debuginfod_timeout: Duration,
    /// The largest download, in bytes.
    pub debuginfod_max_size: u64,
    /// The proxies that downloads go through.
    pub proxies: Proxies,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            symfs: None,
            kallsyms: None,
            vmlinux: None,
            ignores_vmlinux: false,
            demangle: true,
            demangle_kernel: None,
            parameters: false,
            build_id_cache: None,
            debuginfod_urls: Vec::new(),
            debuginfod_cache: None,
            debuginfod_timeout: Duration::from_secs(90),
            debuginfod_max_size: 16 << 30,
            proxies: Proxies::default(),
        }
    }
}

impl Settings {
    /// The defaults, plus the caches and servers that perf and debuginfod clients take from the environment.
    pub fn from_environment() -> Self {
        Self::from_variables(|name| std::env::var_os(name))
    }

    fn from_variables(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let path = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let text = |name: &str| variable(name).unwrap_or_default().to_string_lossy().into_owned();
        let positive = |name| text(name).trim().parse::<u64>().ok().filter(|&number| number > 0);
        let in_home = |name| Some(path("HOME")?.join(name));
        let user_cache = path("XDG_CACHE_HOME").or_else(|| in_home(".cache"));
        let default = Self::default();
        Self {
            build_id_cache: path("PERF_BUILDID_DIR").or_else(|| in_home(".debug")),
            // The list may also hold directives such as `ima:enforcing`.
            debuginfod_urls: text("DEBUGINFOD_URLS")
                .split_whitespace()
                .filter(|word| !word.starts_with("ima:"))
                .map(String::from)
                .collect(),
            debuginfod_cache: path("DEBUGINFOD_CACHE_PATH").or_else(|| Some(user_cache?.join("debuginfod_client"))),
            debuginfod_timeout: positive("DEBUGINFOD_TIMEOUT").map_or(default.debuginfod_timeout, Duration::from_secs),
            debuginfod_max_size: positive("DEBUGINFOD_MAXSIZE").unwrap_or(default.debuginfod_max_size),
            proxies: Proxies::from_variables(text),
            ..default
        }
    }
}

/// What the recording says of the kernel that it was made on.
#[derive(Clone, Debug, Default)]
pub struct RecordedKernel {
    /// The kernel's build id.
    pub build_id: Option<Vec<u8>>,
    /// As `uname -r` prints it.
    pub release: Option<String>,
    /// As `uname -m` prints it.
    pub arch: Option<String>,
    /// A symbol and its address, such as `_text`, from the kernel's mmap record. Address 0 means that it was hidden.
    pub reference: Option<(String, u64)>,
}

impl RecordedKernel {
    /// Whether it is the same build as the kernel that is running now.
    pub fn is_running(&self) -> bool {
        crate::host::is_running(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(variables: &[(&str, &str)]) -> Settings {
        Settings::from_variables(|name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    #[test]
    fn caches_default_to_the_home_folder() {
        let settings = settings(&[("HOME", "/h"), ("PERF_BUILDID_DIR", "")]);
        assert_eq!(settings.build_id_cache, Some("/h/.debug".into()));
        assert_eq!(settings.debuginfod_cache, Some("/h/.cache/debuginfod_client".into()));
        assert!(settings.debuginfod_urls.is_empty());
    }

    #[test]
    fn variables_override_the_defaults() {
        let settings = settings(&[
            ("HOME", "/h"),
            ("PERF_BUILDID_DIR", "/ids"),
            ("XDG_CACHE_HOME", "/c"),
            ("DEBUGINFOD_URLS", " ima:ignore http://127.0.0.1:1/  http://127.0.0.1:2\n"),
            ("DEBUGINFOD_TIMEOUT", "5"),
            ("DEBUGINFOD_MAXSIZE", "1000"),
        ]);
        assert_eq!(settings.build_id_cache, Some("/ids".into()));
        assert_eq!(settings.debuginfod_cache, Some("/c/debuginfod_client".into()));
        assert_eq!(settings.debuginfod_urls, ["http://127.0.0.1:1/", "http://127.0.0.1:2"]);
        assert_eq!((settings.debuginfod_timeout.as_secs(), settings.debuginfod_max_size), (5, 1000));
    }
}
