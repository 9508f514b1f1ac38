//! Asking for memory before it is needed. A large profile's time goes into waiting for it.

use std::mem::MaybeUninit;

use rustix::mm::{Advice, madvise};

/// Fewer bytes than this are not worth a system call.
const WORTH_A_CALL: usize = 32 << 10;
/// No other thread can start, or map memory, during a call.
const LARGEST_CALL: usize = 1 << 20;

/// How many items ahead of a loop to ask: enough work to cover the wait, and few enough to stay in the cache.
pub const AHEAD: usize = 16;

/// Starts bringing a value into the processor's cache. It is only a hint.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    let address = std::ptr::from_ref(value).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it neither faults nor changes anything.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address, std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the instruction neither faults nor changes anything.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Has the kernel supply the pages of room that is about to be filled, which takes half as long as faulting on each.
/// It is only a hint, which Linux takes from 5.14 on.
pub(crate) fn fault_in<T>(room: &mut [MaybeUninit<T>]) {
    let pieces = room.chunks_mut((LARGEST_CALL / size_of::<T>().max(1)).max(1));
    for piece in pieces.filter(|piece| size_of_val(*piece) >= WORTH_A_CALL) {
        let (start, size) = (piece.as_mut_ptr().cast::<u8>(), size_of_val(piece));
        let before = start.addr() % rustix::param::page_size();
        // SAFETY: each of these pages has a part of `room`, and this advice changes nothing that is in them.
        let _ = unsafe { madvise(start.wrapping_sub(before).cast(), before + size, Advice::LinuxPopulateWrite) };
    }
}
