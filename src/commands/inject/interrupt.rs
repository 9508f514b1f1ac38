//! Signals that would otherwise leave half a copy.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use crate::exit::Exit;

/// Set by a signal that has been [caught](catch).
pub(super) static HAS_COME: AtomicBool = AtomicBool::new(false);
static SIGNAL: AtomicI32 = AtomicI32::new(0);

extern "C" fn note(signal: libc::c_int) {
    SIGNAL.store(signal, Ordering::Relaxed);
    HAS_COME.store(true, Ordering::Relaxed);
}

/// Notes the first of each of these signals, unless it is ignored. The second ends the process as usual.
pub(super) fn catch(signals: &[libc::c_int]) {
    for &signal in signals {
        // SAFETY: zeros are a valid `sigaction`, both pointers are to locals, and the handler only stores to atomics.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            if libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_DFL {
                action.sa_sigaction = note as *const () as libc::sighandler_t;
                action.sa_flags = libc::SA_RESETHAND | libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
        }
    }
}

/// Passes on the signal that came.
pub(super) fn exit() -> Exit {
    Exit::Signal(SIGNAL.load(Ordering::Relaxed))
}
