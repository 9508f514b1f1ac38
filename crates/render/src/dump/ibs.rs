//! The registers in a raw IBS sample, field by field under AMD's names.

use tachy_format::hardware::ibs::{Cpu, Fetch, Op, Unit};
use tachy_format::hardware::{bit, bits};
use tachy_format::{Attr, Header};

use crate::script::text::Text;

pub(super) fn put(raw: &[u8], attr: &Attr, header: &Header, out: &mut Vec<u8>) {
    let Some(unit) = Unit::of(attr, &header.features) else { return };
    let (cpu, order) = (Cpu::of(&header.features), header.byte_order);
    match unit {
        Unit::Op => Op::parse(raw, order).into_iter().for_each(|op| put_op(&op, cpu, out)),
        Unit::Fetch => Fetch::parse(raw, order).into_iter().for_each(|fetch| put_fetch(&fetch, cpu, out)),
    }
}

/// One register's line, which ends when this is dropped.
struct Line<'a> {
    value: u64,
    out: &'a mut Vec<u8>,
}

impl<'a> Line<'a> {
    fn new(name: &str, value: u64, out: &'a mut Vec<u8>) -> Self {
        out.put(name).put(":\t").hex_word(value);
        Self { value, out }
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.out.put(text);
        self
    }

    fn number(&mut self, name: &str, columns: usize, number: u64) -> &mut Self {
        self.out.put(" ").put(name).put(" ").unsigned(columns, number);
        self
    }

    /// A count of 16 bits, from bit `low` up.
    fn count(&mut self, name: &str, low: u32) -> &mut Self {
        self.number(name, 5, bits(self.value, low, 16))
    }

    fn flags(&mut self, flags: &[(&str, u32)]) -> &mut Self {
        flags.iter().fold(self, |line, (name, number)| line.number(name, 0, bits(line.value, *number, 1)))
    }

    fn flags_if(&mut self, are_valid: bool, flags: &[(&str, u32)]) -> &mut Self {
        self.flags(if are_valid { flags } else { &[] })
    }
}

impl Drop for Line<'_> {
    fn drop(&mut self) {
        self.out.put("\n");
    }
}

fn put_address(name: &str, address: Option<u64>, out: &mut Vec<u8>) {
    address.map(|address| Line::new(name, address, out));
}

fn put_op(op: &Op, cpu: Cpu, out: &mut Vec<u8>) {
    put_op_control(op.control, cpu, out);
    put_address("IbsOpRip", Some(op.ip).filter(|_| !bit(op.data, 38)), out);
    Line::new("ibs_op_data", op.data, out)
        .count("CompToRetCtr", 0)
        .count("TagToRetCtr", 16)
        .flags_if(bit(op.data, 37), &[("OpReturn", 34), ("OpBrnTaken", 35), ("OpBrnMisp", 36)])
        .flags(&[("BrnRet", 37)])
        .text(" ")
        .flags(&[("RipInvalid", 38), ("BrnFuse", 39), ("Microcode", 40)]);
    if op.knows_source(cpu) {
        put_source(op, cpu.has_zen4_fields, out);
    }
    put_access(op, cpu, out);
    put_address("IbsDCLinAd", op.address, out);
    put_address("IbsDCPhysAd", op.physical_address, out);
    put_address("IbsBrTarget", op.branch_target, out);
}

fn put_op_control(control: u64, cpu: Cpu, out: &mut Vec<u8>) {
    let mut line = Line::new("ibs_op_ctl", control, out);
    line.number("MaxCnt", 9, bits(control, 20, 7) << 20 | bits(control, 0, 16) << 4)
        .flags_if(cpu.has_zen4_fields, &[("L3MissOnly", 16)])
        .flags(&[("En", 17), ("Val", 18), ("CntCtl", 19)])
        .text(if bit(control, 19) { "=uOps" } else { "=cycles" })
        .number("CurCnt", 9, bits(control, 32, 27));
    if cpu.has_threshold {
        line.number("LdLatThrsh", 2, bits(control, 59, 4)).flags(&[("LdLatEn", 63)]);
    }
}

fn put_source(op: &Op, is_zen4: bool, out: &mut Vec<u8>) {
    let (mut line, number) = (Line::new("ibs_op_data2", op.data2, out), op.source_number(is_zen4));
    if number == 2 || is_zen4 && matches!(number, 1 | 5) {
        line.flags(&[("CacheHitSt", 5)]).text(if bit(op.data2, 5) { "=O-State" } else { "=M-state" });
    }
    line.flags(&[("RmtNode", 4)]);
    let name = match (number, is_zen4) {
        (0 | 13.., _) => return,
        (1, true) => "Local L3 or other L1/L2 in CCX",
        (2, true) => "Another CCX cache in the same NUMA node",
        (2, false) => "Local node cache",
        (3, _) => "DRAM",
        (4, false) => "Remote node cache",
        (5, true) => "Another CCX cache in a different NUMA node",
        (6, true) => "Long-latency DIMM",
        (7, true) => "MMIO/Config/PCI/APIC",
        (7, false) => "Other",
        (8, _) => "Extension Memory",
        (12, _) => "Coherent Memory of a different processor type",
        _ => "(reserved)",
    };
    line.number("DataSrc", 0, number).text("=").text(name);
}

fn put_access(op: &Op, cpu: Cpu, out: &mut Vec<u8>) {
    let mut line = Line::new("ibs_op_data3", op.data3, out);
    line.flags(&[("LdOp", 0), ("StOp", 1), ("DcL1TlbMiss", 2), ("DcL2TlbMiss", 3)])
        .flags(&[("DcL1TlbHit2M", 4), ("DcL1TlbHit1G", 5), ("DcL2TlbHit2M", 6), ("DcMiss", 7), ("DcMisAcc", 8)])
        .flags(&[("DcWcMemAcc", 13), ("DcUcMemAcc", 14), ("DcLockedOp", 15), ("DcMissNoMabAlloc", 16)])
        .flags(&[("DcLinAddrValid", 17), ("DcPhyAddrValid", 18), ("DcL2TlbHit1G", 19)])
        .flags_if(op.knows_source(cpu), &[("L2Miss", 20)])
        .flags(&[("SwPf", 21)]);
    if let Some(width) = op.width() {
        line.number("OpMemWidth", 2, width.into()).text(" bytes");
    }
    if op.knows_source(cpu) {
        line.number("OpDcMissOpenMemReqs", 2, bits(op.data3, 26, 6));
    }
    line.count("DcMissLat", 32).count("TlbRefillLat", 48);
}

fn put_fetch(fetch: &Fetch, cpu: Cpu, out: &mut Vec<u8>) {
    put_fetch_control(fetch.control, cpu, out);
    put_address("IbsFetchLinAd", Some(fetch.address), out);
    put_address("IbsFetchPhysAd", fetch.physical_address, out);
    if let Some(extended) = fetch.extended {
        Line::new("ic_ibs_ext_ctl", extended, out).number("IbsItlbRefillLat", 3, bits(extended, 0, 16));
    }
}

fn put_fetch_control(control: u64, cpu: Cpu, out: &mut Vec<u8>) {
    let mut line = Line::new("ibs_fetch_ctl", control, out);
    line.number("MaxCnt", 7, bits(control, 0, 16) << 4)
        .number("Cnt", 7, bits(control, 16, 16) << 4)
        .count("Lat", 32)
        .flags(&[("En", 48), ("Val", 49), ("Comp", 50)])
        // Erratum 1238.
        .flags_if(!cpu.is_first_zen3(), &[("IcMiss", 51)])
        .flags(&[("PhyAddrValid", 52)]);
    if bit(control, 52) {
        // Erratum 1347.
        let sizes = if cpu.is_first_zen3() { ["4KB", "16KB", "2MB", "1GB"] } else { ["4KB", "2MB", "1GB", "RESERVED"] };
        line.text(" L1TlbPgSz ").text(sizes[bits(control, 53, 2) as usize]);
    }
    line.flags(&[("L1TlbMiss", 55), ("L2TlbMiss", 56), ("RandEn", 57)])
        .flags_if(bit(control, 50), &[("L2Miss", 58)])
        .flags_if(cpu.has_zen4_fields, &[("L3MissOnly", 59), ("FetchOcMiss", 60), ("FetchL3Miss", 61)]);
}
