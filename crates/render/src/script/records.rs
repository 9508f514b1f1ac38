//! The lines of kernel records other than samples, which `--show-*-events` and `-D` share.

use tachy_analysis::Resolver;
use tachy_format::record::{FileIdentity, Mmap, Switch};
use tachy_format::{Record, RecordKind};
use tachy_tasks::Thread;

use super::text::{Hex, Text};

const NAMESPACES: [&str; 7] = ["net", "uts", "ipc", "pid", "user", "mnt", "cgroup"];
const MAP_SHARED: u32 = 1;

pub(crate) fn put_kind(kind: RecordKind, out: &mut Vec<u8>) {
    out.put("PERF_RECORD_").put(kind.name().unwrap_or("UNKNOWN"));
}

/// Appends what follows the record's kind, to the end of its last line.
pub(crate) fn put_details(record: &Record<'_>, thread: &Thread, resolver: &mut Resolver, out: &mut Vec<u8>) {
    match record {
        Record::Mmap(mmap) => put_mmap(mmap, out),
        Record::Comm(comm) => {
            out.put(if comm.is_exec { " exec: " } else { ": " }).untrusted(comm.name);
            out.format(format_args!(":{}/{}", comm.pid, comm.tid))
        }
        Record::Fork(task) | Record::Exit(task) => {
            out.format(format_args!("({}:{}):({}:{})", task.pid, task.tid, task.parent_pid, task.parent_tid))
        }
        Record::Switch(switch) => put_switch(switch, out),
        Record::Namespaces { pid, tid, links } => {
            put_namespaces(links, out.format(format_args!(" {pid}/{tid} - nr_namespaces: {}", links.len())))
        }
        Record::Cgroup { id, path } => out.format(format_args!(" cgroup: {id} ")).untrusted(path),
        Record::Lost { count, .. } => out.format(format_args!(" lost {count}")),
        Record::Ksymbol(symbol) => {
            out.format(format_args!(" addr {:x} len {} type {}", symbol.address, symbol.length, symbol.kind));
            out.format(format_args!(" flags {:#x} name ", symbol.flags)).untrusted(symbol.name)
        }
        Record::BpfEvent { kind, flags, id, .. } => out.format(format_args!(" type {kind}, flags {flags}, id {id}")),
        Record::TextPoke { address, old, new } => {
            out.put(" ").hex(*address).put(" ");
            if let Some((name, inside)) = resolver.kernel_function(thread, *address) {
                out.untrusted(name.as_bytes()).put("+0x").hex(inside);
            }
            out.format(format_args!(" old len {} new len {}", old.len(), new.len()));
            put_code("New", new, put_code("Old", old, out))
        }
        _ => &mut *out,
    }
    .put("\n");
}

fn put_mmap<'a>(mmap: &Mmap<'_>, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
    let (start, length, offset) = (Hex(mmap.start), Hex(mmap.length), Hex(mmap.offset));
    out.format(format_args!(" {}/{}: [{start}({length}) @ {offset}", mmap.pid, mmap.tid));
    let Some(details) = mmap.details else {
        return out.put(if mmap.is_data { "]: r " } else { "]: x " }).untrusted(mmap.path);
    };
    match details.file {
        FileIdentity::Inode { major, minor, inode, generation } => {
            out.format(format_args!(" {major:02x}:{minor:02x} {inode} {generation}]: "))
        }
        FileIdentity::BuildId(id) => {
            id.iter().fold(out.put(" <"), |out, byte| out.format(format_args!("{byte:02x}"))).put(">]: ")
        }
    };
    out.extend((0..3).map(|bit| if details.protection >> bit & 1 != 0 { b"rwx"[bit] } else { b'-' }));
    out.put(if details.flags & MAP_SHARED != 0 { "s " } else { "p " }).untrusted(mmap.path)
}

fn put_switch<'a>(switch: &Switch, out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
    let (direction, other) = match (switch.out, switch.preempted) {
        (false, _) => (" IN         ", "prev"),
        (true, false) => (" OUT        ", "next"),
        (true, true) => (" OUT preempt", "next"),
    };
    match switch.other {
        Some((pid, tid)) => out.format(format_args!("{direction}  {other} pid/tid: {pid:5}/{tid:<5}")),
        None => out.put(direction),
    }
}

fn put_namespaces<'a>(links: &[(u64, u64)], out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
    out.put("\n\t\t[");
    for (index, &(device, inode)) in links.iter().enumerate() {
        let separator = match index {
            0 => "",
            _ if index % 4 == 0 => ", \n\t\t ",
            _ => ", ",
        };
        let name = NAMESPACES.get(index).unwrap_or(&"UNKNOWN");
        out.format(format_args!("{separator}{index}/{name}: {device}/{}", Hex(inode)));
    }
    out.put("]")
}

fn put_code<'a>(age: &str, bytes: &[u8], out: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
    for row in bytes.chunks(16) {
        out.put("\n").spaces(12).put(age).put(" bytes:");
        row.iter().for_each(|byte| _ = out.format(format_args!(" {byte:02x}")));
    }
    out
}
