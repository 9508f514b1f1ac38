//! STAT_CONFIG, whose aggregation modes perf has renumbered twice.

use std::time::Duration;

use super::Settings;
use crate::Aggregation::{self, Cache, Cluster, Core, Cpu, Die, Global, Node, Socket, Thread};

const MODE: u64 = 0;
const INTERVAL: u64 = 1;
const SCALE: u64 = 2;
/// The level of `--per-cache`. It came with that mode, so its absence marks the oldest numbering.
const CACHE_LEVEL: u64 = 3;
/// perf's level for the last cache is anything above this.
const MAX_CACHE_LEVEL: u64 = 4;

/// The modes that every perf numbers alike, and after them those of each age. `Global` there is perf's "unset".
const SHARED: [Aggregation; 4] = [Cpu, Global, Socket, Die];
const BEFORE_CACHES: &[Aggregation] = &[Core, Thread, Global, Node];
const BEFORE_CLUSTERS: &[Aggregation] = &[Cache(None), Core, Thread, Global, Node];
const CURRENT: &[Aggregation] = &[Cluster, Cache(None), Core, Thread, Global, Node];
const FIRST_WITH_CLUSTERS: (u32, u32) = (6, 9);

/// Uses only tags and modes that every perf reads alike. In place of another mode, it gives the nearest that loses nothing.
pub(super) fn encode(settings: &Settings) -> Vec<(u64, u64)> {
    let nearest = if settings.aggregation.needs_cpus() { 0 } else { 1 };
    let mode = SHARED.iter().position(|mode| *mode == settings.aggregation).unwrap_or(nearest);
    let interval = settings.interval.unwrap_or_default().as_millis();
    let known = [(MODE, mode as u64), (INTERVAL, interval as u64), (SCALE, settings.scale.into())];
    known.into_iter().chain(settings.unknown.iter().copied()).collect()
}

/// Takes in the tags that this version of perf wrote.
pub(super) fn decode(tags: &[(u64, u64)], version: Option<&str>, settings: &mut Settings) {
    let level = tags.iter().find(|(tag, _)| *tag == CACHE_LEVEL).map(|(_, level)| *level);
    let later = match (level, version.and_then(release)) {
        (None, _) => BEFORE_CACHES,
        (_, Some(release)) if release < FIRST_WITH_CLUSTERS => BEFORE_CLUSTERS,
        _ => CURRENT,
    };
    let mode = |number: u64| SHARED.iter().chain(later).nth(number.try_into().ok()?).copied();
    for &(tag, value) in tags {
        match (tag, mode(value)) {
            (MODE, Some(Cache(_))) => {
                let level = level.filter(|level| (1..=MAX_CACHE_LEVEL).contains(level));
                settings.aggregation = Cache(level.map(|level| level as u32));
            }
            (MODE, Some(mode)) => settings.aggregation = mode,
            (INTERVAL, _) => settings.interval = (value > 0).then(|| Duration::from_millis(value)),
            (SCALE, _) => settings.scale = value != 0,
            (CACHE_LEVEL, _) => {}
            _ => settings.unknown.push((tag, value)),
        }
    }
}

fn release(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(tags: &[(u64, u64)], version: Option<&str>) -> Settings {
        let mut settings = Settings::default();
        decode(tags, version, &mut settings);
        settings
    }

    #[test]
    fn a_mode_is_read_in_its_writers_numbering() {
        let mode = |tags, version| decoded(tags, version).aggregation;
        assert_eq!(mode(&[(MODE, 4)], Some("6.1.187")), Core);
        assert_eq!(mode(&[(MODE, 7)], None), Node);
        assert_eq!(mode(&[(MODE, 5), (CACHE_LEVEL, 0)], Some("6.8.12")), Core);
        assert_eq!(mode(&[(MODE, 4), (CACHE_LEVEL, 0)], Some("6.12.95")), Cluster);
        assert_eq!(mode(&[(MODE, 7), (CACHE_LEVEL, 0)], None), Thread);
        assert_eq!(mode(&[(MODE, 5), (CACHE_LEVEL, 2)], Some("7.2.13")), Cache(Some(2)));
        assert_eq!(mode(&[(MODE, 5), (CACHE_LEVEL, 5)], Some("7.2.13")), Cache(None));
    }

    #[test]
    fn what_is_not_understood_is_kept() {
        let settings = decoded(&[(MODE, 40), (77, 5)], None);
        assert_eq!((settings.aggregation, settings.unknown), (Global, vec![(MODE, 40), (77, 5)]));
    }
}
