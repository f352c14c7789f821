//! Runs one kernel with `xegen run`, and reads what it saved and sent.

use std::process::Command;

use serde_json::Value;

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
        std::fs::write(self.folder.path().join(name), bytes).unwrap();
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
        serde_json::from_str(&self.text("sent.json")).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    pub fn words(&self, name: &str) -> Vec<u32> {
        let bytes = std::fs::read(self.folder.path().join(name)).unwrap();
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
