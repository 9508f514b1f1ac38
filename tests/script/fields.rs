//! Choosing fields, and the fields that are not usual.

use tachy_format::{Attr, BranchStack, ByteOrder, Record, Registers, Sample, SampleType, Words};
use tachy_tracepoint::TracefsTexts;

use crate::support::program::{at, save};
use crate::support::recording::{Builder, event};
use crate::{bytes_of, event_with, plain_program, program, script};

const FORMAT: &str = "name: hello\nID: 7\nformat:\n\
    \tfield:char who[8];\toffset:0;\tsize:8;\tsigned:0;\n\
    \tfield:void * site;\toffset:8;\tsize:8;\tsigned:0;\n\n\
    print fmt: \"who=%s site=%pS\", REC->who, REC->site\n";

/// One sample of a timer, then one of a tracepoint.
fn timer_and_tracepoint() -> Builder {
    let tracepoint = event_with("test:hello", |attr| {
        (attr.kind, attr.config) = (Attr::TRACEPOINT, 7);
        attr.sample_type |= SampleType::RAW;
    });
    let mut builder = program([event("cpu-clock", 0), tracepoint]);
    let texts = TracefsTexts { events: vec![("test".into(), FORMAT.into())], page_size: 4096, ..Default::default() };
    builder.header.features.tracing_data = Some(texts.encode());
    builder.sample(10, 10, &[at("main")]).event = 1;
    let raw = [&b"a\nb\x1b\0\0\0\0"[..], &at("lock").to_ne_bytes()].concat();
    builder.sample_with(&[at("eval")], Sample { pid: 10, tid: 10, raw: &raw, ..Sample::default() });
    builder
}

#[test]
fn each_type_of_event_has_its_own_fields() {
    let builder = timer_and_tracepoint();
    assert_eq!(
        script(&builder, "-F sw:"),
        "app      10 [000]     2.001000: test:hello: who=a\\x0ab\\x1b site=lock+0x10\n\
         \tffff800000001210 eval+0x10 ([kernel.kallsyms])\n\n"
    );
    assert_eq!(script(&builder, "-F event,trace"), " cpu-clock: \ntest:hello: who=a\\x0ab\\x1b site=lock+0x10\n");
    assert_eq!(script(&builder, "-F sw:period -F trace:cpu"), "      1000 \n[000] \n");
    assert_eq!(script(&builder, "-F tid,cpu -F +pid,-tid -F trace:-cpu"), "     10 [000] \n     10 \n");
    assert_eq!(script(&builder, "-F MISC,flags,").lines().next(), Some(format!("K{:29}", "").as_str()));
}

#[test]
fn a_usual_field_that_the_samples_lack_is_left_out() {
    let mut builder = program([event_with("cpu-clock", |attr| attr.sample_type -= SampleType::CPU)]);
    builder.sample(10, 10, &[1]);
    assert_eq!(script(&builder, "-F -ip"), "             app      10     2.000000:       1000 cpu-clock: \n");
    for args in ["-v", "-F sw:cpu", "-F brstack", "-F trace"] {
        let outcome = builder.file().tachy(&format!("script {args}"));
        assert!(outcome.code == Some(0) && outcome.stderr.contains("so it is left out"), "{outcome:?}");
    }
}

#[test]
fn a_named_field_that_the_samples_lack_is_perfs_error() {
    let outcome = plain_program().file().tachy("script -F pid,event,addr,ip");
    let perfs = "Samples for 'cpu-clock' event do not have ADDR attribute set. Cannot print 'addr' field.";
    assert!(outcome.code == Some(1) && outcome.stdout.is_empty() && outcome.stderr.contains(perfs), "{outcome:?}");
}

#[test]
fn mistakes_and_what_is_not_supported_are_named() {
    let saved = plain_program().file();
    for (args, code, message) in [
        ("-F comn", 129, "did you mean `comm`"),
        ("-F +ipc", 129, "`ipc` is not supported"),
        ("-F comm,+pid", 129, "a + or -"),
        ("-F ,", 129, "empty"),
        ("-F cpu:comm", 129, "not a type of event"),
        ("-F hw:trace", 129, "no `trace` field"),
        ("-F ip,symoff", 1, "printed with `sym`"),
        ("-F srcline", 1, "printed with `ip`"),
        ("-s x.py", 129, "no Perl or Python"),
        ("--itrace=i100us", 129, "in operations"),
        ("--itrace=cr", 129, "not decoded"),
        ("--reltime --deltatime", 129, "not both"),
        ("-D --pid 1", 129, "takes no filter"),
    ] {
        let outcome = saved.tachy(&format!("script {args}"));
        assert!(outcome.code == Some(code) && outcome.stderr.contains(message), "{args}: {outcome:?}");
    }
}

#[test]
fn branches_are_addresses_symbols_or_offsets() {
    let mut builder = program([event_with("cycles", |attr| attr.sample_type |= SampleType::BRANCH_STACK)]);
    let (predicted_call, mispredicted_abort) = (2 | 9 << 4 | 4 << 20 | 3 << 24, 1 | 4 | 8);
    let words = bytes_of(&[at("main"), at("eval"), predicted_call, 0x2010, 0x99, mispredicted_abort]);
    let branches = BranchStack { entries: Words::new(&words, ByteOrder::NATIVE), ..BranchStack::default() };
    builder.mapping(10, "[uprobes]", 0x2000..0x3000, 0x500);
    builder.sample_with(&[1], Sample { pid: 10, tid: 10, branches, ..Sample::default() });
    let (call, abort) = ("/P/-/-/9/CALL/SPEC_CORRECT_PATH", "/M/X/A/0//-");
    assert_eq!(
        script(&builder, "-F brstack"),
        format!(" 0xffff800000001010/0xffff800000001210{call}  0x2010/0x99{abort} \n")
    );
    assert_eq!(script(&builder, "-F brstacksym"), format!("main+0x10/eval+0x10{call} [unknown]/[unknown]{abort} \n"));
    let kernel = "([kernel.kallsyms])";
    assert_eq!(
        script(&builder, "-F brstackoff,dso"),
        format!(" 0x1010 {kernel}/0x1210 {kernel}{call}  0x510 ([uprobes])/0x99 ([unknown]){abort} \n")
    );
}

#[test]
fn a_sample_of_every_branch_is_an_arrow() {
    let mut builder = program([event_with("branches", |attr| {
        (attr.kind, attr.config, attr.sample_period) = (Attr::HARDWARE, 4, 1);
        attr.sample_type |= SampleType::ADDR;
    })]);
    builder.sample_with(&[at("main")], Sample { addr: at("eval"), ..Sample::default() });
    assert_eq!(script(&builder, "-G -F ip,sym,addr"), " ffff800000001010 main => ffff800000001210 eval\n");
}

#[test]
fn memory_fields_are_decoded_and_aligned() {
    use SampleType as Field;
    let mut builder = program([event_with("page-faults", |attr| {
        attr.config = 2;
        attr.sample_type |= Field::ADDR | Field::DATA_SRC | Field::WEIGHT_STRUCT | Field::PHYS_ADDR;
        attr.sample_type |= Field::DATA_PAGE_SIZE | Field::CODE_PAGE_SIZE;
    })]);
    let remote_load = 2 | 2 << 5 | 16 << 19 | 2 << 24 | 26 << 26 | 11 << 33 | 1 << 37 | 2 << 40 | 2 << 43;
    let old_store = 4 | (4 | 8 | 32) << 5;
    for data_src in [remote_load, old_store] {
        let (weight, addr, phys_addr) = (3 << 48 | 2 << 32 | 1, at("lock"), 0xabc);
        let fields = Sample { data_src, weight, addr, phys_addr, data_page_size: 2 << 20, ..Sample::default() };
        builder.sample_with(&[1], fields);
    }
    let long = "|OP LOAD|LVL Remote node, same socket Any cache hit|SNP HitM|TLB L1 or L2 hit|LCK Yes|BLK  Data";
    let short = "|OP STORE|LVL L1 or L2 miss|SNP N/A|TLB N/A|LCK No|BLK  N/A";
    assert_eq!(
        script(&builder, "-F data_src"),
        format!("{remote_load:16x} {long}\n{old_store:16x} {short:0$}\n", long.len())
    );
    let line = format!("ffff800000001510 lock{:16}{:16}{:16}{:>16} 2M N/A\n", 1, 2, 3, "abc");
    let fields = "addr,sym,weight,ins_lat,retire_lat,phys_addr,data_page_size,code_page_size";
    assert_eq!(script(&builder, &format!("-F {fields}")), line.repeat(2));
}

#[test]
fn registers_have_the_names_of_the_recorded_machine() {
    let mut builder = program([event_with("cpu-clock", |attr| {
        attr.sample_type |= SampleType::REGS_INTR | SampleType::REGS_USER;
        attr.sample_regs_intr = 1 | 1 << 30 | 1 << 32;
    })]);
    let values = bytes_of(&[0, 0xa, 0xb]);
    let intr_regs = Registers { abi: 2, values: Words::new(&values, ByteOrder::NATIVE) };
    builder.sample_with(&[1], Sample { intr_regs, ..Sample::default() });
    assert_eq!(script(&builder, "-F iregs,uregs"), " ABI:2    AX:0x0 unknown:0xa  XMM0:0xb \n");
    builder.header.features.arch = Some("aarch64".into());
    assert_eq!(script(&builder, "-F iregs"), " ABI:2    x0:0x0    lr:0xa    pc:0xb \n");
}

#[test]
fn a_cgroup_is_named_by_an_earlier_record() {
    let mut builder = program([event_with("cpu-clock", |attr| attr.sample_type |= SampleType::CGROUP)]);
    let sample = Sample { cgroup: 5, ..Sample::default() };
    builder.sample_with(&[1], sample.clone()).record((1, 1), Record::Cgroup { id: 5, path: b"/a\nb" });
    (0..3000).for_each(|_| _ = builder.sample_with(&[1], sample.clone()));
    assert_eq!(script(&builder, "-F cgroup --jobs 3"), format!(" unknown\n{}", " /a\\x0ab\n".repeat(3000)));
}

#[test]
fn bpf_output_is_bytes_and_a_string() {
    let mut builder = program([event_with("bpf-output", |attr| {
        (attr.config, attr.sample_type) = (10, attr.sample_type | SampleType::RAW)
    })]);
    builder.sample_with(&[1], Sample { raw: b"Hello BPF\0\0\0", ..Sample::default() });
    assert_eq!(
        save(&builder).tachy("script -F bpf-output").success(),
        "\n      BPF output: 0000: 48 65 6c 6c 6f 20 42 50  Hello BP\n                  0008: 46 00 00 00              F...    \n      BPF string: \"Hello BPF\"\n\n"
    );
}
