//! Constants of files and descriptors.

use super::{Constants, any_of, one_of};

/// Four of these flags have other values on Arm, and a recording may be of another machine, so libc's will not do.
macro_rules! open_flags {
    ($directory:expr, $nofollow:expr, $direct:expr, $largefile:expr) => {
        Constants {
            name: "open",
            prefix: "O_",
            mask: 3,
            values: libc_names!(O_RDONLY O_WRONLY O_RDWR),
            flags: libc_names!(
                O_CREAT O_EXCL O_NOCTTY O_TRUNC O_APPEND O_NONBLOCK O_SYNC O_DSYNC O_ASYNC O_NOATIME O_CLOEXEC O_PATH;
                O_TMPFILE = 0o20000000 | $directory, O_DIRECTORY = $directory, O_NOFOLLOW = $nofollow,
                O_DIRECT = $direct, O_LARGEFILE = $largefile
            ),
        }
    };
}

pub(super) const OPEN: Constants = open_flags!(0o200000, 0o400000, 0o40000, 0o100000);
pub(super) const OPEN_ON_ARM: Constants = open_flags!(0o40000, 0o100000, 0o200000, 0o400000);

#[rustfmt::skip]
pub(super) static SETS: &[Constants] = &[
    OPEN,
    any_of("fd_flags", "O_", libc_names!(O_NONBLOCK O_CLOEXEC)),
    any_of("descriptor", "FD_", libc_names!(FD_CLOEXEC)),
    any_of("eventfd", "EFD_", libc_names!(EFD_SEMAPHORE EFD_NONBLOCK EFD_CLOEXEC)),
    one_of("access", "", &[("F", 0), ("X", 1), ("W", 2), ("WX", 3), ("R", 4), ("RX", 5), ("RW", 6), ("RWX", 7)]),
    any_of("access_at", "AT_", libc_names!(AT_SYMLINK_NOFOLLOW AT_EACCESS AT_EMPTY_PATH)),
    any_of("unlink_at", "AT_", libc_names!(AT_REMOVEDIR)),
    any_of("at_flags", "AT_", libc_names!(
        AT_SYMLINK_NOFOLLOW AT_SYMLINK_FOLLOW AT_NO_AUTOMOUNT AT_EMPTY_PATH AT_STATX_FORCE_SYNC AT_STATX_DONT_SYNC
        AT_RECURSIVE
    )),
    any_of("statx", "STATX_", libc_names!(
        STATX_BASIC_STATS STATX_TYPE STATX_MODE STATX_NLINK STATX_UID STATX_GID STATX_ATIME STATX_MTIME STATX_CTIME
        STATX_INO STATX_SIZE STATX_BLOCKS STATX_BTIME STATX_MNT_ID STATX_DIOALIGN
    )),
    any_of("rename", "RENAME_", libc_names!(RENAME_NOREPLACE RENAME_EXCHANGE RENAME_WHITEOUT)),
    one_of("whence", "SEEK_", libc_names!(SEEK_SET SEEK_CUR SEEK_END SEEK_DATA SEEK_HOLE)),
    one_of("fcntl", "F_", libc_names!(
        F_DUPFD F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK F_SETLK F_SETLKW F_SETOWN F_GETOWN F_OFD_GETLK F_OFD_SETLK
        F_OFD_SETLKW F_SETLEASE F_GETLEASE F_NOTIFY F_DUPFD_CLOEXEC F_SETPIPE_SZ F_GETPIPE_SZ F_ADD_SEALS F_GET_SEALS
    )),
    any_of("flock", "LOCK_", libc_names!(LOCK_SH LOCK_EX LOCK_UN LOCK_NB)),
    one_of("fadvise", "POSIX_FADV_", libc_names!(
        POSIX_FADV_NORMAL POSIX_FADV_RANDOM POSIX_FADV_SEQUENTIAL POSIX_FADV_WILLNEED POSIX_FADV_DONTNEED
        POSIX_FADV_NOREUSE
    )),
    any_of("fallocate", "FALLOC_FL_", libc_names!(
        FALLOC_FL_KEEP_SIZE FALLOC_FL_PUNCH_HOLE FALLOC_FL_COLLAPSE_RANGE FALLOC_FL_ZERO_RANGE FALLOC_FL_INSERT_RANGE
        FALLOC_FL_UNSHARE_RANGE
    )),
    one_of("ioctl", "", libc_names!(
        TCGETS TCSETS TCSETSW TCSETSF TCGETS2 TCSETS2 TCSETSW2 TCSETSF2 TCSBRK TCXONC TCFLSH TIOCEXCL TIOCNXCL TIOCSCTTY
        TIOCGPGRP TIOCSPGRP TIOCOUTQ TIOCSTI TIOCGWINSZ TIOCSWINSZ TIOCMGET TIOCMSET TIOCPKT TIOCNOTTY TIOCGSID TIOCGPTN
        TIOCSPTLCK TIOCGPTPEER FIONREAD FIONBIO FIONCLEX FIOCLEX FIOASYNC FICLONE FICLONERANGE FS_IOC_GETFLAGS
        FS_IOC_SETFLAGS BLKSSZGET BLKPBSZGET SIOCGIFNAME SIOCGIFCONF SIOCGIFFLAGS SIOCSIFFLAGS SIOCGIFADDR SIOCSIFADDR
        SIOCGIFNETMASK SIOCGIFMTU SIOCGIFHWADDR SIOCGIFINDEX SIOCETHTOOL TUNSETIFF
    )),
    one_of("epoll_ctl", "EPOLL_CTL_", libc_names!(EPOLL_CTL_ADD EPOLL_CTL_DEL EPOLL_CTL_MOD)),
    any_of("inotify", "IN_", libc_names!(
        IN_ACCESS IN_MODIFY IN_ATTRIB IN_CLOSE_WRITE IN_CLOSE_NOWRITE IN_OPEN IN_MOVED_FROM IN_MOVED_TO IN_CREATE
        IN_DELETE IN_DELETE_SELF IN_MOVE_SELF IN_ONLYDIR IN_DONT_FOLLOW IN_EXCL_UNLINK IN_MASK_ADD IN_ONESHOT
    )),
    any_of("mount", "MS_", libc_names!(
        MS_RDONLY MS_NOSUID MS_NODEV MS_NOEXEC MS_SYNCHRONOUS MS_REMOUNT MS_DIRSYNC MS_NOATIME MS_NODIRATIME MS_BIND
        MS_MOVE MS_REC MS_SILENT MS_UNBINDABLE MS_PRIVATE MS_SLAVE MS_SHARED MS_RELATIME MS_STRICTATIME MS_LAZYTIME
    )),
    any_of("umount", "MNT_", libc_names!(MNT_FORCE MNT_DETACH MNT_EXPIRE UMOUNT_NOFOLLOW)),
    any_of("getrandom", "GRND_", libc_names!(GRND_NONBLOCK GRND_RANDOM GRND_INSECURE)),
];
