//! The flags of `probe`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use tachy_probe::{Limits, LineRange, Search, Spec, Subject};

use super::USAGE;
use crate::flags::Action::{Optional, Path, Switch, Toggle, Value};
use crate::flags::{self, Flag, UsageError, flag, number, table};

/// What to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Add,
    Define,
    Delete,
    List,
    Functions,
    Lines,
    Variables,
}

/// A probe, with the target that was named before it.
pub(super) struct Wanted {
    pub text: String,
    pub spec: Spec,
    pub subject: Option<Subject>,
}

#[derive(Default)]
pub(super) struct Options {
    action: Option<Action>,
    pub probes: Vec<Wanted>,
    pub lines: Option<LineRange>,
    /// The rules of -d, -l, -F and --filter.
    pub filters: Vec<String>,
    /// The latest -x or -m.
    pub subject: Option<Subject>,
    pub limits: Limits,
    vmlinux: Option<PathBuf>,
    source: Option<PathBuf>,
    symfs: Option<PathBuf>,
    namespace: Option<u32>,
    pub force: bool,
    pub dry_run: bool,
    pub quiet: bool,
    pub verbose: bool,
    pub cache: bool,
    pub bootconfig: bool,
    pub externs: bool,
    pub ranges: bool,
    pub keep_mangled: bool,
    pub demangle_kernel: bool,
}

pub(crate) const FLAGS: &[Flag<Options>] = &[
    flag(
        "a add",
        Value("PROBE", |o: &mut Options, text| o.want(Action::Add, text)),
        "Add [[GROUP:]EVENT=]FUNC[@SRC][+OFF|:LINE|;PATTERN|%return] or SRC:LINE or %MARKER, then any arguments",
    )
    .differs("a line gets one probe for each copy of it, and a place inside an instruction is refused"),
    flag(
        "D definition",
        Value("PROBE", |o: &mut Options, text| o.want(Action::Define, text)),
        "Print what tracefs would be given",
    )
    .differs(
        "as for --add; a program's global variables are fetched by file offset, since the kernel refuses perf's form",
    ),
    flag(
        "d del",
        Value("[GROUP:]EVENT", |o: &mut Options, rule| o.filter(Action::Delete, Some(rule))),
        "Remove probes; takes globs",
    ),
    flag(
        "l list",
        Optional("[GROUP:]EVENT", |o: &mut Options, rule| o.filter(Action::List, rule)),
        "List probes; takes globs",
    ),
    flag(
        "F funcs",
        Optional("FILTER", |o: &mut Options, rule| o.filter(Action::Functions, rule)),
        "List the functions that can be probed",
    )
    .differs("variables and pieces of functions are left out, and so are C++ return types"),
    flag(
        "L line",
        Value("FUNC|SRC[:FIRST[+COUNT|-LAST]]", |o: &mut Options, text| {
            ensure!(o.lines.replace(LineRange::parse(text)?).is_none(), "give it once");
            o.choose(Action::Lines)
        }),
        "Show source lines, with a number on those that can be probed",
    )
    .differs("every function of the name is shown, and lines that only call an inlined function have numbers too"),
    flag(
        "V vars",
        Value("POINT", |o: &mut Options, text| o.want(Action::Variables, text)),
        "List the variables that can be read there",
    )
    .differs("types are spelled as in the source: `long`, not `long int`"),
    flag(
        "x exec",
        Path("FILE", |o, path| o.subject = Some(Subject::Program(path))),
        "The program or library to probe: a path, or a name such as python3 or libc",
    ),
    flag(
        "m module",
        Path("NAME|FILE", |o, path| o.subject = Some(Subject::Module(path))),
        "The kernel module to probe",
    ),
    flag("k vmlinux", Path("FILE", |o, path| o.vmlinux = Some(path)), "The kernel's image, with its debug information"),
    flag("s source", Path("DIR", |o, path| o.source = Some(path)), "Where the source files are"),
    flag("symfs", Path("DIR", |o, path| o.symfs = Some(path)), "Look for symbols and debug files under this folder"),
    flag(
        "target-ns",
        Value("PID", |o, pid| number(pid).map(|pid| o.namespace = Some(pid))),
        "Paths are those of this process, as in a container",
    ),
    flag("f force", Toggle(|o, on| o.force = on), "Number an event whose name is taken"),
    flag("n dry-run", Toggle(|o, on| o.dry_run = on), "Add and remove nothing"),
    flag("no-inlines", Toggle(|o, on| o.limits.skips_inlined = on), "Leave out inlined copies of functions"),
    flag(
        "max-probes",
        Value("N", |o, text| {
            o.limits.max_probes = Some(number(text)?).filter(|most| *most > 0).unwrap_or(Limits::default().max_probes);
            Ok(())
        }),
        "The most places for one probe (default 128)",
    ),
    flag(
        "filter",
        Value("FILTER", |o, rule| {
            o.filters.push(rule.into());
            Ok(())
        }),
        "For -F and -V, globs joined by !, & and | (default for -F: !_*)",
    ),
    flag("externs", Toggle(|o, on| o.externs = on), "For -V, list global variables too"),
    flag("range", Toggle(|o, on| o.ranges = on), "For -V, show at which offsets each variable can be had"),
    flag("cache", Toggle(|o, on| o.cache = on), "Keep added probes in the build-id cache; -l and -d act on that"),
    flag("bootconfig", Toggle(|o: &mut Options, on| o.bootconfig = on), "For -D, print kprobes as boot configuration")
        .differs("the key is `probes`, which the kernel reads, and return probes keep their mark"),
    flag("no-demangle", Toggle(|o, on| o.keep_mangled = on), "For -F, show a program's names as the linker has them"),
    flag("demangle-kernel", Toggle(|o, on| o.demangle_kernel = on), "For -F, demangle the kernel's names"),
    flag("q quiet", Toggle(|o, on| o.quiet = on), "Print no messages but errors"),
    flag("v verbose", Switch(|o| o.verbose = true), "Show each definition that is added"),
];

impl Options {
    pub fn parse(args: Vec<OsString>) -> Result<(Action, Self)> {
        let mut options = Self::default();
        let mut words = flags::parse(&USAGE, args.clone(), &mut [table(FLAGS, &mut options)])?;
        // A flag may follow the probe, but an argument such as -8(%sp) is none.
        let is_flag = |word: &OsString| matches!(word.as_encoded_bytes(), [b'-', b'-', ..] | [b'-', b'a'..=b't' | b'v'..=b'z' | b'A'..=b'Z', ..]);
        let mut from = 0;
        while let Some(at) = words.iter().skip(from).position(is_flag).filter(|_| !args.contains(&"--".into())) {
            from += at;
            let rest = flags::parse(&USAGE, words.split_off(from), &mut [table(FLAGS, &mut options)])?;
            words.extend(rest);
        }
        let action = options.finish(words).map_err(|error| UsageError(format!("{error}; see `tachy probe --help`")))?;
        Ok((action, options))
    }

    fn choose(&mut self, action: Action) -> Result<()> {
        ensure!(
            *self.action.get_or_insert(action) == action,
            "give only one of a probe to add, -D, -d, -l, -F, -L and -V"
        );
        Ok(())
    }

    fn want(&mut self, action: Action, text: &str) -> Result<()> {
        self.probes.push(Wanted { text: text.into(), spec: Spec::parse(text)?, subject: self.subject.clone() });
        self.choose(action)
    }

    fn filter(&mut self, action: Action, rule: Option<&str>) -> Result<()> {
        self.filters.extend(rule.map(String::from));
        self.choose(action)
    }

    fn finish(&mut self, mut words: Vec<OsString>) -> Result<Action> {
        if self.subject.is_none() && words.first().is_some_and(|first| first.as_encoded_bytes().starts_with(b"/")) {
            let path = PathBuf::from(words.remove(0));
            let is_module =
                path.iter().next_back().is_some_and(|name| name.to_string_lossy().split('.').nth(1) == Some("ko"));
            self.subject = Some(if is_module { Subject::Module(path) } else { Subject::Program(path) });
        }
        if !words.is_empty() {
            self.want(Action::Add, &Vec::from_iter(words.iter().map(|word| word.to_string_lossy())).join(" "))?;
        }
        if self.subject.is_some() && self.probes.last().is_some_and(|last| last.subject != self.subject) {
            ensure!(self.probes.iter().all(|probe| probe.subject.is_none()), "the last -x or -m has no probe after it");
            self.probes.iter_mut().for_each(|probe| probe.subject.clone_from(&self.subject));
        }
        let Some(action) = self.action else { bail!("give a probe to add, or one of -D, -d, -l, -F, -L and -V") };
        let has_arguments = self.probes.iter().any(|probe| !probe.spec.arguments().is_empty());
        ensure!(!(self.quiet && self.verbose), "give only one of -q and -v");
        ensure!(!(action == Action::Variables && has_arguments), "-V takes a place without arguments");
        ensure!(
            !(action == Action::List && self.subject.is_some()),
            "-l takes no -x or -m, but a glob such as 'probe_app:*'"
        );
        ensure!(!self.bootconfig || action == Action::Define, "--bootconfig goes with -D");
        ensure!(!(self.externs || self.ranges) || action == Action::Variables, "--externs and --range go with -V");
        ensure!(
            !self.cache || matches!(action, Action::Add | Action::Delete | Action::List),
            "--cache goes with adding, -d or -l"
        );
        let is_filtered = !matches!(action, Action::Add | Action::Define | Action::Lines);
        ensure!(self.filters.is_empty() || is_filtered, "--filter goes with -F or -V");
        Ok(action)
    }

    pub fn search(&self, action: Action) -> Result<Search> {
        let root = self.namespace.map(|pid| PathBuf::from(format!("/proc/{pid}/root")));
        for (flag, path) in
            [("-k", &self.vmlinux), ("-s", &self.source), ("--symfs", &self.symfs), ("--target-ns", &root)]
        {
            if let Some((path, Err(error))) = path.as_ref().map(|path| (path, path.metadata())) {
                bail!("{flag}: {}: {error}; correct it, or leave {flag} out", path.display());
            }
        }
        let mut search = Search::from_environment();
        (search.settings.vmlinux, search.settings.symfs) = (self.vmlinux.clone(), self.symfs.clone());
        let allows_other_kernel = !matches!(action, Action::Add | Action::List);
        Ok(Search { root, source: self.source.clone(), allows_other_kernel, ..search })
    }
}
