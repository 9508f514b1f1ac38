//! The flags that come before the command.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::config::Config;
use crate::flags::Action::{Attached, Path, Refused, Switch, Value};
use crate::flags::{self, Flag, Help, PerfFlags, Usage, flag, number, table, word_list};
use crate::notice;

pub(super) const USAGE: Usage =
    Usage { name: "", operands: "COMMAND...", summary: "The flags that come before a command" };

const CACHE_VARIABLE: &str = "PERF_BUILDID_DIR";

#[derive(Default)]
pub(super) struct Global {
    /// `--paginate` or `--no-pager`.
    pub pages: Option<bool>,
    is_verbose: bool,
    build_id_cache: Option<PathBuf>,
    debugfs: Option<PathBuf>,
    log: Option<PathBuf>,
    shows_folder: bool,
}

#[rustfmt::skip]
pub(super) const FLAGS: &[Flag<Global>] = &[
    flag("p paginate", Switch(|o: &mut Global| o.pages = Some(true)), "Use the pager, even for a command that usually does not")
        .differs("perf accepts it and pages no more than usual"),
    flag("no-pager", Switch(|o| o.pages = Some(false)), "Do not use the pager"),
    flag("buildid-dir", Path("DIR", |o, path| o.build_id_cache = Some(path)), "The cache of binaries [~/.debug]"),
    flag("debugfs-dir", Path("DIR", |o, path| o.debugfs = Some(path)), "Find tracefs at DIR/tracing"),
    flag("debug", Value("verbose[=N]", Global::set_debug), "Give the command --verbose")
        .differs("`verbose` and `perf-event-open` give the command `--verbose`; perf's other variables are refused, since they trace its own code"),
    flag("debug-file", Path("FILE", |o: &mut Global, path| o.log = Some(path)), "Write notices and warnings here")
        .differs("the reason for a failure also goes to standard error"),
    flag("exec-path", Attached("DIR", |o: &mut Global, folder| { o.shows_folder = folder.is_none(); Ok(()) }), "Print the folder that the program is in")
        .differs("it prints the program's own folder; tachy runs no helper programs, so `=DIR` has nothing to find"),
    flag("html-path", Refused, "no HTML manual is installed; use `tachy help COMMAND`"),
];

impl Global {
    /// Removes these flags from the front of the arguments, and acts on them. It must run before any thread starts.
    pub fn take(args: &mut Vec<OsString>) -> Result<Self> {
        let mut global = Self::default();
        let has_value = |arg: &OsString| {
            let long = arg.to_str().and_then(|arg| arg.strip_prefix("--"));
            FLAGS.iter().any(|flag| Some(flag.names) == long && matches!(flag.action, Path(..) | Value(..)))
        };
        let mut end = 0;
        while let Some(arg) = args.get(end).filter(|arg| arg.as_encoded_bytes().starts_with(b"-")) {
            if let Some(words) = as_command(arg) {
                args.splice(end..=end, words.iter().map(Into::into));
                break;
            }
            end = args.len().min(end + 1 + usize::from(has_value(arg)));
        }
        let own: Vec<_> = args.drain(..end).collect();
        if own.iter().any(|arg| arg == "--list-cmds") {
            bail!(Help(word_list(super::names())));
        }
        let rest = flags::parse(&USAGE, own, &mut [table(FLAGS, &mut global)])?;
        args.splice(..0, rest);
        global.apply()?;
        Ok(global)
    }

    fn set_debug(&mut self, text: &str) -> Result<()> {
        let (variable, level) = text.split_once('=').unwrap_or((text, "1"));
        ensure!(
            matches!(variable, "verbose" | "perf-event-open"),
            "`{variable}` is not supported; the variables are verbose and perf-event-open"
        );
        self.is_verbose = number::<i32>(level)? > 0;
        Ok(())
    }

    fn apply(&self) -> Result<()> {
        if self.shows_folder {
            let program = std::env::current_exe().context("cannot find the program's own file")?;
            bail!(Help(format!("{}\n", program.parent().unwrap_or(&program).display())));
        }
        if let Some(path) = &self.log {
            let log = tachy_files::overwrite(path)
                .with_context(|| format!("--debug-file: cannot write {}", path.display()))?;
            notice::redirect(log);
        }
        let tracefs = self.debugfs.as_ref().map(|folder| folder.join("tracing"));
        let build_id_cache = self.build_id_cache.clone().or_else(configured_cache);
        for (variable, path) in [(CACHE_VARIABLE, &build_id_cache), ("TRACEFS_PATH", &tracefs)] {
            if let Some(path) = path {
                // SAFETY: there is no other thread yet.
                unsafe { std::env::set_var(variable, path) };
            }
        }
        Ok(())
    }

    /// Adds the flag of the command's own that `--debug` stands for. That of `evlist` chooses another listing.
    pub fn pass_on(&self, command: &str, args: &mut Vec<OsString>) {
        if self.is_verbose && command != "evlist" && PerfFlags::of(command).named("verbose").is_some() {
            args.insert(0, "--verbose".into());
        }
    }
}

/// `buildid.dir`, unless the environment names a cache. No shell has seen it, so `~/` is expanded here.
fn configured_cache() -> Option<PathBuf> {
    if std::env::var_os(CACHE_VARIABLE).is_some_and(|path| !path.is_empty()) {
        return None;
    }
    let path = Config::load_silently().get("buildid.dir", |text| Ok(PathBuf::from(text))).ok()??;
    match (path.strip_prefix("~"), std::env::var_os("HOME")) {
        (Ok(rest), Some(home)) => Some(PathBuf::from(home).join(rest)),
        _ => Some(path),
    }
}

/// The command line that a flag such as `--version` stands for.
fn as_command(arg: &OsString) -> Option<&'static [&'static str]> {
    match arg.to_str()? {
        "-h" | "--help" => Some(&["help"]),
        "-v" | "-V" | "--version" => Some(&["version"]),
        "-vv" => Some(&["version", "--build-options"]),
        _ => None,
    }
}
