//! How whole commands differ from perf's, whatever their flags.

/// Commands, separated by commas, and the difference in Markdown.
#[rustfmt::skip]
const DIFFERENCES: &[(&str, &str)] = &[
    ("annotate", "instructions are decoded in process, and some are spelled otherwise; see [annotate](annotate.md#differences-from-perf-612)"),
    ("archive", "it also takes files from where they were recorded, and names those that it cannot find; see [archives](files.md#archives)"),
    ("bench", "there are only `sched messaging` and `sched pipe`"),
    ("buildid-cache", "files are copied, where perf makes hard links; see [the cache](files.md#the-build-id-cache)"),
    ("c2c, c2c record, mem, mem record", "without PEBS, IBS or SPE they record an estimate, where perf fails; see [estimates](memory-estimates.md)"),
    ("c2c report, mem report", "they begin with an overview, and weigh samples otherwise; see [memory](memory.md#differences-from-perf-612)"),
    ("check, check feature, version", "a feature is on if tachy does the job that perf needs it for; see [features](drop-in.md#features)"),
    ("config", "setting a key keeps the file's comments and layout; see [the config file](config.md)"),
    ("data, data convert", "copies of stacks are unwound, and a cut stack is marked; see [JSON](files.md#json)"),
    ("diff", "it also says how the configurations differ, and marks sampling noise; see [diff](diff.md#differences-from-perf-612)"),
    ("help", "the help is built in, and opens no manual page; `man` shows [those](install.md#man-pages)"),
    ("kallsyms", "it lists every symbol of a name, where perf finds one or none"),
    ("list", "it marks the events that cannot be opened, and has its own definitions; see [the catalogue](catalogue.md)"),
    ("lock contention, lock report", "waits come from tracepoints, never BPF, and callers are chosen otherwise; see [locks](lock.md#differences-from-perf)"),
    ("record", "it unwinds `dwarf` stacks as it records, and keeps names in the file rather than binaries in a cache; see [recording](record.md)"),
    ("report", "the interactive view is tachy's own, and text differs in details; see [report](report.md#differences-from-perf-612)"),
    ("sched latency, sched timehist", "tasks that exit and the ends of a recording are counted otherwise; see [scheduling](sched.md#differences-from-perf)"),
    ("script", "more frames are named, and a cut stack is marked; see [script](script.md#differences-from-perf-612)"),
    ("stat, stat record, stat report", "a hybrid CPU's counts are not scaled up, and rates are tachy's own; see [counting](stat.md)"),
    ("test, test list", "the checks are of this machine, not of perf's code; see [self-checks](self-test.md)"),
    ("top", "the view and its keys are tachy's own; see [top](top.md)"),
    ("trace", "strings are read without BPF, so some show as addresses; see [strings](trace.md#strings)"),
];

pub(super) fn of_command(name: &str) -> Option<&'static str> {
    DIFFERENCES.iter().find(|(names, _)| names.split(", ").any(|own| own == name)).map(|(_, reason)| *reason)
}
