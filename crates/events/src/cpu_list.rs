//! Lists of CPUs, as sysfs and `-C` write them.

/// perf.data keeps a CPU's number in 16 bits, and all ones means any.
const MAX_CPU: u32 = 0xfffe;

/// The CPUs of a list such as `0-3,8`, in order and once each. The empty text is the empty list.
pub fn parse_cpu_list(text: &str) -> Option<Vec<u32>> {
    let mut ranges = Vec::new();
    for range in text.trim().split_terminator(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (u32, u32) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        if first > last || last > MAX_CPU {
            return None;
        }
        ranges.push((first, last));
    }
    // A list may come from a recording, and repeat the widest range any number of times.
    ranges.sort_unstable();
    let mut cpus: Vec<u32> = Vec::new();
    for (first, last) in ranges {
        cpus.extend(cpus.last().map_or(first, |known| first.max(known + 1))..=last);
    }
    Some(cpus)
}

/// The text of a list that is in order, such as `0-3,8`.
pub fn format_cpu_list(cpus: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    cpus.chunk_by(|low, high| low + 1 == *high).map(range).collect::<Vec<_>>().join(",")
}
