//! Runs one kernel with `xegen run`, and reads what it saved and sent.

use std::process::Command;

use serde_json::Value;
use xegen::internals::harness::Module;
use xegen::internals::sim::{self, Argument, Message, Range, Units};

pub struct Launch {
    folder: tempfile::TempDir,
    file: &'static str,
}

impl Launch {
    /// OpenCL C, in which `G` declares an intrinsic.
    pub fn of(source: &str) -> Self {
        let prelude = "#define G __attribute__((overloadable))\n\
            typedef __attribute__((address_space(393468))) void *surface;\n";
        Self::of_file("k.cl", &format!("{prelude}{source}"))
    }

    pub fn of_file(file: &'static str, source: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(file), source).unwrap();
        Self { folder, file }
    }

    /// Writes a NumPy file of `f4` or `u4`.
    pub fn with_array(self, name: &str, ty: &str, shape: &str, words: impl IntoIterator<Item = u32>) -> Self {
        let header =
            format!("{:117}\n", format!("{{'descr': '<{ty}', 'fortran_order': False, 'shape': ({shape},), }}"));
        let start = b"\x93NUMPY\x01\x00\x76\x00".iter().copied().chain(header.bytes());
        let bytes: Vec<u8> = start.chain(words.into_iter().flat_map(u32::to_le_bytes)).collect();
        std::fs::write(self.path(name), bytes).unwrap();
        self
    }

    /// What the command printed, or else its messages.
    pub fn xegen(&self, command: &str, arguments: &str) -> Result<String, String> {
        let mut xegen = Command::new(env!("CARGO_BIN_EXE_xegen"));
        let output = xegen
            .args([command, self.file])
            .args(arguments.split_whitespace())
            .current_dir(&self.folder)
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    /// Gives the record of its messages.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> Value {
        let result = self.xegen("run", &format!("--kernel k --messages sent.json {arguments}"));
        result.unwrap_or_else(|messages| panic!("{arguments}: {messages}"));
        let record = serde_json::from_str(&self.text("sent.json")).unwrap();
        if !arguments.contains("--compiler") && !arguments.contains("--native") {
            // Of the recorded messages, only a render target's colours become values.
            let has_values = messages(&record).iter().all(|it| it["opcode"] == "rt_write_3d");
            let platform = arguments.split_whitespace().skip_while(|word| *word != "-p").nth(1).unwrap();
            let program = self.path(self.file);
            crate::evidence::note_calls(if has_values { "values" } else { "source" }, &program, &[platform]);
        }
        record
    }

    /// Runs its vISA, and its machine code from each finalizer. `check` gets the arguments of each run.
    #[track_caller]
    pub fn run_each_way(&self, platforms: &[&str], arguments: &str, check: impl Fn(&str)) {
        for platform in platforms {
            for level in crate::levels::levels(platform) {
                let way = format!("-p {platform} {}", level.join(" "));
                self.run(&format!("{way} {arguments}"));
                check(&way);
            }
        }
    }

    /// Every message of one thread of 16 lanes. Its one argument is a buffer.
    pub fn trace(&self, platform: &str) -> Vec<Message> {
        self.trace_at(platform, 16)
    }

    pub fn trace_at(&self, platform: &str, lanes: u32) -> Vec<Message> {
        let (program, units) = (self.path(self.file), Units::default());
        let mut options = xegen::Options::new(platform.parse().unwrap());
        options.simd = Some(lanes);
        let mut module = Module::of(xegen::compile(&xegen::Input::file(&program), &options).unwrap());
        module.traces = true;
        let range =
            Range { dimensions: 1, global: [lanes.into(), 1, 1], local: Some([lanes.into(), 1, 1]), offset: [0; 3] };
        let launch = sim::Launch { units: Some(&units), ..sim::Launch::over(range) };
        module.run("k", &launch, &mut [Argument::Buffer(vec![0; 4096])]).unwrap();
        crate::evidence::note_calls("source", &program, &[platform]);
        units.take_messages()
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.folder.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn words(&self, name: &str) -> Vec<u32> {
        let bytes = std::fs::read(self.path(name)).unwrap();
        let start = 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]]));
        bytes[start..].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    pub fn floats(&self, name: &str) -> Vec<f32> {
        self.words(name).into_iter().map(f32::from_bits).collect()
    }
}

pub fn messages(record: &Value) -> &[Value] {
    record["messages"].as_array().unwrap()
}

/// Dwords of a message's operand, all of which must have been written.
#[track_caller]
pub fn dwords(message: &Value, operand: &str, range: std::ops::Range<usize>) -> Vec<u32> {
    let word = |index| {
        message["operands"][operand][index].as_u64().unwrap_or_else(|| panic!("{operand}[{index}] of {message}"))
    };
    range.map(|index| word(index) as u32).collect()
}

/// A raw send's unit, its descriptor and the length of its second payload.
#[track_caller]
pub fn envelope(message: &Value) -> [u32; 3] {
    let field = |name| message["fields"][name].as_u64().unwrap() as u32;
    [field("function"), dwords(message, "descriptor", 0..1)[0], field("second_length")]
}

/// As [`dwords`], for a message of a trace.
#[track_caller]
pub fn sent(message: &Message, operand: &str, range: std::ops::Range<usize>) -> Vec<u32> {
    let word = |at: usize| Some(message.operands[operand][at]).filter(|it| it.unwritten == 0).map(|it| it.bits);
    range.map(|at| word(at).unwrap_or_else(|| panic!("{operand}[{at}] of {} is not written", message.opcode))).collect()
}

#[track_caller]
pub fn sent_envelope(message: &Message) -> [u32; 3] {
    [message.fields["function"] as u32, sent(message, "descriptor", 0..1)[0], message.fields["second_length"] as u32]
}
