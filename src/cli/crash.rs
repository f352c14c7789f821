//! LLVM's bitcode reader trusts its input. Where it crashes on a damaged file, the command ends with a message.

use std::sync::OnceLock;

const SIGNALS: [libc::c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGILL, libc::SIGFPE];
const MESSAGE: &str =
    "error: invalid IR: LLVM crashed while reading the input, which is damaged or nested too deeply\n";

static EARLIER: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

pub(super) fn blame_input_for_crashes_in_reading() {
    EARLIER.get_or_init(|| {
        // SAFETY: zeros are a valid action, and the handler does only what is safe in one.
        SIGNALS.map(|signal| unsafe {
            let (mut action, mut earlier): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            // The standard library gives each thread a stack for handlers, so this one runs after an overflow too.
            (action.sa_sigaction, action.sa_flags) = (handle as *const () as usize, libc::SA_ONSTACK);
            libc::sigaction(signal, &action, &mut earlier);
            earlier
        })
    });
}

extern "C" fn handle(signal: libc::c_int) {
    // SAFETY: POSIX allows these calls in a handler.
    unsafe {
        if crate::llvm::is_reading() {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
        // Any other crash is a bug of ours, and takes its usual course.
        for (signal, earlier) in SIGNALS.iter().zip(EARLIER.get().into_iter().flatten()) {
            libc::sigaction(*signal, earlier, std::ptr::null_mut());
        }
        if signal == libc::SIGABRT {
            libc::raise(signal);
        }
    }
}
