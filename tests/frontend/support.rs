//! Runs `xegen`, and writes execution tests for it.

use std::fmt::Debug;
use std::path::Path;
use std::process::Command;

pub struct Outcome {
    pub status: i32,
    pub out: String,
    pub messages: String,
}

/// Runs a command line, whose words have no spaces, in a folder.
pub fn xegen_in(folder: &Path, line: &str) -> Outcome {
    let output =
        Command::new(env!("CARGO_BIN_EXE_xegen")).args(line.split_whitespace()).current_dir(folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome {
        status: output.status.code().expect("xegen was killed"),
        out: text(output.stdout),
        messages: text(output.stderr),
    }
}

/// Runs a command line beside one file.
pub fn xegen_on(name: &str, contents: impl AsRef<[u8]>, line: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), contents).unwrap();
    xegen_in(folder.path(), line)
}

impl Outcome {
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.out, self.messages);
        self.out
    }

    #[track_caller]
    pub fn failed_with(self, status: i32, words: &[&str]) {
        assert_eq!(self.status, status, "{}", self.messages);
        words.iter().for_each(|word| assert!(self.messages.contains(word), "no `{word}` in:\n{}", self.messages));
    }
}

pub trait Element: Debug {
    const NAME: &str;
}

macro_rules! elements {
    ($($ty:ty: $name:literal),*) => {$(impl Element for $ty { const NAME: &str = $name; })*};
}
elements!(i8: "char", u8: "uchar", i16: "short", u16: "ushort", i32: "int", u32: "uint", i64: "long", u64: "ulong", f32: "float", f64: "double");

/// A program and the launches of its kernels, in piglit's format.
pub struct Program {
    file: &'static str,
    source: Vec<u8>,
    header: String,
    next_argument: usize,
}

impl Program {
    pub fn opencl(source: impl AsRef<str>) -> Self {
        let header = "[config]\nprogram_source_file: p.cl\nbuild_options: -cl-std=CL3.0\n".into();
        Self { file: "p.cl", source: source.as_ref().into(), header, next_argument: 0 }
    }

    pub fn llvm(source: impl AsRef<str>) -> Self {
        Self {
            file: "p.ll",
            source: source.as_ref().into(),
            header: "[config]\nprogram_binary_file: p.ll\n".into(),
            next_argument: 0,
        }
    }

    #[allow(dead_code, reason = "only the front end's tests assemble SPIR-V")]
    pub fn spirv(source: Vec<u8>) -> Self {
        Self { file: "p.spv", source, header: "[config]\nprogram_binary_file: p.spv\n".into(), next_argument: 0 }
    }

    /// Adds to the launch what no other method writes.
    #[allow(dead_code, reason = "not every test program has images")]
    pub fn line(&mut self, line: &str) -> &mut Self {
        self.header += &format!("{line}\n");
        self
    }

    pub fn launch(&mut self, kernel: &str, items: usize, group: usize) -> &mut Self {
        self.header += &format!(
            "\n[test]\nname: {kernel}\nkernel_name: {kernel}\nglobal_size: {items} 0 0\nlocal_size: {group} 0 0\n"
        );
        self.next_argument = 0;
        self
    }

    fn buffer<T: Element>(&mut self, direction: &str, values: impl IntoIterator<Item = T>, rest: &str) -> &mut Self {
        let words: Vec<_> = values.into_iter().map(|value| format!("{value:?}").to_lowercase()).collect();
        self.header += &format!(
            "arg_{direction}: {} buffer {}[{}] {}{rest}\n",
            self.next_argument,
            T::NAME,
            words.len(),
            words.join(" ")
        );
        self.next_argument += 1;
        self
    }

    #[allow(dead_code, reason = "not every test program passes a value")]
    pub fn value<T: Element>(&mut self, value: T) -> &mut Self {
        self.header += &format!("arg_in: {} {} {value:?}\n", self.next_argument, T::NAME);
        self.next_argument += 1;
        self
    }

    pub fn input<T: Element>(&mut self, values: impl IntoIterator<Item = T>) -> &mut Self {
        self.buffer("in", values, "")
    }

    pub fn expect<T: Element>(&mut self, values: impl IntoIterator<Item = T>) -> &mut Self {
        self.buffer("out", values, "")
    }

    pub fn expect_within<T: Element>(&mut self, ulp: u32, values: impl IntoIterator<Item = T>) -> &mut Self {
        self.buffer("out", values, &format!(" tolerance {ulp} ulp"))
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(self.file), &self.source).unwrap();
        std::fs::write(folder.path().join("t.program_test"), &self.header).unwrap();
        xegen_in(folder.path(), &format!("test t.program_test -p {arguments}"))
    }

    /// Each target is a platform, and perhaps more arguments of `xegen test`. With `XEGEN_PEER=PLATFORM`, only that
    /// platform's targets run, with Intel's compiler, and only if that can read the program.
    #[track_caller]
    pub fn passes_on(&self, targets: &[&str]) {
        let is_portable = self.file == "p.cl"
            && !["__genisa_", "__builtin_alloca", "__cl_clang", "work_group_reduce_and"]
                .iter()
                .any(|own| String::from_utf8_lossy(&self.source).contains(own));
        let peer = std::env::var("XEGEN_PEER").ok();
        for target in targets {
            let is_for_peer = is_portable && !target.contains("--compiler") && !target.contains("-cl-xegen");
            let compiler = match &peer {
                None => "",
                Some(platform) if is_for_peer && target.starts_with(platform) => " --compiler igc --max-steps 2000000",
                Some(_) => continue,
            };
            // Intel's finalizer takes most of the time of a test that runs it.
            let is_wanted = |level: &&[&str]| match level {
                [] => true,
                [.., "intel"] => std::env::var_os("XEGEN_NATIVE").is_some(),
                _ => peer.is_none() && !target.contains("--compiler"),
            };
            let platform = target.split(' ').next().unwrap();
            for level in crate::levels::levels(platform).into_iter().filter(is_wanted) {
                let arguments = level.iter().fold(format!("{target}{compiler}"), |all, word| format!("{all} {word}"));
                println!("-p {arguments}");
                let Outcome { out, messages, .. } = self.run(&arguments);
                let is_right = out.ends_with("1 passed, 0 failed, 0 skipped\n");
                assert!(is_right, "on {arguments}:\n{out}{messages}");
            }
        }
    }

    /// On the newest and the oldest kind of hardware, and for OpenCL C also through SPIR-V. Intel's compiler checks a
    /// test that is written in SPIR-V.
    #[track_caller]
    pub fn passes(&self) {
        self.passes_on(&["bmg", "tgllp"]);
        if self.file == "p.cl" {
            self.passes_on(&["bmg --compiler igc-spirv"]);
        } else if self.file == "p.spv" {
            self.passes_on(&["bmg --compiler igc"]);
        }
    }
}

/// A text of so many numbered pieces.
#[allow(dead_code, reason = "not every test program writes long kernels")]
pub fn each(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

/// The same numbers on every run.
pub fn random(seed: u64) -> impl Iterator<Item = u64> + Clone {
    (1u64..).map(move |n| {
        let x = n.wrapping_add(seed << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        x ^ x >> 27
    })
}
