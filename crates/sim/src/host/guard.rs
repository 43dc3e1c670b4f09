//! Stops host code that touches device memory, as a machine with a GPU would, and says where it did. Under the
//! sanitizer it also hears of host code that touches memory which a stream may still be using.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use crate::hip;

static EARLIER_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

pub(super) fn install() {
    EARLIER_ACTION.get_or_init(|| {
        // SAFETY: zeros are a valid `sigaction`, and the handler has the type that `SA_SIGINFO` calls for.
        unsafe {
            let [mut action, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (on_fault as *const () as usize, libc::SA_SIGINFO);
            libc::sigaction(libc::SIGSEGV, &action, &mut earlier);
            earlier
        }
    });
}

/// For any other fault it steps aside, and the access faults again.
extern "C" fn on_fault(signal: c_int, details: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes the details of a fault, which has an address.
    let (address, is_sent) = unsafe { ((*details).si_addr() as u64, (*details).si_code <= 0) };
    if crate::memory::is_hidden(address) {
        hip::stop_host_access(address);
    } else if !is_sent && hip::note_host_access(address) {
        return;
    }
    // SAFETY: the earlier action came from `sigaction`, and both calls may be made in a handler.
    unsafe {
        libc::sigaction(
            signal,
            EARLIER_ACTION.get().map_or(std::ptr::null(), std::ptr::from_ref),
            std::ptr::null_mut(),
        );
        if is_sent {
            libc::raise(signal);
        }
    }
}
