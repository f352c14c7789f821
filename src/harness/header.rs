//! Piglit's OpenCL program format: a `[config]` section, `[test]` sections, and perhaps the source.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::argument::{self, Array, Spec, parse_bool};
use super::element::parse_integer;
use crate::sim::Range;

#[derive(Clone, Debug)]
pub(super) struct Test {
    pub name: String,
    pub line: usize,
    pub kernel: Option<String>,
    pub expect_failure: bool,
    pub range: Range,
    pub inputs: BTreeMap<u16, Spec>,
    pub outputs: BTreeMap<u16, Array>,
}

impl Default for Test {
    fn default() -> Self {
        let range = Range { dimensions: 1, global: [1; 3], local: Some([1; 3]), offset: [0; 3] };
        let (inputs, outputs) = Default::default();
        Self { name: String::new(), line: 0, kernel: None, expect_failure: false, range, inputs, outputs }
    }
}

#[derive(Debug, Default)]
pub(super) struct Header {
    /// Versions of OpenCL C are written as 12 for 1.2.
    pub version_min: Option<u32>,
    pub version_max: Option<u32>,
    pub platform_regex: Option<String>,
    pub device_regex: Option<String>,
    pub extensions: Vec<String>,
    pub needs_images: bool,
    pub build_options: Vec<String>,
    pub expect_build_failure: bool,
    /// A path from the folder of the test.
    pub program_file: Option<String>,
    pub program_file_is_source: bool,
    /// The line that it starts at, and the text.
    pub program_source: Option<(usize, String)>,
    /// What `[config]` says about every test.
    pub defaults: Test,
    pub tests: Vec<Test>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct SyntaxError {
    pub line: usize,
    pub message: String,
}

/// Reads the `/*! ... !*/` comment of a source file. A file without one only has to build.
pub(super) fn parse_comment(source: &str) -> Result<Header, SyntaxError> {
    // Documentation comments open in the same way, so the header is the one that `[config]` is in.
    let end = source.find("[config]").or_else(|| source.find("!*/"));
    let Some(start) = end.and_then(|end| source[..end].rfind("/*!")) else { return Ok(Header::default()) };
    let line = source[..start].matches('\n').count() + 1;
    match source[start + 3..].split_once("!*/") {
        Some((text, _)) => parse(text, line),
        None => Err(SyntaxError { line, message: "the header does not end with `!*/`".into() }),
    }
}

pub(super) fn parse(text: &str, first_line: usize) -> Result<Header, SyntaxError> {
    let mut header = Header::default();
    let mut in_config = None;
    let mut lines = (first_line..).zip(text.split_inclusive('\n'));
    let content = |line: &str| line.split('#').next().unwrap_or_default().trim().to_owned();
    while let Some((number, line)) = lines.next() {
        let error = |message: String| SyntaxError { line: number, message };
        let mut line = content(line);
        while line.ends_with('\\') {
            line.pop();
            line.push(' ');
            line.extend(lines.next().map(|(_, next)| content(next)));
        }
        match (line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).map(str::trim), in_config) {
            (Some("config"), None) => in_config = Some(true),
            (Some("config"), Some(_)) => return Err(error("[config] must come once, before any [test]".into())),
            (Some("test" | "program source"), None) => return Err(error("[config] must come first".into())),
            (Some("test"), _) => {
                header.tests.push(Test { line: number, ..header.defaults.clone() });
                in_config = Some(false);
            }
            (Some("program source"), _) => {
                let is_section = |line: &str| matches!(line.trim(), "[test]" | "[config]");
                let source =
                    lines.clone().map(|(_, line)| line).take_while(|line| !is_section(line)).collect::<Vec<_>>();
                lines.by_ref().take(source.len()).for_each(drop);
                header.program_source = Some((number + 1, source.concat()));
            }
            (Some(other), _) => return Err(error(format!("unknown section [{other}]"))),
            (None, _) if line.trim().is_empty() => {}
            (None, None) => return Err(error("[config] must come first".into())),
            (None, Some(in_config)) => {
                let (key, value) =
                    line.split_once(':').ok_or_else(|| error(format!("expected `key: value`, found `{line}`")))?;
                let (key, value) = (key.trim(), value.trim());
                let result = match header.tests.last_mut() {
                    Some(test) if !in_config => test.set(key, value),
                    _ => header.set(key, value),
                };
                result.map_err(|message| error(format!("{key}: {message}")))?;
            }
        }
    }
    for test in &header.tests {
        for (index, output) in &test.outputs {
            let error = |message| SyntaxError { line: test.line, message: format!("argument {index}: {message}") };
            output.check_values(test.inputs.values()).map_err(error)?;
        }
    }
    match header.tests.iter().find(|test| test.kernel.is_none() || header.expect_build_failure) {
        _ if in_config.is_none() => Err(SyntaxError { line: first_line, message: "[config] is missing".into() }),
        Some(test) if header.expect_build_failure => {
            Err(SyntaxError { line: test.line, message: "a program that must not build can have no [test]".into() })
        }
        Some(test) => Err(SyntaxError { line: test.line, message: "the test has no kernel_name".into() }),
        None => Ok(header),
    }
}

fn boolean(text: &str) -> Result<bool, String> {
    parse_bool(text).ok_or_else(|| format!("`{text}` is not true or false"))
}

fn number<T: TryFrom<i128>>(text: &str) -> Result<T, String> {
    parse_integer(text).and_then(|value| value.try_into().ok()).ok_or_else(|| format!("`{text}` is not a valid number"))
}

fn sizes(text: &str) -> Result<[u64; 3], String> {
    let sizes = text.split_whitespace().map(number).collect::<Result<Vec<u64>, _>>()?;
    sizes.try_into().map_err(|_| "three numbers are needed".into())
}

impl Header {
    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let words = || value.split_whitespace().map(str::to_owned);
        match key {
            "name" => {}
            "clc_version_min" => self.version_min = Some(number(value)?),
            "clc_version_max" => self.version_max = Some(number(value)?),
            "platform_regex" => self.platform_regex = Some(value.into()),
            "device_regex" => self.device_regex = Some(value.into()),
            "require_platform_extensions" | "require_device_extensions" => self.extensions.extend(words()),
            "need_image_support" => self.needs_images = boolean(value)?,
            "build_options" => self.build_options = shlex::split(value).ok_or("a quotation is not closed")?,
            "expect_build_fail" => self.expect_build_failure = boolean(value)?,
            "program_source_file" | "program_binary_file" => {
                self.program_file = Some(value.trim_matches('"').into());
                self.program_file_is_source = key == "program_source_file";
            }
            "arg_in" | "arg_out" => return Err("this key belongs in a [test]".into()),
            _ => self.defaults.set(key, value)?,
        }
        Ok(())
    }
}

impl Test {
    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        fn add<T>(arguments: &mut BTreeMap<u16, T>, index: u16, argument: T) -> Result<(), String> {
            let Entry::Vacant(entry) = arguments.entry(index) else {
                return Err(format!("argument {index} is given twice"));
            };
            entry.insert(argument);
            Ok(())
        }
        let given = Some(value).filter(|value| !matches!(*value, "NULL" | "null"));
        match key {
            "name" => self.name = value.into(),
            "kernel_name" => self.kernel = given.map(str::to_owned),
            "expect_test_fail" => self.expect_failure = boolean(value)?,
            "dimensions" => match number(value)? {
                dimensions @ 1..=3 => self.range.dimensions = dimensions,
                _ => return Err("there are 1, 2 or 3".into()),
            },
            "global_size" => self.range.global = sizes(value)?,
            "local_size" => self.range.local = given.map(sizes).transpose()?,
            "global_offset" => self.range.offset = given.map(sizes).transpose()?.unwrap_or_default(),
            "arg_in" => {
                let (index, spec) = argument::parse(value)?;
                add(&mut self.inputs, index, spec)?;
            }
            "arg_out" => {
                let (index, spec) = argument::parse(value)?;
                add(&mut self.outputs, index, spec.into_expected()?)?;
            }
            _ => return Err("no such key belongs here".into()),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::Argument;

    const SAMPLE: &str = "/*! A note. */\n/*!\n[config] # defaults\nkernel_name: k\nglobal_size: 2 0 0\nbuild_options: -DA=\"1 2\"\n\
        [test]\nlocal_size: NULL\narg_in: 0 buffer short3[2] repeat 1 \\ # more\n -2\narg_in: 1 buffer int[8] NULL\n\
        arg_in: 2 sampler normalized_coords 1 addressing_mode REPEAT filter_mode LINEAR\n\
        arg_in: 3 image uchar4 random image_type 2d image_width 2 image_height 1 image_channel_order RGBA \
        image_channel_data_type UNORM_INT8\narg_out: 4 buffer float[2] 0x1p-3 nan tolerance 2 ulp\n!*/";

    #[test]
    fn tests_inherit_the_configuration() {
        for text in [SAMPLE.to_owned(), SAMPLE.replace('\n', "\r\n")] {
            let header = parse_comment(&text).unwrap();
            let test = &header.tests[0];
            assert_eq!(header.build_options, ["-DA=1 2"]);
            assert_eq!(
                (test.kernel.as_deref(), test.range.global[0], test.range.local, test.line),
                (Some("k"), 2, None, 7)
            );
            let shorts = [1i16, -2, 1, 0, -2, 1, -2, 0].map(i16::to_le_bytes).concat();
            assert_eq!(test.inputs[&0].argument(), Argument::Buffer(shorts));
            assert_eq!(test.inputs[&1].argument(), Argument::Null(32));
        }
    }

    #[test]
    fn a_mistake_is_reported_at_its_line() {
        let error = parse_comment(&SAMPLE.replace("float[2]", "float[3]")).unwrap_err();
        assert_eq!(error, SyntaxError { line: 14, message: "arg_out: 3 values are needed, and 2 are given".into() });
    }

    #[test]
    fn damaged_headers_are_read_or_refused() {
        let pieces = [
            "\\",
            "\n",
            "#",
            "[",
            "]",
            ":",
            " ",
            "-",
            "0x",
            "p",
            "é",
            "99999999999999999999",
            "0",
            "[test]",
            "!*/",
            "/*!",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        let (mut read, mut refused) = (0, 0);
        for _ in 0..10_000 {
            let mut text = SAMPLE.to_owned();
            for _ in 0..random.usize(1..4) {
                let start = text.floor_char_boundary(random.usize(..text.len()));
                let end = text.floor_char_boundary(start + random.usize(..5));
                text.replace_range(start..end, pieces[random.usize(..pieces.len())]);
            }
            match parse_comment(&text) {
                Ok(_) => read += 1,
                Err(error) => {
                    assert!((1..=text.lines().count()).contains(&error.line), "{error:?} in {text}");
                    refused += 1;
                }
            }
        }
        assert!(read > 100 && refused > 100, "{read} read, {refused} refused");
    }
}
