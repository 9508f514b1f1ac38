//! What `/proc` says of running tasks. A task may end at any moment, so one that cannot be read is simply absent.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;

use tachy_format::CpuMode;
use tachy_format::record::{FileIdentity, Mmap, MmapDetails};

use crate::Task;
use crate::host::{field, read_line};

/// The kernel's limit on a thread's name; `/proc` shows more for its own workers.
const MAX_NAME: usize = 15;
/// The flag that a task gets before anything of it is torn down.
const EXITING: u32 = 4;

fn numbered_entries(folder: &str) -> Vec<i32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Every process.
pub fn processes() -> Vec<i32> {
    numbered_entries("/proc")
}

/// The threads of a process.
pub fn threads(pid: i32) -> Vec<Task> {
    numbered_entries(&format!("/proc/{pid}/task")).into_iter().map(|tid| Task { pid, tid }).collect()
}

pub(crate) fn task(tid: i32) -> Option<Task> {
    Some(Task { pid: field(&read_line(format!("/proc/{tid}/status"))?, "Tgid")?.parse().ok()?, tid })
}

pub(crate) fn owner(pid: i32) -> Option<u32> {
    Some(fs::metadata(format!("/proc/{pid}")).ok()?.uid())
}

/// A thread's name and its process's parent.
pub fn name_and_parent(Task { pid, tid }: Task) -> Option<(Vec<u8>, i32)> {
    parse_stat(&fs::read(format!("/proc/{pid}/task/{tid}/stat")).ok()?)
}

/// The device and inode of each of a thread's namespaces, in the kernel's order; zeros for one that cannot be seen.
pub fn namespaces(Task { pid, tid }: Task) -> Vec<(u64, u64)> {
    let link =
        |kind| fs::metadata(format!("/proc/{pid}/task/{tid}/ns/{kind}")).map_or((0, 0), |it| (it.dev(), it.ino()));
    ["net", "uts", "ipc", "pid", "user", "mnt", "cgroup"].map(link).into()
}

fn flags(tid: i32) -> Option<u32> {
    read_line(format!("/proc/{tid}/stat"))?.rsplit_once(')')?.1.split_ascii_whitespace().nth(6)?.parse().ok()
}

/// Whether a process's main thread is there and has not begun to exit.
pub fn is_alive(pid: i32) -> bool {
    flags(pid).is_some_and(|flags| flags & EXITING == 0)
}

pub(crate) fn is_exiting(tid: i32) -> bool {
    flags(tid).is_some_and(|flags| flags & EXITING != 0)
}

/// Whether no task has this id, not even one that `/proc` hides from this user.
pub fn is_gone(tid: i32) -> bool {
    let task = rustix::process::Pid::from_raw(tid.max(0));
    task.is_some_and(|task| rustix::process::test_kill_process(task) == Err(rustix::io::Errno::SRCH))
}

/// The nanoseconds that a process's time namespace adds to the monotonic clocks, and to the boot time.
pub fn clock_offsets(pid: impl std::fmt::Display) -> Option<[i64; 2]> {
    // The file is about the namespace of its children, which a process that has made one is not in itself.
    let [own, listed] = ["time", "time_for_children"].map(|kind| fs::read_link(format!("/proc/{pid}/ns/{kind}")).ok());
    parse_offsets(&read_line(format!("/proc/{pid}/timens_offsets")).filter(|_| own == listed)?)
}

fn parse_offsets(text: &str) -> Option<[i64; 2]> {
    let mut offsets = text.lines().map(|line| {
        let mut numbers = line.split_ascii_whitespace().skip(1).map(|word| word.parse::<i64>().ok());
        numbers.next()??.checked_mul(1_000_000_000)?.checked_add(numbers.next()??)
    });
    Some([offsets.next()??, offsets.next()??])
}

fn parse_stat(stat: &[u8]) -> Option<(Vec<u8>, i32)> {
    // The name may hold any byte, brackets included.
    let (open, close) = (stat.iter().position(|byte| *byte == b'(')?, stat.iter().rposition(|byte| *byte == b')')?);
    let parent = str::from_utf8(&stat[close + 1..]).ok()?.split_ascii_whitespace().nth(1)?.parse().ok()?;
    Some((stat.get(open + 1..close)?.iter().copied().take(MAX_NAME).collect(), parent))
}

/// The mappings of a process at one moment.
pub struct Maps {
    pid: i32,
    text: Vec<u8>,
    /// By first address, the paths that the text may not spell as they are.
    unescaped: HashMap<u64, Vec<u8>>,
}

impl Maps {
    /// Reads them through the first of the process's threads that is still alive.
    pub fn read(threads: &[Task]) -> Option<Self> {
        threads.iter().find_map(|Task { pid, tid }| {
            let text = fs::read(format!("/proc/{pid}/task/{tid}/maps")).ok()?;
            let escaped = text.split(|byte| *byte == b'\n').filter(|line| line.contains(&b'\\'));
            let escaped = escaped.filter_map(|line| parse_mapping(*pid, line));
            let unescaped = escaped.filter_map(|mmap| Some((mmap.start, unescaped_path(*tid, &mmap)?))).collect();
            (!text.is_empty()).then_some(Self { pid: *pid, text, unescaped })
        })
    }

    /// Each mapping, as the kernel would have reported it.
    pub fn iter(&self) -> impl Iterator<Item = Mmap<'_>> {
        let listed = self.text.split(|byte| *byte == b'\n').filter_map(|line| parse_mapping(self.pid, line));
        listed.map(|mmap| Mmap { path: self.unescaped.get(&mmap.start).map_or(mmap.path, Vec::as_slice), ..mmap })
    }
}

/// The list has `\012` for a newline, but leaves a backslash as it is, so only the mapping's link tells the two apart.
fn unescaped_path(tid: i32, mmap: &Mmap<'_>) -> Option<Vec<u8>> {
    let link = fs::read_link(format!("/proc/{tid}/map_files/{:x}-{:x}", mmap.start, mmap.start + mmap.length)).ok()?;
    let path = link.into_os_string().into_encoded_bytes();
    // Another file may have been mapped there since.
    (Vec::from_iter(path.split(|byte| *byte == b'\n')).join(&b"\\012"[..]) == mmap.path).then_some(path)
}

fn parse_mapping(pid: i32, line: &[u8]) -> Option<Mmap<'_>> {
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let mut columns = line.splitn(6, |byte| *byte == b' ');
    let mut column = || str::from_utf8(columns.next()?).ok();
    let ((start, end), access, offset) = (column()?.split_once('-')?, column()?, hex(column()?)?);
    let ((major, minor), inode) = (column()?.split_once(':')?, column()?.parse().ok()?);
    let path = columns.next().unwrap_or_default().trim_ascii_start();
    let rights = [('r', libc::PROT_READ), ('w', libc::PROT_WRITE), ('x', libc::PROT_EXEC)];
    let details = MmapDetails {
        file: FileIdentity::Inode { major: hex(major)? as u32, minor: hex(minor)? as u32, inode, generation: 0 },
        protection: rights.iter().filter(|(letter, _)| access.contains(*letter)).map(|(_, bit)| *bit as u32).sum(),
        flags: if access.contains('s') { libc::MAP_SHARED } else { libc::MAP_PRIVATE } as u32,
    };
    Some(Mmap {
        pid,
        tid: pid,
        start: hex(start)?,
        length: hex(end)?.checked_sub(hex(start)?)?,
        offset,
        // The kernel's records do not show the names that programs give to anonymous memory.
        path: match path {
            _ if path.is_empty() || path.starts_with(b"[anon:") => b"//anon",
            _ if path.starts_with(b"[anon_shmem:") => b"/dev/zero (deleted)",
            _ => path,
        },
        mode: CpuMode::User,
        is_data: !access.contains('x'),
        is_incomplete: false,
        details: Some(details),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_hold_brackets_and_spaces() {
        assert_eq!(parse_stat(b"7 (a) R 9 (\xff) S 42 7 7 0"), Some((b"a) R 9 (\xff".to_vec(), 42)));
    }

    #[test]
    fn mappings_keep_their_whole_path() {
        let file = parse_mapping(7, b"1000-3000 r-xs 0000a000 fe:11 99      /my dir/a.so (deleted)").unwrap();
        assert_eq!((file.start, file.length, file.offset, file.is_data), (0x1000, 0x2000, 0xa000, false));
        assert_eq!(file.path, b"/my dir/a.so (deleted)");
        let identity = FileIdentity::Inode { major: 0xfe, minor: 0x11, inode: 99, generation: 0 };
        assert_eq!(file.details, Some(MmapDetails { file: identity, protection: 5, flags: 1 }));
        let anonymous = parse_mapping(7, b"1000-3000 rw-p 00000000 00:00 0 ").unwrap();
        assert_eq!((anonymous.path, anonymous.is_data), (&b"//anon"[..], true));
        let shared = parse_mapping(7, b"1000-3000 r-xs 00000000 00:01 5    [anon_shmem:code]").unwrap();
        assert_eq!(shared.path, b"/dev/zero (deleted)");
    }

    #[test]
    fn a_newline_in_a_path_is_told_from_its_escape() {
        let (folder, pid) = (tempfile::tempdir().unwrap(), std::process::id() as i32);
        for name in ["a\nb", "a\\012b", "a\n\\012\\b"] {
            let path = folder.path().canonicalize().unwrap().join(name);
            fs::write(&path, "code").unwrap();
            let map = memmap2::MmapOptions::new().map_raw_read_only(&fs::File::open(&path).unwrap()).unwrap();
            let maps = Maps::read(&[Task { pid, tid: pid }]).unwrap();
            let found = maps.iter().find(|mmap| mmap.start == map.as_ptr().addr() as u64).unwrap();
            assert_eq!(found.path, path.as_os_str().as_encoded_bytes());
        }
    }

    #[test]
    fn only_the_seconds_of_a_clocks_offset_have_a_sign() {
        let text = "monotonic          -2 250000000\nboottime         1000         0";
        assert_eq!(parse_offsets(text), Some([-1_750_000_000, 1_000_000_000_000]));
    }
}
