//! Negotiation against simulated machines, for the hardware that test machines lack.

use std::fs::{self, File};
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::time::Duration;

use libc::{EACCES, EINVAL, ENOENT, EOPNOTSUPP};
use tachy_events::{EventList, Sources, Tracefs};
use tachy_format::{Attr, AttrFlags as Flag, BranchSampleType as Branches, ReadFormat, SampleType as Field};
use tachy_kernel::{
    CallGraph, Host, Notice, PerfEventOpen, Place, Plan, Rate, Request, Sampling, Scope, Subject, Target,
};

/// A PMU's name, type and `cpus` file.
type Pmus = &'static [(&'static str, u32, Option<&'static str>)];
const NO_PMU: Pmus = &[];
const ONE_CORE: Pmus = &[("cpu", 4, None)];
const HYBRID: Pmus = &[("cpu_core", 4, Some("0-1")), ("cpu_atom", 10, Some("2-3"))];

/// A machine of four CPUs, and the error that it gives an attribute, if any.
struct Machine(Pmus, fn(&Attr, Place<'_>) -> Option<i32>);

impl PerfEventOpen for Machine {
    fn open(&self, attr: &Attr, place: Place<'_>) -> io::Result<OwnedFd> {
        let has_branches = attr.sample_type.contains(Field::BRANCH_STACK);
        let error = match is_hardware(attr) {
            true if self.0.is_empty() => Some(ENOENT),
            false if has_branches => Some(EOPNOTSUPP),
            _ => self.1(attr, place),
        };
        error.map_or_else(|| Ok(File::open("/dev/null")?.into()), |errno| Err(io::Error::from_raw_os_error(errno)))
    }

    fn switch(&self, _: BorrowedFd<'_>, _: bool) -> io::Result<()> {
        Ok(())
    }

    /// Nothing is ever contended here.
    fn read(&self, _: BorrowedFd<'_>, words: usize) -> io::Result<Vec<u64>> {
        Ok(vec![1; words])
    }

    fn own_cpu(&self, among: &[u32]) -> Option<u32> {
        among.first().copied()
    }

    fn keep_busy(&self, _: Option<u32>, _: Duration) {}
}

fn is_hardware(attr: &Attr) -> bool {
    attr.kind != Attr::SOFTWARE
}

fn sampling() -> Sampling {
    Sampling { rate: Rate::Period(100_000), ..Sampling::default() }
}

impl Machine {
    fn try_plan(&self, events: &str, sampling: &Sampling, subject: Subject) -> Result<(Plan, Vec<Notice>), String> {
        let sysfs = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            fs::create_dir_all(sysfs.path().join(path).parent().unwrap()).unwrap();
            fs::write(sysfs.path().join(path), format!("{text}\n")).unwrap();
        };
        write("devices/system/cpu/online", "0-3");
        for (name, kind, cpus) in self.0 {
            write(&format!("bus/event_source/devices/{name}/type"), &kind.to_string());
            cpus.inspect(|cpus| write(&format!("bus/event_source/devices/{name}/cpus"), cpus));
        }
        let sources = Sources { sysfs: Some(sysfs.path().into()), ..Sources::default() };
        let host = Host::new(&sources, "/proc".as_ref(), self).unwrap();
        write("tracing/events/ftrace/function/id", "1");
        write("tracing/events/probe_app/work/id", "2");
        let list = EventList::from_iter((!events.is_empty()).then(|| events.to_owned()));
        let tracefs = || Ok::<_, tachy_events::Error>(Tracefs::at(sysfs.path().join("tracing")));
        let groups = list.resolve(&mut host.catalogue().clone(), tracefs).unwrap();
        let (target, mut notices) = (&Target { subject, ..Target::default() }, Vec::new());
        let request =
            Request { groups, default_cgroup: None, sampling, target, delayed: false, cycles_may_fall_back: false };
        let plan = Plan::negotiate(&host, request, &mut |notice| notices.push(notice));
        Ok((plan.map_err(|error| error.to_string())?, notices))
    }

    fn plan(&self, events: &str, sampling: &Sampling) -> (Plan, Vec<Notice>) {
        self.try_plan(events, sampling, Subject::Command).unwrap()
    }

    #[track_caller]
    fn refuses(&self, events: &str, sampling: &Sampling, text: &str) {
        let error = self.try_plan(events, sampling, Subject::Command).unwrap_err();
        assert!(error.contains(text), "{error}");
    }
}

fn names(plan: &Plan) -> Vec<&str> {
    plan.events().iter().map(|event| &event.name[..]).collect()
}

#[test]
fn the_default_takes_the_best_precision_but_a_named_one_is_never_lowered() {
    let machine = Machine(ONE_CORE, |attr, _| (is_hardware(attr) && attr.precise_ip() > 2).then_some(EOPNOTSUPP));
    let (plan, notices) = machine.plan("", &sampling());
    assert_eq!((names(&plan), plan.events()[0].attr.precise_ip(), notices), (vec!["cycles:P"], 2, vec![]));
    assert_eq!(machine.plan("cycles:p", &sampling()).0.events()[0].attr.precise_ip(), 1);
    machine.refuses("cycles:ppp", &sampling(), "at that precision: its PMU does not have it; use :P");
}

#[test]
fn only_the_default_becomes_a_timer() {
    let cannot_interrupt =
        |attr: &Attr, _: Place<'_>| (is_hardware(attr) && attr.sample_period > 0).then_some(EOPNOTSUPP);
    for machine in [Machine(NO_PMU, |_, _| None), Machine(ONE_CORE, cannot_interrupt)] {
        let (plan, notices) = machine.plan("", &sampling());
        assert_eq!((names(&plan), notices), (vec!["cpu-clock:ppp"], vec![Notice::TimerInsteadOfCycles]));
        machine.refuses("cycles", &sampling(), "-e cpu-clock");
    }
    let few_events = Machine(ONE_CORE, |attr, _| (attr.kind == Attr::HARDWARE && attr.config > 1).then_some(ENOENT));
    few_events.refuses("cycles,bus-cycles", &sampling(), "cannot sample bus-cycles: this CPU has no such event");
}

#[test]
fn a_hybrid_cpu_gets_an_event_for_each_kind_of_core() {
    let machine = Machine(HYBRID, |attr, place| {
        let is_atom = attr.kind == 10 || attr.config >> 32 == 10;
        let wrong_cpu = is_hardware(attr) && place.cpu.is_some_and(|cpu| (cpu >= 2) != is_atom);
        wrong_cpu.then_some(ENOENT).or((is_atom && attr.precise_ip() > 1).then_some(EINVAL))
    });
    let (plan, _) = machine.plan("", &sampling());
    assert_eq!(names(&plan), ["cpu_core/cycles/P", "cpu_atom/cycles/P", "dummy:u"]);
    let [core, atom, tracker] = plan.events() else { unreachable!() };
    assert_eq!((core.attr.config, core.attr.precise_ip(), &core.cpus[..]), (4 << 32, 3, &[0, 1][..]));
    assert_eq!((atom.attr.config, atom.attr.precise_ip(), &atom.cpus[..]), (10 << 32, 1, &[2, 3][..]));
    assert!(tracker.attr.flags.contains(Flag::MMAP2 | Flag::ENABLE_ON_EXEC) && tracker.cpus.len() == 4);

    let (plan, _) = machine.plan("{cycles,r3c}:u,faults", &sampling());
    assert_eq!(plan.events().iter().map(|event| event.attr.kind).collect::<Vec<_>>(), [0, 4, 0, 10, 1, 1]);
    assert_eq!(plan.groups().iter().map(|group| group.leader).collect::<Vec<_>>(), [0, 2]);

    let (plan, _) = machine.try_plan("", &sampling(), Subject::Cpus(Some(vec![3]))).unwrap();
    assert_eq!(names(&plan), ["cpu_atom/cycles/P", "dummy:u"]);
}

#[test]
fn a_kernel_that_cannot_choose_a_core_gets_one_event() {
    let machine = Machine(HYBRID, |attr, _| (attr.config >> 32 != 0).then_some(ENOENT));
    assert_eq!(names(&machine.plan("", &sampling()).0), ["cycles:P"]);
}

#[test]
fn branch_stacks_are_asked_for_or_refused_but_never_dropped() {
    let calls = Sampling { branches: Branches::ANY_CALL | Branches::USER, ..sampling() };
    let lbr = Sampling { call_graph: Some(CallGraph::Lbr), ..sampling() };
    let intel = Machine(ONE_CORE, |_, _| None);
    let (plan, _) = intel.try_plan("", &calls, Subject::Cpus(None)).unwrap();
    let [cycles, tracker] = plan.events() else { unreachable!() };
    assert!(cycles.attr.sample_type.contains(Field::BRANCH_STACK) && cycles.attr.branch_sample_type == calls.branches);
    assert!(!tracker.attr.sample_type.contains(Field::BRANCH_STACK));
    let attr = intel.plan("", &lbr).0.events()[0].attr.clone();
    assert!(attr.has_branch_call_stack() && attr.sample_type.contains(Field::CALLCHAIN));
    assert_eq!(attr.branch_sample_type.bits(), 0x2c801);
    intel.refuses("cpu-clock", &calls, "only hardware events have them");

    let amd = Machine(ONE_CORE, |attr, _| attr.has_branch_call_stack().then_some(EOPNOTSUPP));
    amd.refuses("", &lbr, "cannot record LBR call stacks for cycles:P: this CPU does not record that");
    Machine(NO_PMU, |_, _| None).refuses("", &calls, "no hardware counters");
}

#[test]
fn an_old_kernel_loses_only_what_it_lacks() {
    let machine = Machine(ONE_CORE, |attr, _| {
        let inherits_counters = attr.flags.contains(Flag::INHERIT) && attr.sample_type.contains(Field::READ);
        let is_new = attr.flags.contains(Flag::BUILD_ID)
            || attr.read_format.contains(ReadFormat::LOST)
            || attr.sample_type.contains(Field::WEIGHT_STRUCT);
        (is_new || inherits_counters).then_some(EINVAL)
    });
    let (plan, notices) = machine.plan("", &Sampling { fields: Field::WEIGHT, ..sampling() });
    let attr = &plan.events()[0].attr;
    assert!(attr.sample_type.contains(Field::WEIGHT) && attr.flags.contains(Flag::KSYMBOL | Flag::INHERIT));
    assert!(!attr.flags.contains(Flag::BUILD_ID) && attr.precise_ip() == 3 && notices.is_empty());
    assert_eq!(machine.plan("{cycles,branches}:S", &sampling()).1, [Notice::CountersNotInherited]);
}

#[test]
fn a_normal_user_gets_user_mode_with_call_chains() {
    let machine = Machine(ONE_CORE, |attr, place| {
        let kernel_frames =
            attr.sample_type.contains(Field::CALLCHAIN) && !attr.flags.contains(Flag::EXCLUDE_CALLCHAIN_KERNEL);
        let is_wide = matches!(place.scope, Scope::Everything);
        (!attr.flags.contains(Flag::EXCLUDE_KERNEL) || kernel_frames || is_wide).then_some(EACCES)
    });
    let stacks = Sampling { call_graph: Some(CallGraph::FramePointers(None)), ..sampling() };
    let (plan, notices) = machine.plan("", &stacks);
    assert_eq!((names(&plan), notices), (vec!["cycles:Pu"], vec![Notice::UserModeOnly]));
    machine.refuses("cycles:uk", &stacks, "cannot sample cycles:uk");
    assert!(machine.try_plan("", &stacks, Subject::Cpus(None)).unwrap_err().contains("cannot watch whole CPUs"));
    Machine(ONE_CORE, |_, _| Some(libc::EPERM)).refuses("", &stacks, "cannot use perf events");
}

#[test]
fn guests_are_left_out_only_where_the_pmu_insists() {
    let apple = Machine(ONE_CORE, |attr, _| {
        (is_hardware(attr) && !attr.flags.contains(Flag::EXCLUDE_GUEST)).then_some(EOPNOTSUPP)
    });
    let (plan, notices) = apple.plan("cycles,faults", &sampling());
    let excluded: Vec<_> = plan.events().iter().map(|event| event.attr.flags.contains(Flag::EXCLUDE_GUEST)).collect();
    assert_eq!((excluded, notices), (vec![true, false], vec![Notice::HostOnly("cycles".into())]));
    apple.refuses("cycles:G", &sampling(), "cannot sample cycles:G");
}

#[test]
fn a_group_that_does_not_fit_is_named() {
    let machine = Machine(ONE_CORE, |attr, place| (place.leader.is_some() && attr.config == 4).then_some(EINVAL));
    machine.refuses("{cycles,instructions,branches}", &sampling(), "cannot add branches to its group");
}

#[test]
fn the_rarer_errors_have_their_own_causes() {
    let old = Machine(ONE_CORE, |attr, _| (attr.config3 != 0).then_some(libc::E2BIG));
    old.refuses("cpu/config=1,config3=1/", &sampling(), "this kernel has no config3");

    let no_copies = Machine(NO_PMU, |attr, _| attr.sample_type.contains(Field::STACK_USER).then_some(libc::ENOSYS));
    let copying = Sampling { call_graph: Some(CallGraph::Copy(8192)), ..sampling() };
    no_copies.refuses("cpu-clock", &copying, "cannot copy user stacks; use --call-graph fp");

    let watching = Machine(ONE_CORE, |attr, _| {
        (attr.kind == Attr::BREAKPOINT && attr.flags.contains(Flag::EXCLUDE_KERNEL)).then_some(EINVAL)
    });
    watching.refuses("mem:0xffffffff81000000/8:w:u", &sampling(), "the address is the kernel's");

    let traced = Machine(ONE_CORE, |attr, _| (attr.kind == Attr::TRACEPOINT).then_some(libc::EINTR));
    traced.refuses("probe_app:work", &sampling(), "ftrace is using that uprobe");
}

#[test]
fn the_function_tracer_is_sampled_with_and_without_call_chains() {
    let machine = Machine(ONE_CORE, |attr, _| {
        let has_user_stack =
            !attr.flags.contains(Flag::EXCLUDE_CALLCHAIN_USER) || attr.sample_type.contains(Field::STACK_USER);
        (attr.kind == Attr::TRACEPOINT && attr.sample_period != 0 && has_user_stack).then_some(EINVAL)
    });
    for call_graph in [None, Some(CallGraph::FramePointers(None)), Some(CallGraph::Copy(8192))] {
        let (plan, _) = machine.plan("ftrace:function", &Sampling { call_graph, ..sampling() });
        assert_eq!(plan.events()[0].attr.sample_type.contains(Field::CALLCHAIN), call_graph.is_some());
    }
}

#[test]
fn copies_leave_room_for_the_registers_at_the_interrupt() {
    let copied = |size, interrupt_registers| {
        let sampling = Sampling { call_graph: Some(CallGraph::Copy(size)), interrupt_registers, ..sampling() };
        let (plan, notices) = Machine(NO_PMU, |_, _| None).plan("cpu-clock", &sampling);
        (plan.events()[0].attr.sample_stack_user, notices)
    };
    assert_eq!(copied(65528, 1), (49152, vec![Notice::CopiesGiveWayToRegisters(49152)]));
    assert_eq!((copied(8192, 1), copied(65528, 0)), ((8192, vec![]), (65528, vec![])));
}
