//! The numbers here are from the kernel's headers, and not from the tables that are tested.

use super::*;
use crate::Style;
use crate::follow::Names;

const CWD: u64 = -100i64 as u64;

fn call(abi: Abi, number: i64, given: &[u64]) -> Call {
    // Registers that a call does not use hold anything.
    let mut values = [0xbad; 6];
    values[..given.len()].copy_from_slice(given);
    Call::new(abi, number, values)
}

fn styled(call: &Call, style: &Style) -> String {
    let mut text = format!("{}(", call.name());
    call.write_arguments(style, &Names::default(), &mut text).unwrap();
    text + ")"
}

fn text(abi: Abi, number: i64, given: &[u64]) -> String {
    styled(&call(abi, number, given), &Style::default())
}

#[test]
fn flags_and_enumerations_have_names() {
    let cases: &[(i64, &[u64], &str)] = &[
        (257, &[CWD, 0x10, 0o2000000], "openat(dfd: CWD, filename: 0x10, flags: RDONLY|CLOEXEC)"),
        (2, &[0x10, 0o1101, 0o644], "open(filename: 0x10, flags: WRONLY|CREAT|TRUNC, mode: 0644)"),
        (2, &[0x10, 0o20200002, 0o600], "open(filename: 0x10, flags: RDWR|TMPFILE, mode: 0600)"),
        (2, &[0x10, 0o4010000 | 1 << 30], "open(filename: 0x10, flags: RDONLY|SYNC|0x40000000)"),
        (9, &[0, 8192, 3, 0x22, u64::MAX, 0], "mmap(len: 8192, prot: READ|WRITE, flags: PRIVATE|ANONYMOUS)"),
        (9, &[0, 1, 1, 1, 0, 4096], "mmap(len: 1, prot: READ, flags: SHARED, fd: 0, off: 0x1000)"),
        (10, &[0x1000, 4096, 0], "mprotect(start: 0x1000, len: 4096, prot: NONE)"),
        (56, &[0x1200011, 0, 1, 2], "clone(clone_flags: SIGCHLD|CHILD_CLEARTID|CHILD_SETTID, child_tidptr: 0x2)"),
        (202, &[0x10, 129, 1], "futex(uaddr: 0x10, op: WAKE|PRIVATE_FLAG, val: 1)"),
        (
            202,
            &[0x10, 265, 7, 0, 1, 0xffffffff],
            "futex(uaddr: 0x10, op: WAIT_BITSET|CLOCK_REALTIME, val: 7, val3: MATCH_ANY)",
        ),
        (41, &[2, 0x80001, 6], "socket(family: INET, type: STREAM|CLOEXEC, protocol: TCP)"),
        (54, &[3, 6, 1, 0x10, 4], "setsockopt(fd: 3, level: TCP, optname: NODELAY, optval: 0x10, optlen: 4)"),
        (72, &[3, 3], "fcntl(fd: 3, cmd: GETFL)"),
        (72, &[3, 2, 1], "fcntl(fd: 3, cmd: SETFD, arg: CLOEXEC)"),
        (16, &[1, 0x5413, 0x10], "ioctl(fd: 1, cmd: TIOCGWINSZ, arg: 0x10)"),
        (16, &[1, 0xc018_ae85, 0], "ioctl(fd: 1, cmd: 0xc018ae85)"),
        (21, &[0x10, 6], "access(filename: 0x10, mode: RW)"),
        (8, &[3, -5i64 as u64, 0], "lseek(fd: 3, offset: -5, whence: SET)"),
        (62, &[0xffff_ffff, 15], "kill(pid: -1, sig: TERM)"),
        (62, &[7, 34], "kill(pid: 7, sig: 34)"),
        (228, &[0, 0x10], "clock_gettime(which_clock: REALTIME, tp: 0x10)"),
        (263, &[4, 0x10, 0x200], "unlinkat(dfd: 4, pathname: 0x10, flag: REMOVEDIR)"),
        (105, &[0], "setuid(uid: 0)"),
        (39, &[], "getpid()"),
        (999, &[1, 0, 3, 4, 5, 6], "syscall_999(arg0: 0x1, arg1: 0, arg2: 0x3, arg3: 0x4, arg4: 0x5, arg5: 0x6)"),
    ];
    cases.iter().for_each(|(number, values, expected)| assert_eq!(text(Abi::X86_64, *number, values), *expected));
}

#[test]
fn each_kind_of_machine_has_its_own_numbers_flags_and_order() {
    let names = Abi::ALL.map(|abi| abi.shown_name(5));
    assert_eq!(names, ["fstat", "open", "setxattr", "open"]);
    assert_eq!([79, 403].map(|number| Abi::Aarch64.shown_name(number)), ["newfstatat", "syscall_403"]);
    assert_eq!(text(Abi::Aarch64, 56, &[CWD, 1, 0o40000]), "openat(dfd: CWD, filename: 0x1, flags: RDONLY|DIRECTORY)");
    assert_eq!(text(Abi::X86_64, 257, &[CWD, 1, 0o40000]), "openat(dfd: CWD, filename: 0x1, flags: RDONLY|DIRECT)");
    assert_eq!(text(Abi::Aarch64, 220, &[0x80000, 0, 0, 3, 4]), "clone(clone_flags: SETTLS, tls: 0x3)");
    assert_eq!(text(Abi::X86, 19, &[3, 0xffff_fffb, 2]), "lseek(fd: 3, offset: -5, whence: END)");
    assert_eq!(text(Abi::X86, 221, &[3, 1]), "fcntl64(fd: 3, cmd: GETFD)");
    // These split a number over two registers, or take a block of arguments.
    assert!(text(Abi::Arm, 180, &[]).starts_with("pread64(arg0:") && text(Abi::X86, 90, &[]).starts_with("mmap(arg0:"));
}

#[test]
fn every_call_of_aarch64_that_exists_has_a_signature() {
    let names = (0..Abi::NUMBERS).filter_map(|number| Abi::Aarch64.name(number));
    let lacking = Vec::from_iter(names.filter(|name| Signature::named(name).is_none()));
    assert_eq!(lacking, ["lookup_dcookie", "nfsservctl"]);
}

#[test]
fn styles_keep_zeros_prefixes_and_places() {
    let mmap = call(Abi::X86_64, 9, &[0, 1, 1, 0x22, 0, 0]);
    let style = Style { names: false, prefixes: true, ..Style::default() };
    assert_eq!(styled(&mmap, &style), "mmap(0, 1, PROT_READ, MAP_PRIVATE|MAP_ANONYMOUS, 0, 0)");
    assert!(styled(&mmap, &Style { zeros: true, ..Style::default() }).starts_with("mmap(addr: 0, len: 1,"));
}

#[test]
fn results_are_errors_only_in_the_kernels_range() {
    let result = |number, values: &[u64], result| {
        let mut text = String::new();
        call(Abi::X86_64, number, values)
            .write_result(result, &Style::default(), &Names::default(), &mut text)
            .unwrap();
        text
    };
    assert_eq!(result(2, &[], -2), "-1 ENOENT (No such file or directory)");
    assert_eq!(result(0, &[], -512), "? ERESTARTSYS (Interrupted by a signal)");
    assert_eq!([result(8, &[], -4096), result(8, &[], i64::MIN)], ["-4096", "-9223372036854775808"]);
    assert_eq!([result(9, &[], 4096), result(7, &[], 0), result(95, &[], 0o22)], ["0x1000", "0 (Timeout)", "022"]);
    assert_eq!(result(72, &[3, 3], 0o104002), "RDWR|NONBLOCK|LARGEFILE");
}

#[test]
fn what_is_pointed_to_is_shown_only_when_whole_and_stays_text() {
    let show = |number, values: &[u64], index: usize, memory: &[u8]| {
        let mut call = call(Abi::X86_64, number, values);
        let (_, kind) = call.kinds().nth(index).unwrap();
        call.details[index] = pointed_part(&call, index, kind, memory).map(Into::into);
        styled(&call, &Style::default())
    };
    assert_eq!(show(80, &[1], 0, b"a\"\\\n\x1b\xff\xc3\xa9\0z"), r#"chdir(filename: "a\"\\\x0a\x1b\xffé")"#);
    assert_eq!(show(80, &[1], 0, b"cut short"), "chdir(filename: 0x1)");
    let inet = show(42, &[3, 1, 8], 1, &[2, 0, 0, 80, 127, 0, 0, 1]);
    assert_eq!(inet, "connect(fd: 3, uservaddr: { .family: INET, port: 80, addr: 127.0.0.1 }, addrlen: 8)");
    assert!(show(49, &[3, 1, 7], 1, b"\x01\0/s\0zz").contains(r#"{ .family: LOCAL, path: "/s" }"#));
    assert!(show(49, &[3, 1, 16], 1, &[2, 0, 0, 80]).contains("umyaddr: 0x1,"));
    let time = [2u64, 5].map(u64::to_le_bytes).concat();
    assert_eq!(show(35, &[1, 0], 0, &time), "nanosleep(rqtp: { .tv_sec: 2, .tv_nsec: 5 })");
}
