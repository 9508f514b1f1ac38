//! Totals of readings that are known, and files that are whole or damaged.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use tachy_counts::{
    Absence, Aggregation, Counter, Family, Merge, Place, Reading, Repeats, Round, Settings, Setup, StatFile,
    StatWriter, Tally, Thread, Usage,
};
use tachy_format::{Features, Recording, Writer};

fn round(readings: &[Reading]) -> Round {
    let place = |counter| Place { counter, thread: 0, cpu: None };
    Round { readings: (0..).map(place).zip(readings.iter().copied()).collect(), ..Round::default() }
}

fn family(is_hybrid: bool) -> Setup {
    let part = |pmu: &str| Counter {
        name: pmu.into(),
        pmu: Some(pmu.into()),
        family: Some(Family { name: "sum".into(), is_hybrid }),
        ..Counter::default()
    };
    Setup { counters: vec![part("a"), part("b")], ..Setup::default() }
}

fn totals(setup: &Setup, merge: Merge, readings: &[Reading]) -> String {
    let totals = Tally { merge, ..Tally::default() }.totals(setup, &round(readings));
    totals.iter().map(|total| format!("{} {:?}", total.name, total.value)).collect::<Vec<_>>().join(", ")
}

#[test]
fn kinds_of_core_are_shown_with_their_sum_and_devices_only_as_one() {
    let readings = [Reading::whole(30, 3), Reading { value: 5, enabled: 2, running: 1 }];
    assert_eq!(totals(&family(true), Merge::Devices, &readings), "a Ok(30.0), b Ok(10.0), sum Ok(40.0)");
    assert_eq!(totals(&family(true), Merge::Everything, &readings), "sum Ok(40.0)");
    assert_eq!(totals(&family(false), Merge::Devices, &readings), "sum Ok(40.0)");
    assert_eq!(totals(&family(false), Merge::Nothing, &readings), "a Ok(30.0), b Ok(10.0)");
}

#[test]
fn a_sum_may_lack_an_idle_part_but_not_an_unsupported_one() {
    let (mut setup, readings) = (family(true), [Reading::whole(30, 3)]);
    assert_eq!(totals(&setup, Merge::Devices, &readings), "a Ok(30.0), b Err(Idle), sum Ok(30.0)");
    setup.counters[1].unsupported = Some("why".into());
    assert_eq!(totals(&setup, Merge::Everything, &readings), "sum Err(Unsupported)");
}

#[test]
fn a_mean_takes_an_idle_run_for_zero_and_passes_over_one_without_a_counter() {
    let setup = Setup { counters: vec![Counter::default(); 3], ..Setup::default() };
    let (counted, starved) = (Reading::whole(10, 1), Reading { value: 0, enabled: 1, running: 0 });
    let mut repeats = Repeats::default();
    for readings in [[counted, counted, starved], [Reading::default(), starved, starved]] {
        repeats.add(Tally::default().totals(&setup, &round(&readings)));
    }
    let means: Vec<_> = repeats.means().iter().map(|total| total.value).collect();
    assert_eq!(means, [Ok(5.0), Ok(10.0), Err(Absence::NoCounter)]);
}

/// Writes any counts, and returns them.
fn write_any(rng: &mut Rng, path: &Path) -> (Setup, Settings, Vec<Round>) {
    let cpus: Vec<u32> = if rng.bool() { (0..rng.u32(1..5)).map(|cpu| 3 * cpu).collect() } else { Vec::new() };
    let thread = |tid| Thread { tid, name: format!("thread {tid}") };
    let threads: Vec<_> = (1..rng.i32(2..5)).filter(|_| cpus.is_empty()).map(thread).collect();
    let mut counter = |index| {
        let mut counter = Counter { name: format!("é{index}"), cpus: cpus.clone(), ..Counter::default() };
        (counter.unit.snapshot, counter.unit.scale) = (rng.bool(), rng.bool().then_some(0.25));
        (counter.cgroup, counter.is_member) = (rng.bool().then(|| "a,\n".into()), index > 0 && rng.bool());
        counter
    };
    let setup = Setup { counters: (0..4).map(&mut counter).collect(), cpus, threads };
    let aggregation = *rng.choice(&[Aggregation::Global, Aggregation::Cache(Some(2)), Aggregation::Thread]).unwrap();
    let interval = rng.bool().then_some(Duration::from_millis(5));
    let settings =
        Settings { title: Some("'\"'".into()), aggregation, interval, scale: rng.bool(), ..Settings::default() };
    let spots =
        setup.cpus.iter().map(|cpu| (0, Some(*cpu))).chain((0..setup.threads.len()).map(|thread| (thread, None)));
    let places: Vec<_> =
        spots.flat_map(|(thread, cpu)| (0..4).map(move |counter| Place { counter, thread, cpu })).collect();
    let mut round = |number: u64| {
        let mut reading =
            || Reading { value: rng.u64(..1 << 60), enabled: rng.u64(500..1000), running: rng.u64(..500) };
        Round {
            readings: places.iter().map(|place| (*place, reading())).collect(),
            time: Duration::from_nanos(number),
            duration: Duration::from_nanos(rng.u64(..)),
            ends_run: interval.is_none() || number == 3,
            usage: rng.bool().then(|| Usage { peak_memory: number, ..Usage::default() }),
            partial: rng.bool().then(|| "why".into()),
        }
    };
    let rounds: Vec<_> = (1..=3).map(&mut round).collect();
    let is_pipe = rng.bool();
    let header = if is_pipe { StatWriter::pipe_header } else { StatWriter::header }(&setup, Features::default());
    let writer = if is_pipe { Writer::pipe } else { Writer::file }(File::create(path).unwrap(), &header, None).unwrap();
    let mut writer = StatWriter::new(writer, &setup, &settings).unwrap();
    rounds.iter().for_each(|round| writer.write(round).unwrap());
    writer.into_writer().finish(&header).unwrap();
    (setup, settings, rounds)
}

#[test]
fn what_is_written_is_read_back() {
    let path = tempfile::NamedTempFile::new().unwrap();
    for seed in 0..100 {
        let (setup, settings, rounds) = write_any(&mut Rng::with_seed(seed), path.path());
        let mut file = StatFile::open(Recording::open(path.path()).unwrap()).unwrap();
        let mut read = file.setup().clone();
        read.counters.iter_mut().for_each(|counter| counter.attr = Default::default());
        assert_eq!((read, file.settings()), (setup, &settings), "seed {seed}");
        assert_eq!(std::iter::from_fn(|| file.next_round().unwrap()).collect::<Vec<_>>(), rounds, "seed {seed}");
        assert_eq!(file.damage(), []);
    }
}

#[test]
fn damage_gives_an_error_or_totals_of_the_files_own_events() {
    let (path, mut readable) = (tempfile::NamedTempFile::new().unwrap(), 0);
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        write_any(rng, path.path());
        let mut bytes = std::fs::read(&path).unwrap();
        for _ in 0..rng.usize(1..6) {
            let (at, length, byte) =
                (rng.usize(..bytes.len()), 1 << rng.usize(..4), [0, 0xff, rng.u8(..)][rng.usize(..3)]);
            bytes[at..].iter_mut().take(length).for_each(|own| *own = byte);
        }
        std::fs::write(&path, bytes).unwrap();
        let Some(mut file) = Recording::open(path.path()).ok().and_then(|opened| StatFile::open(opened).ok()) else {
            continue;
        };
        for run in file.runs().unwrap_or_default() {
            for aggregation in [Aggregation::Core, Aggregation::Thread, file.settings().aggregation] {
                let tally = Tally { aggregation, topology: file.settings().topology.clone(), ..Tally::default() };
                let totals = tally.totals(file.setup(), &run);
                assert!(totals.iter().all(|total| total.counter < file.setup().counters.len()), "seed {seed}");
            }
            readable += 1;
        }
    }
    assert!(readable > 200, "{readable}");
}
