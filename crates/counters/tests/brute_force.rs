//! The planner against trying every assignment and every partition.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tachy_counters::{Conditions, Planner};
use tachy_events::{Catalogue, Event, Group, Sources};

const F0: u64 = 1 << 32;
const F1: u64 = 1 << 33;

/// An event, the counters that can hold it, and whether it takes an even one and the next.
type Known = (&'static str, u64, bool);

/// A CPU, the counters that its watchdog can use, and some of its events.
const MACHINES: [(&str, u64, &[Known]); 4] = [
    (
        "GenuineIntel-6-55-4",
        0xf | F1,
        &[
            ("cycles", 0xf | F1, false),
            ("instructions", 0xf | F0, false),
            ("ref-cycles", 1 << 34, false),
            ("cycles:pp", 0xf, false),
            ("cycles:ppp", 0b10, false),
            ("r1c0", 0b10, false),
            ("branches", 0xf, false),
            ("faults", 0, false),
        ],
    ),
    (
        "GenuineIntel-6-8F-8",
        0xff | F1,
        &[
            ("cycles", 0xff | F1, false),
            ("cycles:ppp", 1, false),
            ("instructions:ppp", F0, false),
            ("r1cd:pp", 0xfe, false),
            ("r2cd", 1, false),
            ("r1d1", 0xf, false),
            ("r2d1", 0xf, false),
            ("r124", 0xf, false),
            ("branches", 0xff, false),
        ],
    ),
    (
        "AuthenticAMD-21-2-0",
        0b111,
        &[
            ("r76", 0b111, false),
            ("rc0", 0x3f, false),
            ("r1", 0b111000, false),
            ("r2e", 0b1001, false),
            ("r8f", 1, false),
        ],
    ),
    (
        "AuthenticAMD-23-31-0",
        0x3f,
        &[("cycles", 0x3f, false), ("rff03", 0x3f, true), ("r103", 0x3f, true), ("rc2", 0x3f, false)],
    ),
];

fn seats(events: &[Known], used: u64) -> bool {
    let Some(((_, counters, is_pair), rest)) = events.split_first() else { return true };
    let places =
        (0..40).filter(|first| !is_pair || first % 2 == 0).map(|first| (if *is_pair { 3u64 } else { 1 }) << first);
    match counters {
        0 => seats(rest, used),
        _ => places.filter(|place| place & counters & !used == *place).any(|place| seats(rest, used | place)),
    }
}

struct Case {
    catalogue: Catalogue,
    conditions: Conditions,
    known: Vec<Known>,
    watchdog: Option<Known>,
}

impl Case {
    fn new(machine: usize, picks: &[usize], nmi_watchdog: bool) -> Self {
        let (cpuid, watchdog, events) = MACHINES[machine];
        Self {
            catalogue: Catalogue::new(&Sources { cpuid: Some(cpuid.into()), ..Sources::default() }).unwrap(),
            conditions: Conditions { nmi_watchdog, ..Conditions::default() },
            known: picks.iter().map(|pick| events[pick % events.len()]).collect(),
            watchdog: nmi_watchdog.then_some(("watchdog", watchdog, false)),
        }
    }

    /// The events, each named by its place.
    fn events(&self) -> Vec<Event> {
        let event = |(place, (name, ..)): (usize, &Known)| {
            let (name, letters) = name.split_once(':').unwrap_or((name, ""));
            self.catalogue.resolve(&format!("{name}/name=e{place}/{letters}")).unwrap().remove(0).events.remove(0)
        };
        self.known.iter().enumerate().map(event).collect()
    }

    fn fits(&self, subset: usize, with_watchdog: bool) -> bool {
        let chosen =
            self.known.iter().enumerate().filter(|(place, _)| subset >> place & 1 == 1).map(|(_, known)| *known);
        let mut events: Vec<_> = chosen.chain(self.watchdog.filter(|_| with_watchdog)).collect();
        events.sort_by_key(|(_, counters, _)| counters.count_ones());
        seats(&events, 0)
    }

    fn all(&self) -> usize {
        (1 << self.known.len()) - 1
    }

    /// An event that fits nowhere is a group of its own.
    fn fewest_groups(&self) -> usize {
        let is_group: Vec<_> =
            (0..=self.all()).map(|subset| subset.count_ones() == 1 || self.fits(subset, true)).collect();
        let mut fewest = vec![0; self.all() + 1];
        for set in 1..=self.all() {
            let parts = (1..=set).filter(|part| part & set == *part && is_group[*part]);
            fewest[set] = 1 + parts.map(|part| fewest[set - part]).min().unwrap();
        }
        fewest[self.all()]
    }
}

fn subset_of(events: &[Event]) -> usize {
    events.iter().map(|event| 1 << event.name()[1..].parse::<usize>().unwrap()).sum()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_group_fits_if_some_assignment_does_and_else_the_fewest_are_blamed(
        machine in 0..MACHINES.len(), picks in prop::collection::vec(0..100usize, 1..9), watchdog: bool,
    ) {
        let case = Case::new(machine, &picks, watchdog);
        let verdict = Planner::new(&case.catalogue, case.conditions.clone()).fit(&case.events());
        prop_assert_eq!(verdict.is_ok(), case.fits(case.all(), true));
        if let Err(misfit) = verdict {
            let by_watchdog = case.fits(case.all(), false);
            let smallest = (1..=case.all()).filter(|subset| !case.fits(*subset, by_watchdog)).map(usize::count_ones).min();
            prop_assert!(!case.fits(misfit.events().iter().map(|place| 1 << place).sum(), by_watchdog));
            prop_assert_eq!((Some(misfit.events().len() as u32), misfit.cause().contains("watchdog")), (smallest, by_watchdog));
        }
    }

    #[test]
    fn a_weak_group_is_split_into_the_fewest_that_fit(
        machine in 0..MACHINES.len(), picks in prop::collection::vec(0..100usize, 1..9), watchdog: bool,
    ) {
        let case = Case::new(machine, &picks, watchdog);
        let group = Group { events: case.events(), is_weak: true, ..Group::default() };
        let parts = Planner::new(&case.catalogue, case.conditions.clone()).split(group);
        let subsets: Vec<usize> = parts.iter().map(|part| subset_of(&part.events)).collect();
        prop_assert_eq!((subsets.iter().sum::<usize>(), subsets.iter().fold(0, |all, one| all | one)), (case.all(), case.all()));
        prop_assert!(subsets.iter().all(|subset| case.fits(*subset, true)));
        prop_assert_eq!(parts.len(), case.fewest_groups());
    }
}

#[test]
fn shared_registers_limit_a_group_too() {
    let case = Case::new(0, &[], false);
    let fit = |text| {
        Planner::new(&case.catalogue, Conditions::default()).fit(&case.catalogue.resolve(text).unwrap()[0].events)
    };
    assert!(fit("{cpu/mem-loads,ldlat=30/,cpu/mem-loads,ldlat=30/,LLC-loads,LLC-stores}").is_ok());
    assert!(fit("{cpu/mem-loads,ldlat=30/,mem-loads}").unwrap_err().cause().contains("load latency"));
    assert!(fit("{LLC-loads,LLC-stores,LLC-load-misses}").unwrap_err().cause().contains("off-core response"));
}

#[test]
fn the_events_of_a_set_stay_together_and_sets_share_them() {
    let case = Case::new(0, &[], false);
    let set = |text| case.catalogue.resolve(text).unwrap().remove(0).events;
    let sets = ["{rc4,rc5}", "{r1d1,r2d1,r4d1}", "{rc4,r8d1}", "{r1d1,r10d1}"].map(set);
    let packing = Planner::new(&case.catalogue, Conditions::default()).pack(&sets);
    assert_eq!(packing.groups.iter().map(|group| group.events.len()).collect::<Vec<_>>(), [3, 4]);
    for (set, places) in sets.iter().zip(&packing.places) {
        assert!(places.iter().all(|place| place.group == places[0].group));
        assert!(
            set.iter().zip(places).all(|(event, place)| packing.groups[place.group].events[place.member] == *event)
        );
    }
}
