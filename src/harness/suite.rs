//! Runs a file of piglit tests.

use std::path::{Path, PathBuf};

use super::counts::Counts;
use super::header::{self, Header, Test};
use super::module::Module;
use super::target::{BuildError, Source, Target};
use crate::Error;
use crate::options::Options;
use crate::sim::{Argument, Driver, Launch, Outcome};
use crate::source::read_text;
use crate::tables::{Feature, OpenclExtension, Platform};

/// The newest OpenCL C, and the one that a program gets unless it needs more, as under Intel's driver.
const NEWEST_VERSION: u32 = 30;
const DEFAULT_VERSION: u32 = 12;

/// What `platform_regex` and `device_regex` are matched against.
const PLATFORM_NAME: &str = "Intel(R) OpenCL Graphics";
const DEVICE_NAME: &str = "Intel(R) Graphics";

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
        let is_test = has_extension(entry.path(), "cl") || has_extension(entry.path(), "program_test");
        if is_test && !entry.file_type().is_dir() {
            tests.push(entry.into_path());
        }
    }
    if tests.is_empty() {
        return Err(format!("there is no .cl or .program_test file at {}", path.display()));
    }
    Ok(tests)
}

/// What came of one file.
pub(crate) struct Report {
    pub verdict: Verdict,
    pub warnings: Vec<Error>,
    /// The other files that were read for it.
    pub dependencies: Vec<PathBuf>,
}

pub(crate) fn run_file(path: &Path, options: &[String], target: Target, counts: &Counts) -> Report {
    let mut report = Report { verdict: Verdict::Passed, warnings: Vec::new(), dependencies: Vec::new() };
    let verdict = try_file(path, options, target, counts, &mut report);
    Report { verdict: verdict.unwrap_or_else(|message| Verdict::Failed(vec![message])), ..report }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn try_file(
    path: &Path,
    options: &[String],
    target: Target,
    counts: &Counts,
    report: &mut Report,
) -> Result<Verdict, String> {
    let text = &read_text(path)?;
    let is_source = has_extension(path, "cl");
    let header = if is_source { header::parse_comment(text) } else { header::parse(text, 1) };
    let mut header = header.map_err(|error| format!("{}:{}: {}", path.display(), error.line, error.message))?;
    header.build_options.extend_from_slice(options);
    report.dependencies.extend(header.program_file.iter().map(|file| path.with_file_name(file)));
    if let Some(kernel) = &target.options.kernel {
        header.tests.retain(|test| test.kernel.as_ref() == Some(kernel));
        if header.tests.is_empty() {
            return Ok(Verdict::Skipped(format!("has no test of the kernel `{kernel}`")));
        }
    }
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
    report.warnings = std::mem::take(&mut module.warnings);
    report.dependencies.extend(module.dependencies.iter().map(PathBuf::from));
    let failures: Vec<_> = (header.tests.iter().filter(fits))
        .filter_map(|test| {
            let name = if test.name.is_empty() { String::new() } else { format!(" \"{}\"", test.name) };
            let kernel = test.kernel.as_deref().unwrap_or_default();
            run_test(&mut module, test, target)
                .map(|outcome| module.info.kernel(kernel).map(|kernel| counts.add(path, test.line, kernel, &outcome)))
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
    // The build reports a wrong option.
    let mut options = Options::new(platform);
    let emulates_doubles = options.add_build_options(&header.build_options).is_ok() && options.emulates_doubles();
    let has = |name: &str| OpenclExtension::offered(platform, emulates_doubles).any(|(offered, _)| offered == name);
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
    let source = match (is_source, &header.program_file, &header.program_source) {
        (true, _, None) => Source::File(path.into()),
        (false, Some(file), None) if !header.program_file_is_source => Source::File(path.with_file_name(file)),
        (false, Some(file), None) => {
            let path = path.with_file_name(file);
            Source::Text { text: read_text(&path).map_err(BuildError::Other)?, path, line: 1 }
        }
        (false, None, Some((line, text))) => Source::Text { path: path.into(), line: *line, text: text.clone() },
        _ => return Err(BuildError::Other("the test must have exactly one program".into())),
    };
    Module::build(&source, &options, target)
}

/// A test must pass in each order that the driver may give its work-items.
fn run_test(module: &mut Module, test: &Test, target: Target) -> Result<Outcome, String> {
    if module.drivers_differ(test.kernel.as_deref().unwrap_or_default(), test.range) {
        let driver = Driver::LevelZero;
        run_under(driver, module, test, target).map_err(|message| format!("under {driver}, {message}"))?;
    }
    run_under(Driver::OpenCl, module, test, target)
}

fn run_under(driver: Driver, module: &mut Module, test: &Test, target: Target) -> Result<Outcome, String> {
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
    let launch = Launch { driver, ..target.launch(test.range) };
    let run = if driver == Driver::OpenCl { Module::run } else { Module::rehearse };
    let outcome = run(module, test.kernel.as_deref().unwrap_or_default(), &launch, &mut arguments)?;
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
    if problems.is_empty() { Ok(outcome) } else { Err(problems.join("\n")) }
}
