//! The library, as another crate uses it.

use std::hint::black_box;

use tachy::{Counters, Counts};

/// What the test's own code and stack may fault in.
const SLACK: u64 = 16;

/// Faults in exactly this many pages.
fn touch(pages: usize) {
    let page_size = rustix::param::page_size();
    let (size, access) = (pages * page_size, libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: the mapping is new, is written only within its bounds, and is not used once it is unmapped.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), size, access, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        libc::madvise(start, size, libc::MADV_NOHUGEPAGE);
        (0..pages).for_each(|page| start.cast::<u8>().add(page * page_size).write_volatile(1));
        libc::munmap(start, size);
    }
}

#[track_caller]
fn assert_faults(counts: &Counts, event: &str, expected: u64) {
    let count = counts.get(event).unwrap();
    assert!((expected..expected + SLACK).contains(&count.value().unwrap()), "expected {expected}:\n{counts}");
    assert_eq!(count.coverage(), 1.0);
}

#[test]
fn a_region_has_its_own_events_and_those_of_regions_in_it() {
    let counters = Counters::open("page-faults").unwrap();
    touch(100);
    let outer = counters.start().unwrap();
    touch(200);
    let inner = counters.start().unwrap();
    touch(400);
    let inner = inner.stop().unwrap();
    let outer = outer.stop().unwrap();
    assert_faults(&inner, "page-faults", 400);
    assert_faults(&outer, "page-faults", 600);
}

#[test]
fn other_threads_are_not_counted() {
    let counters = Counters::open("page-faults").unwrap();
    let region = counters.start().unwrap();
    std::thread::spawn(|| touch(5000)).join().unwrap();
    let faults = region.stop().unwrap().get("page-faults").unwrap().value().unwrap();
    assert!(faults < 500, "{faults}");
}

#[test]
fn groups_terms_and_tools_are_named_as_on_the_command_line() {
    let events = "{major-faults:u,minor-faults:u},software/config=2,name=mine/u,task-clock:u,duration_time,system_time";
    let counters = Counters::open(events).unwrap();
    let region = counters.start().unwrap();
    touch(300);
    std::thread::sleep(std::time::Duration::from_millis(20));
    let counts = region.stop().unwrap();
    let names: Vec<_> = counts.iter().map(|count| count.name()).collect();
    assert_eq!(names[..2], ["major-faults:u", "minor-faults:u"]);
    assert_eq!(names[3..], ["task-clock:u", "duration_time", "system_time"]);
    assert_faults(&counts, "major-faults:u", 0);
    assert_faults(&counts, "minor-faults:u", 300);
    assert_faults(&counts, names[2], 300);
    let value = |name| counts.get(name).unwrap().value().unwrap();
    assert!(value("duration_time") >= 20_000_000 && (1000..value("duration_time")).contains(&value("task-clock:u")));
    assert!(counts.get("cycles").unwrap_err().to_string().contains("the events are major-faults:u, "));
}

#[test]
fn a_hardware_event_counts_or_says_why_not() {
    let counters = Counters::open("instructions,page-faults").unwrap();
    let region = counters.start().unwrap();
    (0..1_000_000).for_each(|turn| _ = black_box(turn));
    let counts = region.stop().unwrap();
    match counts.get("instructions").unwrap().value() {
        Ok(instructions) => assert!(instructions > 1_000_000, "{counts}"),
        Err(reason) => {
            assert!(reason.to_string().contains(" was not counted: "), "{reason}");
            assert!(counts.to_string().contains("<not counted>  instructions"), "{counts}");
        }
    }
    assert_faults(&counts, "page-faults", 0);
    let is_limited = counts.get("page-faults").unwrap().name() == "page-faults:u";
    assert_eq!(counters.notices().any(|notice| notice.contains("user mode only")), is_limited);
}

#[test]
fn bad_names_are_errors() {
    for (events, expected) in
        [("cylces", "did you mean cycles?"), ("page-faults/call-graph=fp/", "samples"), ("", "event")]
    {
        let error = Counters::open(events).unwrap_err().to_string();
        assert!(error.contains(expected), "{events}: {error}");
    }
}

#[test]
fn the_limit_on_open_files_is_left_alone() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = Rlimit { current: Some(256), ..getrlimit(Resource::Nofile) };
    setrlimit(Resource::Nofile, limit).unwrap();
    // More openings than there are descriptors, so none may leak.
    (0..300).for_each(|_| drop(Counters::open("page-faults").unwrap()));
    assert_eq!(getrlimit(Resource::Nofile), limit);
}
