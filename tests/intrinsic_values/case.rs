//! Writes a kernel and its values as a piglit test, and runs it.

use std::process::Command;

pub struct Case {
    /// Declarations, such as those of `__genisa_` intrinsics.
    pub prelude: String,
    /// It sees `out`, `in` and the work-item's number `i`.
    pub body: String,
    pub items: usize,
    pub sub_group: Option<u32>,
    /// Arguments after `out` and `in`: each one's declaration, and its lines in the header.
    pub more: Vec<(&'static str, String)>,
    pub input: Vec<u32>,
    pub expected: Vec<u32>,
}

pub fn random_words(seed: u64, count: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| rng.u32(..)).collect()
}

pub fn list(words: &[u32]) -> String {
    words.iter().map(u32::to_string).collect::<Vec<_>>().join(" ")
}

impl Case {
    pub fn new(prelude: &str, body: &str, items: usize, input: Vec<u32>, expected: Vec<u32>) -> Self {
        Self { prelude: prelude.into(), body: body.into(), items, sub_group: None, more: Vec::new(), input, expected }
    }

    /// Each work-item reads `N` words as `x` and writes the values of `expressions`, which `reference` computes.
    pub fn each<const N: usize>(
        prelude: &str,
        expressions: &[String],
        input: Vec<u32>,
        reference: impl Fn([u32; N]) -> Vec<u32>,
    ) -> Self {
        let count = expressions.len();
        let stores = expressions.iter().enumerate().map(|(at, value)| format!("out[{count} * i + {at}] = {value};\n"));
        let body = format!("global const uint *x = in + {N} * i;\n{}", stores.collect::<String>());
        let expected = input.as_chunks().0.iter().flat_map(|&words| reference(words)).collect();
        Self::new(prelude, &body, input.len() / N, input, expected)
    }

    pub fn in_sub_groups_of(self, lanes: u32) -> Self {
        Self { sub_group: Some(lanes), ..self }
    }

    pub fn check(&self, platforms: &[&str]) -> &Self {
        match std::env::var("XEGEN_PEER") {
            Err(_) => self.run(platforms, "xegen"),
            Ok(peer) if platforms.contains(&&*peer) && !self.prelude.contains("__genisa_") => {
                println!("-p {peer} --compiler igc");
                self.check_with_igc(&peer)
            }
            Ok(_) => self,
        }
    }

    /// The same values from Intel's code show that the test itself is right.
    pub fn check_with_igc(&self, platform: &str) -> &Self {
        self.run(&[platform], "igc")
    }

    fn run(&self, platforms: &[&str], compiler: &str) -> &Self {
        let Self { prelude, body, items, input, expected, .. } = self;
        let (parameters, lines): (String, String) =
            self.more.iter().map(|(name, lines)| (format!(", {name}"), format!("{lines}\n"))).unzip();
        let attribute = self.sub_group.map(|lanes| format!("__attribute__((intel_reqd_sub_group_size({lanes})))"));
        let text = format!(
            "/*!\n[config]\nclc_version_min: 30\n[test]\nkernel_name: k\nglobal_size: {items} 0 0\nlocal_size: {items} 0 0\n\
             arg_out: 0 buffer uint[{}] {}\narg_in: 1 buffer uint[{}] {}\n{lines}!*/\n\
             #pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#define G __attribute__((overloadable))\n{prelude}\n\
             {} kernel void k(global uint *out, global const uint *in{parameters}) {{\nint i = get_global_id(0);\n{body}\n}}\n",
            expected.len(),
            list(expected),
            input.len(),
            list(input),
            attribute.unwrap_or_default()
        );
        let file = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
        std::fs::write(&file, text).unwrap();
        if compiler == "xegen" {
            crate::evidence::note_calls("values", file.path(), platforms);
            crate::evidence::note_named(body);
        }
        let levels = platforms
            .iter()
            .flat_map(|platform| crate::levels::levels(platform).into_iter().map(move |it| (platform, it)));
        for (platform, native) in levels {
            let mut command = Command::new(env!("CARGO_BIN_EXE_xegen"));
            command.arg("test").args(native);
            let output = command.args(["-p", platform, "--compiler", compiler]).arg(file.path()).output().unwrap();
            let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
            assert!(
                said.ends_with("1 passed, 0 failed, 0 skipped\n"),
                "{compiler} on {platform} {native:?}:\n{said}\n{body}"
            );
        }
        self
    }
}
