//! From the text of `-e` to attributes.

use std::fs;

use tachy_events::{Catalogue, Error, Event, Tracefs, parse_cpu_list};
use tachy_format::AttrFlags as Flag;

fn events(catalogue: &Catalogue, text: &str) -> Vec<Event> {
    catalogue.resolve(text).unwrap().into_iter().flat_map(|group| group.events).collect()
}

fn one(text: &str) -> Event {
    events(&Catalogue::default(), text).remove(0)
}

#[test]
fn names_have_the_kernels_encodings() {
    for (name, kind, config) in [
        ("cpu-cycles", 0, 0),
        ("Instructions", 0, 1),
        ("branch-misses", 0, 5),
        ("idle-cycles-backend", 0, 8),
        ("ref-cycles", 0, 9),
        ("task-clock", 1, 1),
        ("cs", 1, 3),
        ("major-faults", 1, 6),
        ("cgroup-switches", 1, 11),
        ("L1-dcache-load-misses", 3, 0x10000),
        ("llc-stores", 3, 0x102),
        ("node-prefetch-misses", 3, 0x10206),
        ("r1a8", 4, 0x1a8),
        ("r0x100000120", 4, 0x1_0000_0120),
    ] {
        let event = one(name);
        assert_eq!((event.attr.kind, event.attr.config, &event.name()[..]), (kind, config, name));
    }
}

#[test]
fn modifiers_exclude_what_they_do_not_name() {
    for (letters, flags) in [
        ("u", Flag::EXCLUDE_KERNEL | Flag::EXCLUDE_HV),
        ("kh", Flag::EXCLUDE_USER),
        ("G", Flag::EXCLUDE_HOST),
        ("HI", Flag::EXCLUDE_GUEST | Flag::EXCLUDE_IDLE),
        ("GHPS", Flag::empty()),
        ("De", Flag::PINNED | Flag::EXCLUSIVE),
        ("ppp", Flag::PRECISE_IP),
    ] {
        assert_eq!(one(&format!("cycles:{letters}")).attr.flags, flags, "{letters}");
    }
}

#[test]
fn a_groups_modifiers_add_to_its_members() {
    let groups = Catalogue::default().resolve("cs, pair{cycles:kp, branches}:upD,faults").unwrap();
    assert_eq!(groups.iter().map(|group| group.events.len()).collect::<Vec<_>>(), [1, 2, 1]);
    let [leader, member] = &groups[1].events[..] else { unreachable!() };
    assert_eq!((groups[1].name.as_deref(), &leader.name()[..]), (Some("pair"), "cycles:kp"));
    assert_eq!((leader.attr.precise_ip(), member.attr.precise_ip()), (2, 1));
    assert_eq!(leader.attr.flags - Flag::PRECISE_IP, Flag::EXCLUDE_HV | Flag::PINNED);
    assert_eq!(member.attr.flags - Flag::PRECISE_IP, Flag::EXCLUDE_HV | Flag::EXCLUDE_KERNEL);
}

#[test]
fn mistakes_say_what_is_wrong() {
    for (text, message) in [
        ("", "name is missing"),
        ("cycles,", "name is missing"),
        ("{cycles", "no closing brace"),
        ("{a,{b}}", "cannot nest"),
        ("cycles}", "closes no group"),
        ("cycles:x", "'x' is not a modifier"),
        ("{cycles:pp}:pp", "highest precision"),
        ("{cycles,branches:D}", "first event"),
        ("instrucions:u", "did you mean instructions?"),
        ("l1d_pend_miss.pending", "events import"),
        ("r10000000000000000", "unknown event"),
    ] {
        let error = Catalogue::default().resolve(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text}: {error}");
    }
}

#[test]
fn tracepoints_come_from_tracefs() {
    let root = tempfile::tempdir().unwrap();
    for (folder, id) in [("sched/wake", Some(8)), ("sched/switch", Some(7)), ("irq/entry", Some(9)), ("irq/own", None)]
    {
        let folder = root.path().join("events").join(folder);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.with_file_name("enable"), "0\n").unwrap();
        id.inspect(|id| fs::write(folder.join("id"), format!("{id}\n")).unwrap());
    }
    let mut catalogue = Catalogue::default();
    catalogue.tracefs = Some(Tracefs::at(root.path()));
    let found = |text| {
        events(&catalogue, text)
            .iter()
            .map(|event| format!("{}={}", event.name(), event.attr.config))
            .collect::<Vec<_>>()
    };
    assert_eq!(found("sched:*"), ["sched:switch=7", "sched:wake=8"]);
    assert_eq!(found("*:*n*:k,sched:w?ke"), ["irq:entry:k=9", "sched:wake=8"]);
    assert!(catalogue.resolve("shed:switch").unwrap_err().to_string().contains("did you mean sched:switch?"));
    assert!(matches!(Catalogue::default().resolve("sched:switch"), Err(Error::NoTracefs(_))));
}

#[test]
fn cpu_lists_are_sorted_and_bounded() {
    assert_eq!(parse_cpu_list("8,0-2,1\n"), Some(vec![0, 1, 2, 8]));
    assert_eq!(["2-1", "a", "0-4000000000", "1,,2", "-1"].map(parse_cpu_list), [const { None }; 5]);
}
