//! Clang inside the process.

use std::ffi::{CString, c_char, c_void};

/// The folder of clang's own headers, on the machine that built this.
pub const RESOURCES: &str = env!("CLANG_RESOURCES");
/// The types and macros of OpenCL C, so that a program compiles where clang is not installed.
pub const BASE_HEADER: &str = concat!(
    "#pragma clang system_header\n#line 1\n",
    include_str!(concat!(env!("CLANG_RESOURCES"), "/include/opencl-c-base.h"))
);

pub struct Job<'a> {
    /// Those of `clang -cc1`, without an input.
    pub arguments: &'a [CString],
    pub program: File<'a>,
    pub headers: &'a [File<'a>],
    pub functions: &'a [Function<'a>],
    pub limit: MemoryLimit,
}

/// A function that is declared if the program names it.
pub struct Function<'a> {
    pub name: &'a str,
    /// `ATTRIBUTES:RESULT,PARAMETER,...` for each form, with semicolons between them. The types are OpenCL C's.
    pub prototypes: &'a str,
}

/// What clang reads in place of the file at `path`, which need not exist.
pub struct File<'a> {
    pub path: &'a [u8],
    pub contents: &'a [u8],
}

/// Clang is stopped when it holds more than `bytes`, and `per_source_byte` for each byte of the source files, or when
/// its parser is `stack_bytes` deep, or `branch_stack_bytes` at a condition or a loop.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MemoryLimit {
    pub bytes: usize,
    pub per_source_byte: usize,
    pub stack_bytes: usize,
    pub branch_stack_bytes: usize,
}

#[derive(Default)]
#[repr(C)]
pub struct Outcome {
    /// An `LLVMModuleRef`, if there was no error. The caller owns its context, which owns it.
    pub module: Option<std::ptr::NonNull<c_void>>,
    /// The limit on memory, if clang has passed it.
    pub exceeded_bytes: Option<std::num::NonZeroUsize>,
    /// The same for its stack.
    pub exceeded_stack_bytes: Option<std::num::NonZeroUsize>,
}

#[derive(Default)]
pub struct Compiled {
    pub outcome: Outcome,
    /// As clang prints them.
    pub messages: String,
    /// The files that were read from the disk, but for the system's headers.
    pub included: Vec<String>,
}

#[repr(C)]
struct RawText(*const u8, usize);

#[repr(C)]
struct Request<'a> {
    arguments: *const *const c_char,
    argument_count: usize,
    files: *const [RawText; 2],
    file_count: usize,
    functions: *const [RawText; 2],
    function_count: usize,
    limit: MemoryLimit,
    listener: &'a mut Compiled,
    on_include: extern "C" fn(&mut Compiled, RawText),
    on_messages: extern "C" fn(&mut Compiled, RawText),
}

unsafe extern "C" {
    fn xegen_compile(request: *mut c_void, outcome: &mut Outcome);
}

impl RawText {
    fn of(bytes: &[u8]) -> Self {
        Self(bytes.as_ptr(), bytes.len())
    }

    fn read(self) -> String {
        // SAFETY: the C++ lends the bytes of a string for the length of a call.
        String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(self.0, self.1) }).into_owned()
    }
}

extern "C" fn on_include(compiled: &mut Compiled, path: RawText) {
    compiled.included.push(path.read());
}

extern "C" fn on_messages(compiled: &mut Compiled, messages: RawText) {
    compiled.messages = messages.read();
}

impl Job<'_> {
    /// Compiles the program to LLVM IR, and runs no pass on it. It runs on this thread, whose stack must be far
    /// deeper than 8 MiB.
    pub fn run(&self) -> Compiled {
        let arguments: Vec<_> = self.arguments.iter().map(|argument| argument.as_ptr()).collect();
        let files = [&self.program].into_iter().chain(self.headers);
        let files: Vec<_> = files.map(|it| [it.path, it.contents].map(RawText::of)).collect();
        let functions = self.functions.iter().map(|it| [it.name, it.prototypes].map(str::as_bytes).map(RawText::of));
        let functions: Vec<_> = functions.collect();
        let (mut compiled, mut outcome) = (Compiled::default(), Outcome::default());
        let mut request = Request {
            arguments: arguments.as_ptr(),
            argument_count: arguments.len(),
            files: files.as_ptr(),
            file_count: files.len(),
            functions: functions.as_ptr(),
            function_count: functions.len(),
            limit: self.limit,
            listener: &mut compiled,
            on_include,
            on_messages,
        };
        // SAFETY: the structures are those of `clang.h`, and the C++ keeps none of their pointers.
        unsafe { xegen_compile((&raw mut request).cast(), &mut outcome) };
        Compiled { outcome, ..compiled }
    }
}
