//! `tachy buildid-cache`.

mod markers;
mod place;
mod recorded;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
pub(crate) use place::cache;
pub(crate) use recorded::{keep_files_of, keep_vdso, loader_for};
use tachy_render::inspect::build_id_text;
use tachy_render::printable;
use tachy_symbols::Settings;
use tachy_symbols::cache::{Build, Cache};

use crate::config::Config;
use crate::exit::Exit;
use crate::flags::Action::{Attached, Path as PathValue, Refused, Switch, Toggle, Value};
use crate::flags::{self, Flag, Usage, UsageError, flag, number, table};
use crate::input::{FORCE_HELP, Input};
use crate::list_file;
use crate::notice::notice;
use crate::terminal::print;

pub(crate) const USAGE: Usage =
    Usage { name: "buildid-cache", operands: "", summary: "Keep copies of programs and libraries by build id" };

/// As `--debuginfod`'s value: the servers in `DEBUGINFOD_URLS`.
const SYSTEM_SERVERS: &str = "system";

#[derive(Default)]
struct Options {
    add: Vec<PathBuf>,
    remove: Vec<PathBuf>,
    purge: Vec<PathBuf>,
    update: Vec<PathBuf>,
    missing: Option<PathBuf>,
    purges_all: bool,
    lists: bool,
    servers: Option<String>,
    pid: Option<i32>,
    verbose: bool,
    is_forced: bool,
}

#[rustfmt::skip]
const FLAGS: &[Flag<Options>] = &[
    flag("a add", PathValue("FILE,...", |o: &mut Options, list| o.add.push(list)), "Copy these files, and their debug files, into the cache")
        .differs("files are copied and never hard-linked, and one that cannot be added gives exit status 1"),
    flag("u update", PathValue("FILE,...", |o, list| o.update.push(list)), "The same, in place of cached files of the same build"),
    flag("r remove", PathValue("FILE,...", |o, list| o.remove.push(list)), "Remove the builds that these files are now"),
    flag("p purge", PathValue("FILE,...", |o, list| o.purge.push(list)), "Remove every build that came from these paths"),
    flag("P purge-all", Toggle(|o, on| o.purges_all = on), "Remove every build"),
    flag("l list", Toggle(|o, on| o.lists = on), "List the builds that are still at their paths; with -v, all"),
    flag("M missing", PathValue("FILE", |o, path| o.missing = Some(path)), "List the builds that this recording names and the cache lacks"),
    flag("debuginfod", Attached("URLS", |o, v| { o.servers = Some(v.unwrap_or(SYSTEM_SERVERS).into()); Ok(()) }), "Download the debug files of what is added [DEBUGINFOD_URLS]"),
    flag("target-ns", Value("PID", |o, v| number(v).map(|pid| o.pid = Some(pid))), "Take paths as this process sees them"),
    flag("f force", Switch(|o| o.is_forced = true), FORCE_HELP),
    flag("v verbose", Toggle(|o, on| o.verbose = on), "Say what is done"),
    flag("k kcore", Refused, "a copy of the kernel's memory serves to decode Intel PT and CoreSight; tachy reads kernel code from vmlinux"),
];

pub(crate) fn run(args: Vec<OsString>) -> Result<Exit> {
    let mut options = Options::default();
    flags::parse(&USAGE, args, &mut [table(FLAGS, &mut options)])?;
    let Options { add, remove, purge, update, missing, .. } = &options;
    let acts = options.purges_all || missing.is_some() || [add, remove, purge, update].iter().any(|it| !it.is_empty());
    match (options.lists, acts) {
        (true, true) => bail!(UsageError("-l goes with no other action; run it on its own".into())),
        (false, false) => bail!(UsageError(
            "say what to do, with -a, -u, -r, -p, -P, -l or -M; see `tachy buildid-cache --help`".into()
        )),
        (true, false) => return list(&cache()?, options.verbose),
        (false, true) => {}
    }
    let keeper = Keeper { cache: cache()?, settings: search_settings(&options)?, options: &options };
    let mut is_done = keeper.each(add, "add", |path| keeper.add(path))?;
    is_done &= keeper.each(remove, "remove", |path| keeper.remove(path))?;
    is_done &= keeper.each(purge, "purge", |path| keeper.purge(path))?;
    if options.purges_all {
        keeper.purge_all().with_context(|| format!("cannot empty {}", keeper.cache.root().display()))?;
    }
    let recording = missing.clone().map(|path| Input::at(path).forced(options.is_forced));
    let exit = recording.map_or(Ok(Exit::SUCCESS), |input| recorded::print_missing(input, &keeper.cache))?;
    is_done &= keeper.each(update, "update", |path| keeper.update(path))?;
    Ok(if is_done { exit } else { Exit::FAILURE })
}

fn list(cache: &Cache, with_replaced: bool) -> Result<Exit> {
    let all = cache.list().with_context(|| format!("cannot list {}", cache.root().display()))?;
    let shown = all.iter().filter(|cached| with_replaced || cached.is_current());
    let lines = shown.map(|it| format!("{} {}\n", build_id_text(&it.id), printable(&it.path.to_string_lossy())));
    print(&lines.collect::<String>()).map(|()| Exit::SUCCESS)
}

/// Where debug files are looked for. As in perf, no server is asked unless the flag or the config file says so.
fn search_settings(options: &Options) -> Result<Settings> {
    let configured = Config::load()?.get("buildid-cache.debuginfod", |text| Ok(text.to_owned()))?;
    let usual = Settings::from_environment();
    let debuginfod_urls = match options.servers.as_deref().or(configured.as_deref()) {
        Some(SYSTEM_SERVERS) => usual.debuginfod_urls.clone(),
        Some("off") | None => Vec::new(),
        Some(urls) => urls.split_whitespace().map(String::from).collect(),
    };
    let symfs = options.pid.map(place::root_of);
    if let Some(root) = &symfs {
        root.metadata()
            .with_context(|| format!("--target-ns needs a running process of this user's: {}", root.display()))?;
    }
    Ok(Settings { symfs, debuginfod_urls, build_id_cache: None, ..usual })
}

struct Keeper<'a> {
    cache: Cache,
    settings: Settings,
    options: &'a Options,
}

impl Keeper<'_> {
    /// Acts on every file of some lists, whatever comes of the others. Returns whether all went well.
    fn each(&self, lists: &[PathBuf], verb: &str, act: impl Fn(&Path) -> Result<()>) -> Result<bool> {
        let mut is_done = true;
        for list in lists {
            for path in list_file::items(list.as_os_str())? {
                let result = act(path.as_ref());
                is_done &=
                    result.map_err(|cause| notice(format_args!("cannot {verb} {}: {cause:#}", path.display()))).is_ok();
            }
        }
        Ok(is_done)
    }

    fn tell(&self, done: &str, id: &[u8], path: &Path) {
        if self.options.verbose {
            notice(format_args!("{done} {} {}", build_id_text(id), path.display()));
        }
    }

    fn build_at(&self, path: &Path, settings: &Settings) -> Result<Build> {
        let (file, real) = place::open(path, self.options.pid)?;
        Build::of_file(&real, &file, settings)?.context("it has no build id; link it with -Wl,--build-id")
    }

    /// A build is kept once, so a stripped copy that came first stays.
    fn add(&self, path: &Path) -> Result<()> {
        let build = self.build_at(path, &self.settings)?;
        let done = if self.cache.has(&build.id) { "already had (-u replaces it)" } else { "added" };
        self.store(build, done, Cache::add)
    }

    fn update(&self, path: &Path) -> Result<()> {
        self.store(self.build_at(path, &self.settings)?, "updated", Cache::update)
    }

    fn store(&self, mut build: Build, done: &str, store: fn(&Cache, &Build) -> std::io::Result<()>) -> Result<()> {
        build.parts.extend(markers::list_of(&build.path, &self.settings));
        store(&self.cache, &build).with_context(|| format!("writing in {}", self.cache.root().display()))?;
        self.tell(done, &build.id, &build.path);
        Ok(())
    }

    fn remove(&self, path: &Path) -> Result<()> {
        let build = self.build_at(path, &Settings::default());
        let build = build.map_err(|cause| anyhow!("{cause}; -p removes a path's builds without reading it"))?;
        self.tell(if self.cache.remove(&build.id)? { "removed" } else { "did not have" }, &build.id, &build.path);
        Ok(())
    }

    fn purge(&self, path: &Path) -> Result<()> {
        let is_name = path.as_os_str().as_bytes().starts_with(b"[");
        let real = if is_name { path.into() } else { place::real_path(path, self.options.pid)? };
        self.cache.purge(&real)?.iter().for_each(|id| self.tell("removed", id, &real));
        Ok(())
    }

    fn purge_all(&self) -> Result<()> {
        for cached in self.cache.list()? {
            self.cache.remove(&cached.id)?;
            self.tell("removed", &cached.id, &cached.path);
        }
        Ok(())
    }
}
