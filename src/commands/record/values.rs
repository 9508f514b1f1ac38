//! The values that `record`'s flags take.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tachy_format::BranchSampleType as Branches;
use tachy_kernel::{Affinity, CallGraph, LARGEST_COPY, Rate, page_size};
use tachy_recorder::Synthesis;

use crate::flags::{number, suggestion};

/// The kernel takes the top bit of a period for a sign.
const MAX_PERIOD: u64 = i64::MAX as u64;
const MAX_RING_SIZE: usize = 4 << 30;
const MAX_ZSTD_LEVEL: i32 = 22;

const CLOCKS: [(&str, i32); 9] = [
    ("monotonic", libc::CLOCK_MONOTONIC),
    ("mono", libc::CLOCK_MONOTONIC),
    ("monotonic_raw", libc::CLOCK_MONOTONIC_RAW),
    ("raw", libc::CLOCK_MONOTONIC_RAW),
    ("realtime", libc::CLOCK_REALTIME),
    ("real", libc::CLOCK_REALTIME),
    ("boottime", libc::CLOCK_BOOTTIME),
    ("boot", libc::CLOCK_BOOTTIME),
    ("tai", libc::CLOCK_TAI),
];

/// The kinds of branch that `-j` spells otherwise than the kernel's header.
const BRANCH_SPELLINGS: [(&str, Branches); 8] = [
    ("u", Branches::USER),
    ("k", Branches::KERNEL),
    ("any_ret", Branches::ANY_RETURN),
    ("ind_jmp", Branches::IND_JUMP),
    ("stack", Branches::CALL_STACK),
    ("save_type", Branches::TYPE_SAVE),
    ("priv", Branches::PRIV_SAVE),
    ("counter", Branches::COUNTERS),
];

pub(super) fn positive(text: &str) -> Result<u64> {
    let value = number(text)?;
    ensure!((1..=MAX_PERIOD).contains(&value), "must be from 1 to {MAX_PERIOD}");
    Ok(value)
}

pub(super) fn frequency(text: &str) -> Result<Rate> {
    if text.eq_ignore_ascii_case("max") { Ok(Rate::MaxFrequency) } else { positive(text).map(Rate::Frequency) }
}

/// `usual_size` is that of `dwarf` alone.
pub(super) fn call_graph(text: &str, usual_size: u32) -> Result<Option<CallGraph>> {
    let (method, depth) = text.split_once(',').map_or((text, None), |(method, depth)| (method, Some(depth.trim())));
    Ok(match (&method.trim().to_lowercase()[..], depth) {
        ("fp", Some("defer")) => Some(CallGraph::Deferred),
        ("fp", depth) => Some(CallGraph::FramePointers(depth.map(number).transpose()?)),
        ("lbr", None) => Some(CallGraph::Lbr),
        ("no" | "none", None) => None,
        ("dwarf", size) => Some(CallGraph::Copy(size.map_or(Ok(usual_size), copy_size)?)),
        _ => bail!("`{text}` is not fp, fp,DEPTH, fp,defer, dwarf, dwarf,BYTES or lbr"),
    })
}

pub(super) fn copy_size(text: &str) -> Result<u32> {
    let size = text.strip_prefix("0x").map_or_else(|| number(text).ok(), |hex| u32::from_str_radix(hex, 16).ok());
    let size = size.filter(|size| (1..=LARGEST_COPY).contains(size));
    size.with_context(|| format!("the kernel copies 1 to {LARGEST_COPY} bytes of a stack"))
}

pub(super) fn branches(text: &str) -> Result<Branches> {
    let spelling = |(name, kind): (&str, Branches)| {
        let other = BRANCH_SPELLINGS.iter().find(|(_, other)| *other == kind);
        (other.map_or_else(|| name.to_lowercase(), |(name, _)| name.to_string()), kind)
    };
    let known: Vec<_> = Branches::all().iter_names().map(spelling).collect();
    let kinds = text.split(',').map(|name| named("kind of branch", name, &known)).collect::<Result<Branches>>()?;
    let details = Branches::NO_FLAGS | Branches::NO_CYCLES | Branches::TYPE_SAVE | Branches::HW_INDEX;
    let no_kind = Branches::USER | Branches::KERNEL | Branches::HV | Branches::PRIV_SAVE | Branches::COUNTERS | details;
    Ok(if no_kind.contains(kinds) { kinds | Branches::ANY } else { kinds })
}

pub(super) fn clock(text: &str) -> Result<i32> {
    let name = text.to_lowercase();
    name.parse().or_else(|_| named("clock", name.trim_start_matches("clock_"), &CLOCKS))
}

fn named<T: Copy>(what: &str, typed: &str, known: &[(impl AsRef<str>, T)]) -> Result<T> {
    let names = || known.iter().map(|(name, _)| name.as_ref());
    let index = names().position(|name| name.eq_ignore_ascii_case(typed.trim())).with_context(|| {
        let all = names().collect::<Vec<_>>().join(", ");
        format!("`{typed}` is no {what}{}; choose from {all}", suggestion(typed, names()))
    })?;
    Ok(known[index].1)
}

pub(crate) fn task_ids(text: &str) -> Result<Vec<i32>> {
    // pgrep and pidof separate with line ends and spaces.
    let words = text.split([',', ' ', '\n']).filter(|word| !word.is_empty());
    let ids = words.map(number).collect::<Result<Vec<i32>>>()?;
    ensure!(!ids.is_empty() && ids.iter().all(|id| *id > 0), "`{text}` is not a list of ids such as 1234,1240");
    Ok(ids)
}

pub(super) fn user(text: &str) -> Result<u32> {
    tachy_kernel::user_id(text).with_context(|| format!("there is no user `{text}`"))
}

pub(crate) fn cpus(text: &str) -> Result<Vec<u32>> {
    let cpus = tachy_events::parse_cpu_list(text).filter(|cpus| !cpus.is_empty());
    cpus.with_context(|| format!("`{text}` is not a list of CPUs such as 0,2-3"))
}

/// When sampling starts, and when it is switched off and on after that.
pub(super) fn delay(text: &str) -> Result<(Duration, Vec<Duration>)> {
    let time = |text| number::<u32>(text).map(|milliseconds| Duration::from_millis(milliseconds.into()));
    if text.trim() == "-1" {
        return Ok((Duration::MAX, Vec::new()));
    } else if !text.contains(['-', ',']) {
        return Ok((time(text)?, Vec::new()));
    }
    let range = |text| str::split_once(text, '-').and_then(|(start, end)| Some([time(start).ok()?, time(end).ok()?]));
    let times = text.split(',').map(range).collect::<Option<Vec<_>>>().map(|ranges| ranges.concat());
    let mut times =
        times.with_context(|| format!("`{text}` is not -1, milliseconds, or ranges such as 10-20,30-40"))?;
    ensure!(times.is_sorted_by(|earlier, later| earlier < later), "each time in `{text}` must be later than the last");
    Ok((times.remove(0), times))
}

pub(super) fn synthesis(text: &str) -> Result<Synthesis> {
    let kinds = [("no", 0), ("none", 0), ("all", 7), ("task", 1), ("mmap", 3), ("cgroup", 4)];
    let bits = text.split(',').try_fold(0, |bits, name| named("kind of record", name, &kinds).map(|own| bits | own))?;
    Ok(Synthesis { tasks: bits & 1 != 0, mappings: bits & 2 != 0, cgroups: bits & 4 != 0 })
}

/// As in perf, 0 is none.
pub(super) fn priority(text: &str) -> Result<Option<i32>> {
    let priority = number(text)?;
    ensure!((0..=99).contains(&priority), "the priority must be from 1 to 99");
    Ok((priority > 0).then_some(priority))
}

pub(super) fn affinity(text: &str) -> Result<Affinity> {
    Ok(if named("place", text, &[("node", true), ("cpu", false)])? { Affinity::Node } else { Affinity::Cpu })
}

/// The lists of `--threads`; `None` for one of its layouts.
pub(super) fn readers(text: Option<&str>) -> Result<Option<Affinity>> {
    let Some(text) = text.filter(|text| text.contains('/')) else {
        let layouts = ["cpu", "core", "package", "numa"].map(|name| (name, ()));
        return text
            .filter(|text| !text.is_empty())
            .map_or(Ok(()), |text| named("layout", text, &layouts))
            .map(|()| None);
    };
    let pair = |part: &str| {
        let (watched, readers) =
            part.split_once('/').with_context(|| format!("`{part}` is not CPUS/CPUS, as in 0-3/4"))?;
        Ok((cpus(watched)?, cpus(readers)?))
    };
    Ok(Some(Affinity::Lists(text.split(':').map(pair).collect::<Result<_>>()?)))
}

pub(super) fn readable(path: &str) -> Result<()> {
    std::fs::metadata(path).map(drop).with_context(|| format!("cannot read {path}"))
}

pub(crate) fn compression(text: Option<&str>) -> Result<Option<i32>> {
    let level = text.map_or(Ok(1), number)?;
    ensure!((0..=MAX_ZSTD_LEVEL).contains(&level), "the level must be from 1 to {MAX_ZSTD_LEVEL}, or 0 for none");
    Ok((level > 0).then_some(level))
}

/// A number above zero with one of these letters after it, times what that stands for.
fn with_unit(text: &str, units: [(char, u64); 4]) -> Option<u64> {
    units
        .into_iter()
        .find_map(|(letter, unit)| number::<u64>(text.strip_suffix(letter)?).ok()?.checked_mul(unit))
        .filter(|all| *all > 0)
}

pub(super) fn size(text: &str) -> Result<u64> {
    let size = with_unit(&text.to_uppercase(), [('B', 1), ('K', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)]);
    size.with_context(|| format!("`{text}` is not a size such as 100M, with B, K, M or G"))
}

/// The size or time at which to start another file. As in perf, `m` is minutes and `M` is mebibytes.
pub(super) fn switch_at(text: &str) -> Result<(Option<u64>, Option<Duration>)> {
    let time = with_unit(text, [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)]).map(Duration::from_secs);
    let size = size(text).ok().filter(|_| time.is_none());
    ensure!(
        text == "signal" || time.is_some() || size.is_some(),
        "`{text}` is not signal, a size such as 100M, or a time such as 30s or 10m"
    );
    Ok((size, time))
}

/// Rounds up to a power of two of pages, which is all that the kernel takes.
pub(super) fn ring_size(text: &str) -> Result<usize> {
    ensure!(!text.contains(','), "there is no hardware trace buffer to size; give one size");
    let unit = text.chars().last().and_then(|letter| "BKMG".find(letter.to_ascii_uppercase()));
    let (count, unit) = unit.map_or((text, page_size()), |power| (&text[..text.len() - 1], 1 << (10 * power)));
    let size = number::<usize>(count)?.checked_mul(unit).filter(|size| (1..=MAX_RING_SIZE).contains(size));
    Ok(size.context("a buffer must be from one page to 4G")?.next_power_of_two().max(page_size()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branch_filters_have_perfs_names() {
        assert_eq!(branches("any_call,any_ret,U").unwrap().bits(), 0x31);
        assert_eq!(branches("ind_jmp,cond,call,stack,save_type,priv").unwrap().bits(), 0x53c00);
        assert_eq!(branches("k,no_flags").unwrap(), Branches::KERNEL | Branches::NO_FLAGS | Branches::ANY);
    }

    #[test]
    fn delays_are_a_time_or_rising_ranges() {
        let ms = Duration::from_millis;
        assert_eq!(delay("0-20, 30 - 40").unwrap(), (ms(0), vec![ms(20), ms(30), ms(40)]));
        assert_eq!((delay("7").unwrap().0, delay("-1").unwrap().0), (ms(7), Duration::MAX));
        assert!(["", "-2", "5-5", "1-5,5-9", "1,2", "1-2,", "1-2-3"].iter().all(|text| delay(text).is_err()));
    }

    #[test]
    fn ring_sizes_round_up_to_a_power_of_two_of_pages() {
        let sizes = ["3", "1B", "100k", "3M", "1G"].map(|text| ring_size(text).unwrap());
        assert_eq!(sizes, [4 * page_size(), page_size(), 128 << 10, 4 << 20, 1 << 30]);
        assert!(["", "M", "1T", "1é", "-1", "1,2"].iter().all(|text| ring_size(text).is_err()));
    }
}
