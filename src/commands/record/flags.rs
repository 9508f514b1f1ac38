//! `record`'s flags.

use anyhow::Result;
use tachy_format::{BranchSampleType, SampleType as Field};
use tachy_kernel::Mode;

use super::options::Options;
use super::{registers, values};
use crate::flags::Action::{Attached, Path, Refused, Switch, Toggle, Value};
use crate::flags::{Flag, flag, number};

#[rustfmt::skip]
pub(super) fn all() -> Vec<Flag<Options>> { vec![
    flag("e event", Value("EVENTS", |o, v| { o.settings.events.push(v); Ok(()) }), "what to sample (default: cycles, or else a timer)"),
    flag("filter", Value("FILTER", |o, v| Ok(o.settings.events.filter(v)?)), "keep only these hits of the last -e's tracepoints"),
    flag("exclude-perf", Switch(Options::exclude_self), "leave the recorder's own hits out of the last -e's tracepoints"),
    flag("F freq", Value("HZ|max", |o, v| set(&mut o.frequency, values::frequency(v))), "samples a second (default: 4000, or 999 for the whole stacks of profile and --wall)"),
    flag("strict-freq", Switch(|o| o.sampling().strict_frequency = true), "fail rather than lower a frequency that is over the limit"),
    flag("c count", Value("N", |o, v| set(&mut o.period, values::positive(v))), "sample once in N events"),
    flag("g", Switch(|o| _ = o.call_graph.get_or_insert(o.usual.call_graph)), "record call stacks by frame pointers, unless --call-graph, --wall or `profile` has them unwound"),
    flag::<Options>("call-graph", Value("dwarf[,BYTES]|fp[,DEPTH]|lbr", |o, v| values::call_graph(v, o.usual.copy_size).map(|how| (o.call_graph, o.has_chosen_stacks) = (how, true))), "record call stacks this way; dwarf needs no frame pointers").differs("dwarf copies up to 65528 bytes, not 8192, and unwinds them while recording; --raw-stacks writes the copies"),
    flag("no-call-graph", Switch(|o| (o.call_graph, o.has_chosen_stacks) = (None, true)), "record no call stacks"),
    flag("user-callchains", Switch(|o| o.chain_modes.push(Mode::User)), "leave the kernel's frames out of call stacks"),
    flag("kernel-callchains", Switch(|o| o.chain_modes.push(Mode::Kernel)), "leave user mode's frames out of call stacks"),
    flag("raw-stacks", Switch(|o| o.settings.raw_stacks = true), "with dwarf, write the copies of stacks, as perf does"),
    flag::<Options>("off-cpu", Switch(|o| o.off_cpu = true), "also record where threads wait, as events of their own").differs("it uses context switches, not BPF, and tells blocked from runnable time"),
    flag("wall", Switch(|o| o.wall = true), "record running and waiting together, as one event"),
    flag("b branch-any", Switch(|o| o.sampling().branches |= BranchSampleType::ANY), "record the latest branches with each sample"),
    flag("j branch-filter", Value("KINDS", |o, v| values::branches(v).map(|kinds| o.sampling().branches |= kinds)), "record only these kinds of branch, such as any_call,u"),
    flag("p pid", Value("PID,...", |o, v| values::task_ids(v).map(|ids| o.processes.extend(ids))), "attach to processes"),
    flag("t tid", Value("TID,...", |o, v| values::task_ids(v).map(|ids| o.threads.extend(ids))), "attach to threads"),
    flag("u uid", Value("USER", |o, v| set(&mut o.user, values::user(v))), "attach to a user's processes"),
    flag("a all-cpus", Switch(|o| o.all_cpus = true), "watch every CPU (record's default when there is no command)"),
    flag("C cpu", Value("LIST", |o, v| set(&mut o.cpus, values::cpus(v))), "watch these CPUs, such as 0,2-3"),
    flag("G cgroup", Value("NAME,...", |o, v| append(&mut o.settings.cgroups, v.split(','))), "watch one cgroup, or one for each event"),
    flag("per-thread", Switch(|o| o.per_thread = true), "use a buffer for each thread; new tasks are not followed"),
    flag("i no-inherit", Toggle(|o, on| o.inherit = Some(!on)), "do not follow new threads and children (default with -t)"),
    flag("D delay", Value("MS|-1|MS-MS,...", |o, v| values::delay(v).map(|times| (o.settings.delay, o.settings.switch_times) = times)), "start sampling this late, or at --control's word; or sample in these ranges"),
    flag::<Options>("control", Value("fifo:CTL[,ACK]|fd:CTL[,ACK]", |o, v| set(&mut o.control, Ok(v.into()))), "take enable, disable, evlist, snapshot, ping and stop from here").differs("snapshot starts another file of --switch-output, and every command is answered"),
    flag("all-user", Switch(|o| o.modes.push(Mode::User)), "sample only user mode"),
    flag("all-kernel", Switch(|o| o.modes.push(Mode::Kernel)), "sample only the kernel"),
    flag("d data", Switch(|o| o.sampling().fields |= Field::ADDR | Field::DATA_SRC), "record data addresses, their sources and data mappings"),
    flag("phys-data", Switch(|o| o.sampling().fields |= Field::PHYS_ADDR), "record physical data addresses"),
    flag("data-page-size", Switch(|o| o.sampling().fields |= Field::DATA_PAGE_SIZE), "record the size of each data address's page"),
    flag("code-page-size", Switch(|o| o.sampling().fields |= Field::CODE_PAGE_SIZE), "record the size of each instruction's page"),
    flag("W weight", Switch(|o| o.sampling().fields |= Field::WEIGHT), "record each sample's cost, such as its latency"),
    flag("T timestamp", Switch(|o| o.sampling().fields |= Field::TIME), "record times (always on)"),
    flag("P period", Toggle(Options::set_periods), "record each sample's period, even with -c"),
    flag("R raw-samples", Switch(|o| o.sampling().fields |= Field::RAW), "record raw payloads (always on for tracepoints)"),
    flag("sample-cpu", Switch(|o| o.sampling().fields |= Field::CPU), "record each sample's CPU"),
    flag("sample-identifier", Switch(|o| o.sampling().fields |= Field::IDENTIFIER), "record each sample's event id, even for a lone event"),
    flag("transaction", Switch(|o| o.sampling().fields |= Field::TRANSACTION), "record why each hardware transaction aborted"),
    flag("I intr-regs", Attached("NAME,...|?", |o, v| registers::parse(v, &mut o.lists_registers).map(|mask| o.sampling().interrupt_registers |= mask)), "record the registers at each interrupt; ? lists them"),
    flag::<Options>("user-regs", Attached("NAME,...|?", |o, v| registers::parse(v, &mut o.lists_registers).map(|mask| o.sampling().user_registers |= mask)), "record the registers of user mode").differs("with --call-graph dwarf, all general registers are recorded"),
    flag("all-cgroups", Switch(|o| o.sampling().fields |= Field::CGROUP), "record each sample's cgroup"),
    flag("namespaces", Switch(|o| o.sampling().namespaces = true), "record which namespaces tasks are in"),
    flag("s stat", Switch(|o| o.sampling().thread_counts = true), "record the counts of each new thread and child as it ends"),
    flag("n no-samples", Switch(|o| o.sampling().omit_samples = true), "take no samples, as with -s"),
    flag("running-time", Switch(|o| o.sampling().running_times = true), "record enabled and running times with the counts of :S"),
    flag("switch-events", Switch(|o| o.sampling().switch_events = true), "record context switches"),
    flag("k clockid", Value("CLOCK", |o, v| set(&mut o.sampling().clock, values::clock(v))), "take times from this clock, such as monotonic"),
    flag("o output", Path("FILE", |o, path| o.output = Some(path)), "write here (default: perf.data); for record, - is standard output"),
    flag("z compression-level", Attached("LEVEL", |o, v| values::compression(v).map(|level| o.settings.compression = level)), "compress with zstd, at level 1 to 22 (default: 1)"),
    flag("m mmap-pages", Value("PAGES|SIZE", |o, v| set(&mut o.settings.ring_size, values::ring_size(v))), "each buffer's size, in pages or with B, K, M or G"),
    flag("switch-output", Attached("signal|SIZE|TIME", |o, v| set(&mut o.switch_at, values::switch_at(v.unwrap_or("signal")))), "start another file at SIGUSR2, and at this size or age"),
    flag("switch-output-event", Value("EVENTS", |o, v| { o.switch_events.push(v); Ok(()) }), "start another file at SIGUSR2, and when one of these happens"),
    flag("timestamp-filename", Switch(|o| o.stamps_name = true), "add the time to the file's name"),
    flag("switch-max-files", Value("N", |o, v| set(&mut o.max_files, values::positive(v))), "keep only the last N of those files"),
    flag::<Options>("overwrite", Switch(|o| o.settings.overwrites = true), "hold the latest samples in memory, and write them when a file ends").differs("the recorder holds the records, not the kernel, so every sample keeps its mappings"),
    flag("max-size", Value("SIZE", |o, v| set(&mut o.settings.max_size, values::size(v))), "stop after writing this much, such as 100M"),
    flag("no-symbols", Toggle(|o, on| o.settings.omit_symbols = on), "keep no names in the recording"),
    flag("B no-buildid", Toggle(|o, on| o.sampling().omit_build_ids = on), "record no build ids"),
    flag::<Options>("N no-buildid-cache", Toggle(|o, on| o.fills_cache = Some(!on)), "keep no copies of binaries (default; --buildid-cache keeps them)").differs("it is the default, since the recording holds its names"),
    flag("buildid-all", Switch(|o| (o.sampling().omit_build_ids, o.fills_cache) = (false, o.fills_cache.or(Some(true)))), "also keep every mapped file in the build id cache"),
    flag::<Options>("buildid-mmap", Switch(|o| o.sampling().omit_build_ids = false), "record build ids with the mappings (default)").differs("it is the default, and the header lists the ids too"),
    flag("kcore", Switch(|o| o.settings.copies_kernel = true), "write a folder that also has the running kernel's code, for perf annotate"),
    flag("synth", Value("no|all|task|mmap|cgroup", |o, v| values::synthesis(v).map(|kinds| o.settings.synthesis = kinds)), "which records to make up for what is running already (default: all)"),
    flag("r realtime", Value("PRIORITY", |o, v| values::priority(v).map(|priority| o.settings.priority = priority)), "empty the buffers at this SCHED_FIFO priority"),
    flag("affinity", Value("node|cpu", |o, v| values::affinity(v).map(|place| o.settings.affinity = place)), "empty each buffer from its own NUMA node or CPU"),
    flag::<Options>("threads", Attached("cpu|core|package|numa|CPUS/CPUS:...", |o, v| values::readers(v).map(|lists| o.settings.affinity = lists.unwrap_or(o.settings.affinity.clone()))), "with lists, empty the buffers of the first CPUs from the second").differs("one thread empties all buffers and another writes one file, since stacks are unwound in time order; lists of CPUs still say where the first runs"),
    flag("no-buffering", Switch(|o| o.sampling().is_unbuffered = true), "write each sample as it comes"),
    flag("dry-run", Switch(|o| o.is_dry_run = true), "check the flags and the events' names, and record nothing"),
    flag("q quiet", Switch(|o| o.quiet = true), "print no notices or warnings"),
    flag("v verbose", Switch(|o| (o.verbose, o.verbosity) = (true, o.verbosity + 1)), "also print the events and buffers that were used; -vvv says when recording has started"),
    flag("aio", Attached("N", |_, v| v.map_or(Ok(0), number::<u32>).map(drop)), "write without holding up the buffers (always so)"),
    flag("timestamp-boundary", Switch(|_| ()), "note the times of the first and last samples (always so)"),
    flag("no-bpf-event", Switch(|_| ()), "record no BPF programs (none ever are)"),
    flag::<Options>("tail-synthesize", Switch(|_| ()), "keep names and mappings for the end too (always so)").differs("every file starts with the tasks and mappings that its samples need, so none are made up at its end"),
    flag::<Options>("mmap-flush", Value("BYTES", |_, v| values::size(v).or_else(|_| number(v)).map(drop)), "for perf's sake; records are written in batches").differs("buffers are always emptied, and their records written in batches"),
    flag::<Options>("num-thread-synthesize", Value("N", |_, v| number::<u32>(v).map(drop)), "for perf's sake; /proc is read on one thread").differs("/proc is read on one thread, with the same result"),
    flag::<Options>("proc-map-timeout", Value("MS", |_, v| number::<u32>(v).map(drop)), "for perf's sake; all mappings are read").differs("a process's mappings are never cut short"),
    flag::<Options>("vmlinux", Value("FILE", |_, v| values::readable(v)), "for perf's sake; give it to report or annotate").differs("the kernel's names and build id come from the running kernel"),
    flag("no-timestamp", Refused, "samples are put in order by their times, so they always have them"),
    flag("debuginfod", Refused, "a slow server would lose samples, so nothing is fetched while recording; set DEBUGINFOD_URLS when reading"),
    flag("S snapshot aux-sample", Refused, "hardware traces cannot be recorded"),
    flag("setup-filter", Refused, "it needs BPF; --filter takes the kernel's filters on tracepoints"),
    flag("pfm-events", Refused, "libpfm is not linked; use -e, for which `tachy list` has the names"),
] }

fn set<T>(option: &mut Option<T>, value: Result<T>) -> Result<()> {
    value.map(|value| *option = Some(value))
}

fn append<'a>(list: &mut Vec<String>, texts: impl IntoIterator<Item = &'a str>) -> Result<()> {
    list.extend(texts.into_iter().map(Into::into));
    Ok(())
}
