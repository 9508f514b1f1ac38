//! Whether the threads on a line want the same bytes, or only happen to be neighbours.
//!
//! Samples show only some of what a thread does, and a byte that a thread was not seen to touch looks private. So
//! false sharing is claimed only on several sightings of each side, and anything less is unclear.

use std::collections::BTreeMap;

/// Fewer sightings than this may be a one-off, such as setting a flag to stop.
pub(super) const ENOUGH: u64 = 3;
/// Sightings that make it unlikely that another thread touches the same bytes unseen.
const PLENTY: u64 = 8;
/// Bytes that a thread touches this many times less often than its favourite ones are not part of its routine.
const RARE: u64 = 20;
/// The share of a line's cost from which false sharing decides the verdict, although there is true sharing too.
const DECIDING_SHARE: f64 = 0.05;
/// The same for bytes that are only read, by threads that also truly share: a loop's limit beside its counter is not
/// the line's problem.
const DECIDING_SHARE_OF_READS: f64 = 0.5;
/// A scheduler's slices are shorter than this many milliseconds, so threads that alternate more slowly take turns.
const LONG_TURN: u32 = 10;
/// Pairs are compared, so only this many of the busiest threads are.
const MAX_THREADS: usize = 64;

/// What is wrong with a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Threads slow each other although they want different bytes.
    FalseSharing,
    /// Threads want the same bytes.
    TrueSharing,
    /// Too little was seen.
    Unclear,
}

/// A bit for each byte of a line. In lines of over 128 bytes, a bit stands for several.
pub(super) type Bytes = u128;

/// Some samples of one thread on one line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sighting {
    pub thread: i32,
    pub bytes: Bytes,
    pub writes: bool,
    /// Equal for code in the same function.
    pub function: u32,
    pub moment: u32,
    pub samples: u64,
    pub cost: u64,
}

/// What one thread does to the line as a matter of routine.
struct Habit<'a> {
    sightings: Vec<&'a Sighting>,
    samples: u64,
    written: Bytes,
    touched: Bytes,
    /// Every byte that it was ever seen to touch.
    ever: Bytes,
}

impl<'a> Habit<'a> {
    fn new(mut sightings: Vec<&'a Sighting>, least: u64) -> Self {
        sightings.sort_by_key(|sighting| sighting.moment);
        let usual = |is_wanted: fn(&Sighting) -> bool| {
            let wanted = || sightings.iter().filter(|sighting| is_wanted(sighting));
            let mut by_bytes = BTreeMap::<Bytes, u64>::new();
            wanted().for_each(|sighting| *by_bytes.entry(sighting.bytes).or_default() += sighting.samples);
            let (most, all) = (by_bytes.values().copied().max().unwrap_or(0), by_bytes.values().sum::<u64>());
            let is_usual = |count: u64| all >= least && (count >= PLENTY || count * RARE >= most);
            by_bytes.into_iter().filter(|(_, count)| is_usual(*count)).fold(0, |all, (bytes, _)| all | bytes)
        };
        let (written, touched) = (usual(|sighting| sighting.writes), usual(|_| true));
        Self {
            samples: sightings.iter().map(|sighting| sighting.samples).sum(),
            written,
            touched: touched | written,
            ever: sightings.iter().fold(0, |all, sighting| all | sighting.bytes),
            sightings,
        }
    }

    fn samples_on(&self, bytes: Bytes) -> u64 {
        self.sightings.iter().filter(|sighting| sighting.bytes & bytes != 0).map(|sighting| sighting.samples).sum()
    }

    /// Whether this thread's writes and the other's accesses come by turns, rather than one lot after the other.
    fn disturbs(&self, other: &Self) -> bool {
        let writes = || self.sightings.iter().filter(|it| it.writes && it.bytes & self.written != 0);
        let span = |moments: &mut dyn DoubleEndedIterator<Item = u32>| {
            let first = moments.next()?;
            Some(first..=moments.next_back().unwrap_or(first))
        };
        let own = span(&mut writes().map(|sighting| sighting.moment));
        let others = span(&mut other.sightings.iter().map(|sighting| sighting.moment));
        // Moments are coarse, so one lot may end in the moment at which the next begins.
        own.zip(others).is_some_and(|(own, others)| {
            let common = *own.start().max(others.start())..*own.end().min(others.end());
            common.len() > 1 && writes().any(|sighting| common.contains(&sighting.moment))
        }) && !(self.has_long_turns(other) && other.has_long_turns(self))
    }

    /// Whether nearly all its samples are in long stretches of time in which the other was not seen.
    fn has_long_turns(&self, other: &Self) -> bool {
        let before = |moment: u32| other.sightings.partition_point(|sighting| sighting.moment < moment);
        let stretches = self.sightings.chunk_by(|a, b| before(a.moment) == before(b.moment.saturating_add(1)));
        let long = stretches.filter(|stretch| stretch[stretch.len() - 1].moment - stretch[0].moment >= LONG_TURN);
        long.flatten().map(|sighting| sighting.samples).sum::<u64>() * 10 >= self.samples * 8
    }
}

/// The verdict on a line, or `None` if no thread writes it while another uses it. Hardware that saw the line move
/// between caches has `proven` that much.
pub(super) fn judge(sightings: &[Sighting], proven: bool) -> Option<Verdict> {
    let mut by_thread = BTreeMap::<i32, Vec<&Sighting>>::new();
    sightings.iter().for_each(|sighting| by_thread.entry(sighting.thread).or_default().push(sighting));
    let mut habits: Vec<Habit<'_>> =
        by_thread.into_values().map(|own| Habit::new(own, if proven { 1 } else { ENOUGH })).collect();
    habits.sort_by_key(|habit| std::cmp::Reverse(habit.samples));
    habits.truncate(MAX_THREADS);

    let mut evidence = Evidence::default();
    for (index, own) in habits.iter().enumerate() {
        let meets = |other: &&Habit<'_>| match proven {
            true => own.written | other.written != 0,
            false => own.touched != 0 && other.touched != 0 && (own.disturbs(other) || other.disturbs(own)),
        };
        let others: Vec<&Habit<'_>> = habits[..index].iter().chain(&habits[index + 1..]).filter(meets).collect();
        evidence.add(own, &others);
    }
    (evidence.is_contended || proven).then(|| evidence.verdict()).or_else(|| judge_by_moments(sightings, &habits))
}

/// Threads that last a millisecond or two have no habits, so these are judged by what two of them do at one moment.
fn judge_by_moments(sightings: &[Sighting], busiest: &[Habit<'_>]) -> Option<Verdict> {
    if busiest.len() < PLENTY as usize {
        return None;
    }
    let mut by_time: Vec<&Sighting> = sightings.iter().collect();
    by_time.sort_by_key(|sighting| (sighting.moment, sighting.thread, sighting.bytes, sighting.writes));
    let (mut apart, mut together) = (0, 0);
    for pair in by_time.windows(2).filter(|pair| pair[0].moment == pair[1].moment && pair[0].thread != pair[1].thread) {
        let count = if pair[0].bytes & pair[1].bytes == 0 { &mut apart } else { &mut together };
        *count += u64::from(pair[0].writes || pair[1].writes);
    }
    match (apart, together) {
        (PLENTY.., 0) => Some(Verdict::FalseSharing),
        (0, PLENTY..) => Some(Verdict::TrueSharing),
        _ => (apart + together >= ENOUGH).then_some(Verdict::Unclear),
    }
}

#[derive(Default)]
struct Evidence {
    is_contended: bool,
    has_true: bool,
    has_false: bool,
    cost: u64,
    /// The cost of accesses that would not wait if their bytes had a line of their own.
    false_cost: u64,
    /// The same, where the bytes are only read and the thread has other business on the line.
    reading_cost: u64,
}

impl Evidence {
    /// Takes in one thread, given those that it meets on the line.
    fn add(&mut self, own: &Habit<'_>, others: &[&Habit<'_>]) {
        let union = |bytes: fn(&Habit<'_>) -> Bytes| others.iter().fold(0, |all, other| all | bytes(other));
        let common_with = |other: &Habit<'_>| own.written & other.touched | own.touched & other.written;
        let common = others.iter().fold(0, |all, other| all | common_with(other));
        self.is_contended |= !others.is_empty();
        self.has_true |= common != 0;

        let has_stranger =
            own.samples >= ENOUGH && others.iter().any(|other| common_with(other) == 0 && other.samples >= ENOUGH);
        let private = own.written & !union(|other| other.ever);
        let has_private = private != 0 && own.samples_on(private) >= PLENTY;
        let others_have_private = others.iter().any(|other| other.samples_on(other.written & !own.ever) >= PLENTY);
        let mut sharing_code: Vec<u32> =
            own.sightings.iter().filter(|it| it.bytes & common != 0).map(|it| it.function).collect();
        sharing_code.sort_unstable();
        sharing_code.dedup();
        for sighting in own.sightings.iter().filter(|_| !others.is_empty()) {
            self.cost += sighting.cost;
            // A lock's own code reads more of the lock than it writes.
            let is_unrelated = sharing_code.binary_search(&sighting.function).is_err();
            let is_private = has_private && sighting.bytes & private != 0;
            if sighting.bytes & common != 0 {
                // Its cost is that of true sharing, or it cannot be told from it.
            } else if has_stranger && (common == 0 || is_unrelated)
                || is_private && (is_unrelated || others_have_private)
            {
                (self.has_false, self.false_cost) = (true, self.false_cost + sighting.cost);
            } else if is_unrelated && common != 0 && !sighting.writes {
                self.reading_cost += sighting.cost;
            }
        }
    }

    fn verdict(&self) -> Verdict {
        let reaches = |cost: u64, share: f64| cost > 0 && cost as f64 >= share * self.cost as f64;
        let is_mainly_false =
            reaches(self.false_cost, DECIDING_SHARE) || reaches(self.reading_cost, DECIDING_SHARE_OF_READS);
        match (self.has_true, self.has_false) {
            (true, _) if is_mainly_false => Verdict::FalseSharing,
            (true, _) => Verdict::TrueSharing,
            (false, true) => Verdict::FalseSharing,
            (false, false) => Verdict::Unclear,
        }
    }
}
