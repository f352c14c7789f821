//! Runs a file of piglit tests.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::build::{BuildError, Module, Target};
use super::header::{self, Header, Test};
use crate::sim::{Argument, Launch};
use crate::tables::{Feature, Platform};

/// The newest OpenCL C, and the one that a program gets unless it needs more, as under Intel's driver.
const NEWEST_VERSION: u32 = 30;
const DEFAULT_VERSION: u32 = 12;

/// What `platform_regex` and `device_regex` are matched against.
const PLATFORM_NAME: &str = "Intel(R) OpenCL Graphics";
const DEVICE_NAME: &str = "Intel(R) Graphics";

/// The extensions of Intel's driver that concern kernels, and the feature that each needs.
const EXTENSIONS: &[(&str, Option<Feature>)] = &[
    ("cl_khr_fp64", Some(Feature::Fp64)),
    ("cl_khr_3d_image_writes", Some(Feature::Images)),
    ("cl_khr_depth_images", Some(Feature::Images)),
    ("cl_khr_subgroup_named_barrier", Some(Feature::NamedBarriers)),
    ("cl_intel_subgroup_matrix_multiply_accumulate", Some(Feature::Dpas)),
    ("cl_intel_subgroup_matrix_multiply_accumulate_tf32", Some(Feature::DpasTf32)),
    ("cl_intel_subgroup_split_matrix_multiply_accumulate", Some(Feature::Dpasw)),
    ("cl_intel_subgroup_2d_block_io", Some(Feature::Block2d)),
    ("cl_intel_bfloat16_conversions", Some(Feature::Bfloat16)),
    ("cl_intel_media_block_io", Some(Feature::MediaBlock)),
    ("cl_khr_fp16", None),
    ("cl_khr_icd", None),
    ("cl_khr_il_program", None),
    ("cl_khr_byte_addressable_store", None),
    ("cl_khr_global_int32_base_atomics", None),
    ("cl_khr_global_int32_extended_atomics", None),
    ("cl_khr_local_int32_base_atomics", None),
    ("cl_khr_local_int32_extended_atomics", None),
    ("cl_khr_int64_base_atomics", None),
    ("cl_khr_int64_extended_atomics", None),
    ("cl_khr_extended_bit_ops", None),
    ("cl_khr_integer_dot_product", None),
    ("cl_khr_expect_assume", None),
    ("cl_khr_subgroups", None),
    ("cl_khr_subgroup_ballot", None),
    ("cl_khr_subgroup_clustered_reduce", None),
    ("cl_khr_subgroup_extended_types", None),
    ("cl_khr_subgroup_non_uniform_arithmetic", None),
    ("cl_khr_subgroup_non_uniform_vote", None),
    ("cl_khr_subgroup_shuffle", None),
    ("cl_khr_subgroup_shuffle_relative", None),
    ("cl_ext_float_atomics", None),
    ("cl_intel_required_subgroup_size", None),
    ("cl_intel_split_work_group_barrier", None),
    ("cl_intel_subgroup_local_block_io", None),
    ("cl_intel_subgroups", None),
    ("cl_intel_subgroups_char", None),
    ("cl_intel_subgroups_short", None),
    ("cl_intel_subgroups_long", None),
];

pub(crate) enum Verdict {
    Passed,
    /// With a message for each test that failed.
    Failed(Vec<String>),
    Skipped(String),
}

/// The test files at or under `path`, in the order of their names.
pub(crate) fn find_tests(path: &Path) -> Result<Vec<PathBuf>, String> {
    let mut tests = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| error.to_string())?;
        let is_test =
            entry.path().extension().is_some_and(|extension| extension == "cl" || extension == "program_test");
        if is_test && !entry.file_type().is_dir() {
            tests.push(entry.into_path());
        }
    }
    if tests.is_empty() {
        return Err(format!("there is no .cl or .program_test file at {}", path.display()));
    }
    Ok(tests)
}

pub(crate) fn run_file(path: &Path, target: Target, step_limit: u64) -> Verdict {
    try_file(path, target, step_limit).unwrap_or_else(|message| Verdict::Failed(vec![message]))
}

fn try_file(path: &Path, target: Target, step_limit: u64) -> Result<Verdict, String> {
    let bytes = fs::read(path).map_err(|error| format!("cannot read the file: {error}"))?;
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    let is_source = path.extension().is_some_and(|extension| extension == "cl");
    let header = if is_source { header::parse_comment(text) } else { header::parse(text, 1) };
    let header = header.map_err(|error| format!("{}:{}: {}", path.display(), error.line, error.message))?;
    if let Some(requirement) = unmet_requirement(&header, target.platform)? {
        return Ok(Verdict::Skipped(requirement));
    }
    let group_limit = u64::from(target.platform.max_work_group_size());
    let fits = |test: &&Test| {
        let sizes = test.range.local.iter().flat_map(|local| &local[..test.range.dimensions]);
        sizes.fold(1u64, |total, &size| total.saturating_mul(size)) <= group_limit
    };
    if !header.tests.is_empty() && !header.tests.iter().any(|test| fits(&test)) {
        return Ok(Verdict::Skipped(format!("needs work-groups of more than {group_limit} work-items")));
    }

    let mut module = match (build(path, is_source, &header, target), header.expect_build_failure) {
        (Ok(module), false) => module,
        (Ok(_), true) => return Err("the program builds, and the header expects it not to".into()),
        (Err(BuildError::Rejected(_)), true) => return Ok(Verdict::Passed),
        (Err(error), _) => return Err(error.message()),
    };
    if let Some(kernel) = header.defaults.kernel.as_ref().filter(|_| header.tests.is_empty()) {
        module.check_kernel(kernel)?;
    }
    let failures: Vec<_> = (header.tests.iter().filter(fits))
        .filter_map(|test| {
            let name = if test.name.is_empty() { String::new() } else { format!(" \"{}\"", test.name) };
            run_test(&mut module, test, step_limit)
                .err()
                .map(|message| format!("test{name} at line {}: {message}", test.line))
        })
        .collect();
    Ok(if failures.is_empty() { Verdict::Passed } else { Verdict::Failed(failures) })
}

fn unmet_requirement(header: &Header, platform: Platform) -> Result<Option<String>, String> {
    for (pattern, name) in [(&header.platform_regex, PLATFORM_NAME), (&header.device_regex, DEVICE_NAME)] {
        let Some(pattern) = pattern else { continue };
        let regex =
            regex_lite::Regex::new(pattern).map_err(|error| format!("`{pattern}` is not a valid pattern: {error}"))?;
        if !regex.is_match(name) {
            return Ok(Some(format!("needs a device that matches `{pattern}`")));
        }
    }
    let has = |name: &str| {
        EXTENSIONS.iter().any(|(known, needs)| *known == name && needs.is_none_or(|feature| platform.has(feature)))
    };
    Ok(match header.extensions.iter().find(|name| !has(name)) {
        Some(missing) => Some(format!("needs {missing}")),
        None if header.needs_images && !platform.has(Feature::Images) => Some("needs images".into()),
        None if header.version_min > Some(NEWEST_VERSION) => Some("needs a newer OpenCL C".into()),
        None => None,
    })
}

fn build(path: &Path, is_source: bool, header: &Header, target: Target) -> Result<Module, BuildError> {
    let mut options = header.build_options.clone();
    let version =
        DEFAULT_VERSION.min(header.version_max.unwrap_or(NEWEST_VERSION)).max(header.version_min.unwrap_or(0));
    if version != DEFAULT_VERSION && version > 10 && !options.iter().any(|option| option.starts_with("-cl-std")) {
        options.push(format!("-cl-std=CL{}.{}", version / 10, version % 10));
    }
    let folder = path.parent().unwrap_or(path);
    let source = match (is_source, &header.program_file, &header.program_source) {
        (true, _, None) => return Module::build(path, &options, None, target),
        (false, Some(file), None) if !header.program_file_is_source || file.ends_with(".cl") => {
            return Module::build(&folder.join(file), &options, None, target);
        }
        (false, Some(file), None) => {
            fs::read(folder.join(file)).map_err(|error| BuildError::Other(format!("cannot read {file}: {error}")))?
        }
        (false, None, Some(source)) => source.clone().into_bytes(),
        _ => return Err(BuildError::Other("the test must have exactly one program".into())),
    };
    // The compilers go by a file's extension, so other source is copied to a .cl file.
    let mut copy = || {
        let mut file =
            tempfile::Builder::new().prefix(path.file_stem().unwrap_or_default()).suffix(".cl").tempfile()?;
        if String::from_utf8_lossy(&source).contains("include") {
            options.push(format!("-I{}", std::path::absolute(folder.join("."))?.display()));
        }
        file.write_all(&source).map(|()| file)
    };
    let copy = copy().map_err(|error| BuildError::Other(format!("cannot write a temporary file: {error}")))?;
    Module::build(copy.path(), &options, None, target)
}

fn run_test(module: &mut Module, test: &Test, step_limit: u64) -> Result<(), String> {
    let last = test.inputs.keys().chain(test.outputs.keys()).max();
    let arguments = last.into_iter().flat_map(|&last| 0..=last).map(|index| {
        match (test.inputs.get(&index).map(|spec| spec.argument()), test.outputs.get(&index)) {
            (Some(input), Some(output)) if input.contents().map(<[u8]>::len) != Some(output.bytes()) => {
                Err(format!("arg_in and arg_out give argument {index} different sizes"))
            }
            (Some(input), _) => Ok(input),
            (None, Some(output)) => Ok(output.blank()),
            (None, None) => Err(format!("argument {index} is not given")),
        }
    });
    let mut arguments = arguments.collect::<Result<Vec<Argument>, _>>()?;
    let launch = Launch { range: test.range, step_limit, progress: &|_| {} };
    module.run(test.kernel.as_deref().unwrap_or_default(), &launch, &mut arguments)?;
    let mut problems = Vec::new();
    for (&index, expected) in &test.outputs {
        match (expected.mismatch(arguments[usize::from(index)].contents().unwrap_or_default()), test.expect_failure) {
            (Some(mismatch), false) => problems.push(format!("argument {index} differs\n{mismatch}")),
            (None, true) => {
                problems.push(format!("argument {index} has the listed values, and the header expects it not to"))
            }
            _ => {}
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n")) }
}
