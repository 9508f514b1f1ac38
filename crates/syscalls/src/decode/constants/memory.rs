//! Constants of mappings and futexes.

use super::{Constants, any_of, one_of};

#[rustfmt::skip]
pub(super) static SETS: &[Constants] = &[
    any_of("protection", "PROT_", libc_names!(PROT_NONE PROT_READ PROT_WRITE PROT_EXEC PROT_GROWSDOWN PROT_GROWSUP)),
    Constants {
        name: "mmap",
        prefix: "MAP_",
        mask: libc::MAP_TYPE as u32,
        values: libc_names!(MAP_SHARED MAP_PRIVATE MAP_SHARED_VALIDATE),
        flags: libc_names!(
            MAP_FIXED MAP_ANONYMOUS MAP_GROWSDOWN MAP_DENYWRITE MAP_EXECUTABLE MAP_LOCKED MAP_NORESERVE MAP_POPULATE
            MAP_NONBLOCK MAP_STACK MAP_HUGETLB MAP_SYNC MAP_FIXED_NOREPLACE
        ),
    },
    any_of("mremap", "MREMAP_", libc_names!(MREMAP_MAYMOVE MREMAP_FIXED MREMAP_DONTUNMAP)),
    any_of("msync", "MS_", libc_names!(MS_ASYNC MS_INVALIDATE MS_SYNC)),
    any_of("mlockall", "MCL_", libc_names!(MCL_CURRENT MCL_FUTURE MCL_ONFAULT)),
    any_of("memfd", "MFD_", libc_names!(MFD_CLOEXEC MFD_ALLOW_SEALING MFD_HUGETLB MFD_NOEXEC_SEAL MFD_EXEC)),
    one_of("madvise", "MADV_", libc_names!(
        MADV_NORMAL MADV_RANDOM MADV_SEQUENTIAL MADV_WILLNEED MADV_DONTNEED MADV_FREE MADV_REMOVE MADV_DONTFORK
        MADV_DOFORK MADV_MERGEABLE MADV_UNMERGEABLE MADV_HUGEPAGE MADV_NOHUGEPAGE MADV_DONTDUMP MADV_DODUMP
        MADV_WIPEONFORK MADV_KEEPONFORK MADV_COLD MADV_PAGEOUT MADV_POPULATE_READ MADV_POPULATE_WRITE
    )),
    Constants {
        name: "futex",
        prefix: "FUTEX_",
        mask: libc::FUTEX_CMD_MASK as u32,
        values: libc_names!(
            FUTEX_WAIT FUTEX_WAKE FUTEX_FD FUTEX_REQUEUE FUTEX_CMP_REQUEUE FUTEX_WAKE_OP FUTEX_LOCK_PI FUTEX_UNLOCK_PI
            FUTEX_TRYLOCK_PI FUTEX_WAIT_BITSET FUTEX_WAKE_BITSET FUTEX_WAIT_REQUEUE_PI FUTEX_CMP_REQUEUE_PI FUTEX_LOCK_PI2
        ),
        flags: libc_names!(FUTEX_PRIVATE_FLAG FUTEX_CLOCK_REALTIME),
    },
    any_of("bitset", "FUTEX_BITSET_", libc_names!(FUTEX_BITSET_MATCH_ANY)),
];
