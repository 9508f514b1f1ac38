//! The views against stock perf's, on what both tools record.

use std::path::Path;

use super::built::{lines, schedule};
use super::locks::with_lockdep;
use crate::support::link::Linked;
use crate::support::recording::{Outcome, perf, tachy};
use crate::support::vm::Vm;

/// Each tool records the scheduler and the locks. The kernel's symbols come back too, since perf keeps none.
const RECORD: &str = r#"cd /out
for tool in perf-6.12 'tachy --no-symbols'; do
  set -- $tool
  check "$1 sched record" $1 sched record $2 -q -N -B --no-bpf-event -g -o $1.sched contend 8
  check "$1 lock record" $1 lock record $2 -q -N -B --no-bpf-event -o $1.lock contend 12
done
mount -t cgroup2 none /sys/fs/cgroup
# The controller of perf events starts only when another does.
echo +pids > /sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/web; echo $$ > /sys/fs/cgroup/web/cgroup.procs
check "live, of every CPU" tachy lock contention -a --lock-cgroup --output live contend 12
cat live
check "by cgroup" grep -q ' /web$' live
cp /proc/kallsyms ."#;

/// The tables of perf and of tachy, which `lock` prints on standard error.
fn both(folder: &Path, args: &str) -> [String; 2] {
    [perf("6_12"), tachy()].map(|mut tool| {
        let outcome = Outcome::of(tool.current_dir(folder).env("HOME", folder).args(args.split(' ')));
        if args.starts_with("lock") && outcome.code == Some(0) { outcome.stderr } else { outcome.success() }
    })
}

#[track_caller]
fn assert_same(folder: &Path, args: &str, least_lines: usize) {
    let [theirs, ours] = both(folder, args);
    assert!(theirs == ours && ours.lines().count() >= least_lines, "{args}\nperf:\n{theirs}\ntachy:\n{ours}");
}

/// perf orders rows that tie by a hash.
#[track_caller]
fn assert_same_rows(folder: &Path, args: &str) {
    let [theirs, ours] = both(folder, args).map(|text| {
        let mut rows = Vec::from_iter(text.lines().map(str::to_owned));
        rows.sort();
        rows
    });
    let headings = usize::from(!args.contains(" -q"));
    assert!(
        theirs == ours && ours.iter().filter(|row| !row.is_empty()).count() > headings,
        "{args}\nperf: {theirs:#?}\ntachy: {ours:#?}"
    );
}

/// perf forgets a task as it exits, so its lines from then on have no name and no history.
#[track_caller]
fn assert_same_history(folder: &Path, args: &str) {
    let [theirs, ours] = both(folder, args);
    assert_eq!(theirs.lines().count(), ours.lines().count(), "{args}");
    let known = theirs.lines().zip(ours.lines()).filter(|(theirs, _)| !theirs.contains(" :"));
    let same = known.inspect(|(theirs, ours)| assert_eq!(theirs, ours, "{args}")).count();
    assert!(same > 50 && same * 10 > ours.lines().count() * 8, "{args}: only {same} lines were compared");
}

#[test]
#[ignore = "needs stock perf"]
fn built_recordings_look_as_they_do_in_perf() {
    let saved = schedule().save();
    for view in
        ["latency", "latency -p -s runtime", "timehist -wMnV --state --show-prio", "timehist -I", "timehist -p 10"]
    {
        let stacks = if view.starts_with("timehist") { " --kallsyms kallsyms" } else { "" };
        assert_same(saved.folder.path(), &format!("sched {view}{stacks}"), 4);
    }
    let saved = with_lockdep().save();
    for view in ["report", "report -c", "report -t -k wait_max -F contended", "info"] {
        assert_same(saved.folder.path(), &format!("lock {view}"), 4);
    }
}

#[test]
#[ignore = "needs root, and Linux 5.19"]
fn a_commands_waits_are_shown_as_it_ends_and_nothing_is_left_behind() {
    let linked = Linked::tachy();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stand_in/sched/contend.c");
    linked.sh(&format!("cc -pthread -o contend {} && mkdir tmp", source.display()));
    let text = linked.sh("TMPDIR=$PWD/tmp unshare -m perf lock contention -q -t -Y rwsem ./contend 200 2>&1; ls tmp");
    assert!(text.contains("worker") && lines(&text).len() <= 5, "{text}");
    assert!(!text.contains(".tmp") && !linked.path("perf.data").exists(), "{text}");
    let statuses =
        "unshare -m perf lock con -q sh -c 'exit 7' || echo $?; unshare -m perf lock con -q ./absent || echo $?";
    assert_eq!(linked.sh(statuses), "7\n127\n");
}

#[test]
#[ignore = "needs root"]
fn a_normal_user_is_told_to_be_root() {
    let linked = Linked::tachy();
    linked.sh("cp -L bin/perf tachy && chmod 755 .");
    for command in ["sched record", "lock record", "lock contention"] {
        let text =
            linked.sh(&format!("! setpriv --reuid 65534 --regid 65534 --clear-groups ./tachy {command} true 2>&1"));
        assert!(text.contains("run as root"), "{text}");
    }
}

#[test]
#[ignore = "needs pmu-vm and stock perf"]
fn both_tools_read_both_tools_recordings_alike_in_vm() {
    let mut vm = Vm::new("--perf 6.12").compile("tests/stand_in/sched/contend.c", "-O1");
    let folder = &vm.check(RECORD);
    for tool in ["perf-6.12", "tachy"] {
        for flags in ["", " -p", " -p -s switch,runtime"] {
            assert_same(folder, &format!("sched -i {tool}.sched latency{flags}"), 10);
        }
        assert_same_history(folder, &format!("sched -i {tool}.sched timehist --kallsyms kallsyms --max-stack 2"));
        assert_same_history(
            folder,
            &format!("sched -i {tool}.sched timehist --no-call-graph -wMV --state --show-prio"),
        );
        for view in
            ["report", "report -t", "info", "contention", "contention -t", "contention -l -x,", "contention -q -S mmap"]
        {
            assert_same_rows(folder, &format!("lock -i {tool}.lock --kallsyms kallsyms {view}"));
        }
    }
}
