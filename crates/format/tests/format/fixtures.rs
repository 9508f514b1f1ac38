//! Bytes laid out from the kernel's `linux/perf_event.h`, so that the reader and the writer cannot be wrong together.

use tachy_format::features::{BpfFunction, BpfProgram, CpuCounts, Group};
use tachy_format::record::{FileIdentity, Mmap, MmapDetails, Task};
use tachy_format::{
    Attr, AttrFlags, BranchSampleType, ByteOrder, CounterValue, Counters, CpuMode, Form, RawRecord, ReadFormat, Record,
    Sample, SampleId, SampleType,
};

use crate::common::*;

fn raw(bytes: &[u8], order: ByteOrder) -> RawRecord<'_> {
    RawRecord::first(bytes, order).unwrap()
}

#[test]
fn an_attribute() {
    // disabled, freq, precise_ip = 2, sample_id_all and build_id. A big-endian compiler fills bytes from the top.
    let bit_fields = [[0x01, 0x04, 0x05, 0, 0x04, 0, 0, 0], [0x80, 0x21, 0x20, 0, 0x20, 0, 0, 0]];
    for (order, flags) in ORDERS.into_iter().zip(bit_fields) {
        let bytes = Bytes::new(order).halves(&[4, 144]).words(&[0x1c2, 999, 0x107, 0x14]).raw(&flags).halves(&[1, 2]);
        let bytes = bytes.words(&[3, 4, 0x809, 5]).halves(&[6, 7]).words(&[8]).halves(&[9]).integers(2, &[10, 0]);
        let bytes = bytes.halves(&[11, 12]).words(&[13, 14, 15]);
        let mut expected = Attr {
            kind: Attr::RAW,
            size: 144,
            config: 0x1c2,
            sample_period: 999,
            sample_type: SampleType::IP | SampleType::TID | SampleType::TIME | SampleType::PERIOD,
            read_format: ReadFormat::ID | ReadFormat::LOST,
            flags: AttrFlags::DISABLED | AttrFlags::FREQ | AttrFlags::SAMPLE_ID_ALL | AttrFlags::BUILD_ID,
            wakeup: 1,
            bp_type: 2,
            config1: 3,
            config2: 4,
            branch_sample_type: BranchSampleType::USER | BranchSampleType::ANY | BranchSampleType::CALL_STACK,
            sample_regs_user: 5,
            sample_stack_user: 6,
            clockid: 7,
            sample_regs_intr: 8,
            aux_watermark: 9,
            sample_max_stack: 10,
            aux_sample_size: 11,
            aux_action: 12,
            sig_data: 13,
            config3: 14,
            config4: 15,
        };
        expected.set_precise_ip(2);
        assert_eq!(expected.to_bytes(order, 144), bytes.0);
        assert_eq!(read_whole(&pipe_by_hand(bytes, &[])).header.events()[0].attr, expected);
    }
}

#[test]
fn a_sample_with_every_field() {
    let attr = Attr {
        sample_type: SampleType::from_bits_retain(0xff_ffff),
        read_format: ReadFormat::from_bits_retain(0x1f),
        branch_sample_type: BranchSampleType::from_bits_retain(1 << 17 | 1 << 19),
        sample_regs_user: 0b101,
        sample_regs_intr: 0b1000,
        ..Attr::default()
    };
    // mispred, in_tx, cycles = 0x1234, type = 3, spec = 2, new_type = 5 and priv = 1.
    let branch_flags = [[0x45, 0x23, 0x31, 0x56, 0, 0, 0, 0], [0xa1, 0x23, 0x43, 0x94, 0x80, 0, 0, 0]];
    for (order, flags) in ORDERS.into_iter().zip(branch_flags) {
        let body = Bytes::new(order).words(&[1, 2]).halves(&[3, 4]).words(&[5, 6, 1, 8]).halves(&[9, 0]).words(&[10]);
        let body = body.words(&[1, 11, 12, 13, 14, 15]).words(&[2, 16, 17]).halves(&[4]).raw(b"raw!");
        let body = body.words(&[1, 18, 19, 20]).raw(&flags).words(&[21]).words(&[2, 22, 23]);
        let body = body.words(&[8]).raw(b"a stack!").words(&[5]).words(&[24, 25, 26]).words(&[1, 27]);
        let bytes = body.words(&[28, 29, 30, 31]).words(&[8]).raw(b"a trace!").record(9, 0x4001);

        let s = Sample::parse(raw(&bytes, order), &attr).unwrap();
        assert_eq!((s.mode(), s.id, s.ip, s.pid, s.tid, s.time), (CpuMode::Kernel, 1, 2, 3, 4, Some(5)));
        assert_eq!((s.addr, s.stream_id, s.cpu, s.period), (6, 8, Some(9), 10));
        assert_eq!((s.counters.time_enabled(), s.counters.time_running()), (Some(11), Some(12)));
        assert!(s.counters.values().eq([CounterValue { value: 13, id: Some(14), lost: Some(15) }]));
        assert!(s.callchain.iter().eq([16, 17]) && s.raw == b"raw!");
        let (branch, stack) = (s.branches.iter().next().unwrap(), s.branches);
        assert_eq!((stack.hw_index, branch.from, branch.to, stack.counters.get(0)), (Some(18), 19, 20, Some(21)));
        let f = branch.flags;
        assert_eq!((f.mispredicted(), f.predicted(), f.in_transaction(), f.aborted()), (true, false, true, false));
        assert_eq!((f.cycles(), f.kind(), f.speculation(), f.extended_kind(), f.privilege()), (0x1234, 3, 2, 5, 1));
        assert!(s.user_regs.abi == 2 && s.user_regs.values.iter().eq([22, 23]));
        assert_eq!((s.user_stack.area, s.user_stack.filled), (&b"a stack!"[..], 5));
        assert_eq!((s.weight, s.data_src, s.transaction), (24, 25, 26));
        assert!(s.intr_regs.abi == 1 && s.intr_regs.values.iter().eq([27]));
        assert_eq!((s.phys_addr, s.cgroup, s.data_page_size, s.code_page_size), (28, 29, 30, 31));
        assert_eq!(s.aux, b"a trace!");
        let mut again = Vec::new();
        s.encode(&attr, order, &mut again).unwrap();
        assert_eq!(again, bytes);
    }
}

#[test]
fn a_lone_counter_has_its_value_before_the_times() {
    let bytes = Bytes::little().words(&[1, 2, 3, 4, 5]).0;
    let counters = Counters::from_bytes(&bytes, ReadFormat::from_bits_retain(0x17), ByteOrder::Little).unwrap();
    assert_eq!((counters.time_enabled(), counters.time_running()), (Some(2), Some(3)));
    assert!(counters.values().eq([CounterValue { value: 1, id: Some(4), lost: Some(5) }]));
}

#[test]
fn a_mapping_and_a_fork_with_their_trailer() {
    let attr = Attr { sample_type: SampleType::all(), flags: AttrFlags::SAMPLE_ID_ALL, ..Attr::default() };
    let trailer = SampleId { task: Some((1, 2)), time: Some(3), id: Some(4), stream_id: Some(5), cpu: Some(6) };
    let details = Some(MmapDetails { file: FileIdentity::BuildId(&[0xaa, 0xbb]), protection: 5, flags: 2 });
    let (path, mode, is_data, is_incomplete) = (b"/bin/true", CpuMode::User, false, false);
    let mmap = Mmap { pid: 7, tid: 8, start: 9, length: 10, offset: 11, path, mode, is_data, is_incomplete, details };
    let fork = Task { pid: 7, parent_pid: 8, tid: 9, parent_tid: 10, time: 11, is_preexisting: false };
    for order in ORDERS {
        let end = Bytes::new(order).halves(&[1, 2]).words(&[3, 4, 5]).halves(&[6, 0]).words(&[4]).0;
        let mapping = Bytes::new(order).halves(&[7, 8]).words(&[9, 10, 11]).raw(&[2, 0, 0, 0, 0xaa, 0xbb]).pad(56);
        let mapping = mapping.halves(&[5, 2]).raw(path).pad(80).raw(&end).record(10, 0x4002);
        let task = Bytes::new(order).halves(&[7, 8, 9, 10]).words(&[11]).raw(&end).record(7, 0);
        for (bytes, record) in [(mapping, Record::Mmap(mmap)), (task, Record::Fork(fork))] {
            let mut written = Vec::new();
            record.encode(&trailer.to_bytes(&attr, order), order, &mut written).unwrap();
            assert_eq!(written, bytes);
            assert_eq!(Record::parse(raw(&bytes, order)), Ok(record));
            assert_eq!(SampleId::parse(raw(&bytes, order), &attr), Ok(trailer));
        }
    }
}

#[test]
fn cpu_maps_as_masks_and_ranges() {
    for order in ORDERS {
        let start = |shorts: &[u64]| Bytes::new(order).integers(2, shorts);
        for (body, cpus) in [
            (start(&[1, 2, 4]).halves(&[0b101, 1]), vec![0, 2, 32]),
            (start(&[1, 2, 8, 0, 0]).words(&[1 << 40, 2]), vec![40, 65]),
            (start(&[2]).raw(&[1, 0]).integers(2, &[3, 5]), vec![-1, 3, 4, 5]),
        ] {
            assert_eq!(Record::parse(raw(&body.record(74, 0), order)), Ok(Record::CpuMap(cpus)));
        }
    }
}

#[test]
fn a_whole_file() {
    for order in ORDERS {
        let (new, attr) = (|| Bytes::new(order), plain_attr(order, 128, 128));
        let description = new().halves(&[1, 128]).raw(&attr.0).halves(&[2]).string("cpu-clock:u").words(&[11, 12]);
        let build_id = new().halves(&[u64::MAX]).raw(&[9; 16]).pad(24).raw(&[16]).pad(28).raw(b"/lib/x").pad(40);
        let features: [(u64, &[u8]); 6] = [
            (2, &build_id.record(67, 0x8002)),
            (3, &new().string("box").0),
            (7, &new().halves(&[8, 6]).0),
            (11, &new().halves(&[2]).string("perf").string("record").0),
            (12, &description.0),
            (17, &new().halves(&[1]).string("pair").halves(&[0, 2]).0),
        ];
        let samples = plain_samples(order, 3);
        let bytes = file_by_hand(attr.words(&IDS), &samples, &features);
        assert_eq!(&bytes[..8], if order == ByteOrder::Little { b"PERFILE2" } else { b"2ELIFREP" });

        let found = read_whole(&bytes);
        let (event, features) = (&found.header.events()[0], &found.header.features);
        assert_eq!((event.name.as_deref(), &event.ids[..]), (Some("cpu-clock:u"), &[11, 12][..]));
        let id = &features.build_ids[0];
        assert_eq!(
            (&id.path[..], &id.id[..], id.mode, id.machine_pid),
            (&b"/lib/x"[..], &[9; 16][..], CpuMode::User, -1)
        );
        assert_eq!(features.hostname.as_deref(), Some("box"));
        assert_eq!(features.cpu_counts, Some(CpuCounts { available: 8, online: 6 }));
        assert_eq!(features.command_line, ["perf", "record"]);
        assert_eq!(features.groups, [Group { name: "pair".into(), leader: 0, members: 2 }]);
        assert_eq!(found.records, samples);
        assert_eq!(write(&found.header, Form::File, None, &[&samples]), bytes);
    }
}

/// From `linux/bpf.h` and `linux/btf.h`.
#[test]
fn the_functions_of_bpf_programs() {
    for order in ORDERS {
        let program = |id, count, btf_id| {
            let info = Bytes::new(order).halves(&[0, id]).pad(64).raw(b"own_name").pad(104).halves(&[count, count]);
            let info = info.words(&[0, 16]).halves(&[btf_id, 8]).words(&[24]).pad(184).words(&[40]);
            let data = Bytes::new(order).words(&[0x1000, 0x2000]).halves(&[30, 40]).halves(&[0, 3, 9, 2]);
            BpfProgram { arrays: 0, info: info.0, data: data.raw(&[0xab; 8]).raw(&[1; 8]).0 }
        };
        // A struct with one member, and then two functions.
        let types = Bytes::new(order).halves(&[0, 4 << 24 | 1, 8, 0, 0, 0]).halves(&[1, 12 << 24, 0, 6, 12 << 24, 0]);
        let btf = Bytes::new(order).integers(2, &[0xeb9f]).raw(&[1, 0]).halves(&[24, 0, 48, 48, 11]);
        let mut header = plain_header(order);
        header.features.bpf_btf = vec![(5, btf.raw(&types.0).raw(b"\0help\0main\0").0)];
        header.features.bpf_programs = vec![program(2, 2, 5), program(1, 1, 0)];
        let function = |name: &str, address, size| BpfFunction { name: format!("bpf_prog_{name}"), address, size };
        let with_types =
            vec![function("abababababababab_main", 0x1000, 30), function("0101010101010101_help", 0x2000, 40)];
        let expected = [(1, vec![function("abababababababab_own_name", 0x1000, 30)]), (2, with_types)];
        assert_eq!(header.bpf_functions(), expected.into());
    }
}
