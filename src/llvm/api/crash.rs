//! Turns a crash inside LLVM into an error.
//!
//! LLVM cannot be unwound. So the thread that crashes wakes its caller from the signal handler and then sleeps for
//! ever, which keeps all that it owned valid and untouched. Other threads' signals go to the earlier handlers.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::Thread;

use inkwell::llvm_sys::error_handling::LLVMInstallFatalErrorHandler;

use crate::error::{Error, ErrorKind, Result};

const SIGNALS: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "segmentation fault"),
    (libc::SIGBUS, "bus error"),
    (libc::SIGABRT, "abort"),
    (libc::SIGILL, "illegal instruction"),
    (libc::SIGFPE, "arithmetic fault"),
    (libc::SIGTRAP, "trap"),
];
/// The handler has a stack of its own, so that it runs after an overflow too.
const HANDLER_STACK_BYTES: usize = 1 << 16;

static EARLIER: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

/// What LLVM is doing.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Reading,
    Optimizing,
    Other,
}

/// Where a thread leaves word of its crash.
struct Watch {
    caller: Thread,
    crash: OnceLock<(Stage, &'static str)>,
    fatal_error: OnceLock<String>,
}

thread_local! {
    static STAGE: Cell<Stage> = const { Cell::new(Stage::Other) };
    /// A handler may read only what needs neither setting up nor dropping.
    static WATCH: Cell<*const Watch> = const { Cell::new(std::ptr::null()) };
}

pub(crate) fn during<T>(stage: Stage, work: impl FnOnce() -> T) -> T {
    let outer = STAGE.replace(stage);
    let result = work();
    STAGE.set(outer);
    result
}

/// Waits for `work`, which `spawn` must start on a thread that nothing else needs. `name` is the input's.
pub(crate) fn survive_crashes<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> Result<T> + Send + 'static,
    spawn: impl FnOnce(Box<dyn FnOnce() + Send>) -> Result<()>,
) -> Result<T> {
    install_handlers();
    let watch =
        Arc::new(Watch { caller: std::thread::current(), crash: OnceLock::new(), fatal_error: OnceLock::new() });
    let ((sender, receiver), shared) = (mpsc::channel(), watch.clone());
    spawn(Box::new(move || {
        _ = sender.send(shared.run(|| catch_unwind(AssertUnwindSafe(work))));
        shared.caller.unpark();
    }))?;
    loop {
        if let Ok(result) = receiver.try_recv() {
            return result.unwrap_or_else(|panic| resume_unwind(panic));
        } else if let Some(&(stage, signal)) = watch.crash.get() {
            let cause = watch.fatal_error.get().map_or(signal, |message| message.trim());
            let (kind, what) = match stage {
                Stage::Reading => {
                    (ErrorKind::Input, "LLVM crashed while reading the input, which is damaged or nested too deeply")
                }
                Stage::Optimizing => (ErrorKind::Internal, "LLVM crashed while optimizing"),
                Stage::Other => (ErrorKind::Internal, "the compiler crashed"),
            };
            return Err(Error::new(kind, format!("{name}: {what} ({cause})")));
        }
        std::thread::park();
    }
}

impl Watch {
    fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut room = Vec::<u8>::with_capacity(HANDLER_STACK_BYTES);
        let own = libc::stack_t { ss_sp: room.as_mut_ptr().cast(), ss_flags: 0, ss_size: room.capacity() };
        let mut earlier = own;
        // SAFETY: the earlier stack is back before `room` is freed, since `work` does not unwind.
        unsafe { libc::sigaltstack(&own, &mut earlier) };
        ignore_closed_pipes();
        WATCH.set(self);
        let result = work();
        WATCH.set(std::ptr::null());
        unsafe { libc::sigaltstack(&earlier, null_mut()) };
        result
    }

    fn current<'a>() -> Option<&'a Self> {
        // SAFETY: it is set only while `run` borrows the watch.
        unsafe { WATCH.get().as_ref() }
    }

    /// Takes no lock and allocates nothing.
    fn give_up(&self, cause: &'static str) -> ! {
        _ = self.crash.set((STAGE.get(), cause));
        self.caller.unpark();
        loop {
            // SAFETY: POSIX allows this call in a handler.
            unsafe { libc::pause() };
        }
    }
}

/// For this thread alone. In a program that is not Rust's, a write to a clang that has ended would end the process.
fn ignore_closed_pipes() {
    // SAFETY: the set is initialized before it is read.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&mut signals);
        libc::sigaddset(&mut signals, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, null_mut());
    }
}

fn install_handlers() {
    // SAFETY: zeros are a valid action, and the handlers have the signatures that their flags and LLVM ask for.
    EARLIER.get_or_init(|| unsafe {
        LLVMInstallFatalErrorHandler(Some(on_fatal_error));
        SIGNALS.map(|(signal, _)| {
            let (mut action, mut earlier): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) =
                (on_signal as *const () as usize, libc::SA_ONSTACK | libc::SA_SIGINFO);
            libc::sigaction(signal, &action, &mut earlier);
            earlier
        })
    });
}

/// LLVM ends the process once this returns.
extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let reason = unsafe { CStr::from_ptr(reason) }.to_string_lossy();
    let Some(watch) = Watch::current() else { return eprintln!("LLVM ERROR: {reason}") };
    _ = watch.fatal_error.set(reason.into_owned());
    watch.give_up("fatal error")
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let index = SIGNALS.iter().position(|&(known, _)| known == signal).unwrap_or(0);
    if let Some(watch) = Watch::current() {
        watch.give_up(SIGNALS[index].1);
    }
    let Some(earlier) = EARLIER.get().map(|all| &all[index]) else { return };
    // SAFETY: an action's flags tell its handler's signature, and POSIX allows the other calls in a handler.
    unsafe {
        match earlier.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, earlier, null_mut());
                libc::raise(signal);
            }
            handler if earlier.sa_flags & libc::SA_SIGINFO != 0 => std::mem::transmute::<
                usize,
                extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void),
            >(handler)(signal, info, context),
            handler => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::api::Module;

    fn survived(work: fn()) -> Result<()> {
        let spawn = |job| {
            std::thread::Builder::new().stack_size(1 << 20).spawn(job).unwrap();
            Ok(())
        };
        let run = move || {
            work();
            Ok(())
        };
        survive_crashes("k.ll", run, spawn)
    }

    /// The input is what `root_generic_pointers` keeps from this pass.
    fn crash_the_optimizer() {
        let text = "define void @f(ptr addrspace(1) %g, i1 %c, i64 %n) {
            %p = addrspacecast ptr addrspace(1) %g to ptr addrspace(4)
            %none = getelementptr i8, ptr addrspace(4) null, i64 %n
            %q = select i1 %c, ptr addrspace(4) %p, ptr addrspace(4) %none
            store i32 1, ptr addrspace(4) %q
            ret void
        }";
        let module = Module::parse(text.as_bytes(), "k.ll").unwrap();
        module.run_passes("infer-address-spaces instcombine");
    }

    fn overflow_the_reader() {
        _ = Module::parse(format!("@g = global {}", "[1 x ".repeat(100_000)).as_bytes(), "k.ll");
    }

    fn fail_fatally() {
        let text = "define i32 @f() {\n%a = add i32 %a, 1\nret i32 %a\n}";
        Module::parse(text.as_bytes(), "k.ll").unwrap().run_passes("verify");
    }

    #[test]
    fn each_kind_of_crash_is_an_error() {
        for (work, kind, words) in [
            (crash_the_optimizer as fn(), ErrorKind::Internal, "while optimizing (segmentation fault)"),
            (overflow_the_reader, ErrorKind::Input, "while reading"),
            (fail_fatally, ErrorKind::Internal, "while optimizing (Broken module"),
            (|| std::process::abort(), ErrorKind::Internal, "(abort)"),
        ] {
            let error = survived(work).unwrap_err();
            assert!(error.kind == kind && error.message.contains(words), "{error}");
            survived(|| assert!(Module::parse(b"@g = global i8 0", "k.ll").is_ok())).unwrap();
        }
    }
}
