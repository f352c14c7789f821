//! `xegen test`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;

use super::simulate::{Progress, Simulation};
use super::{Failure, failure, output};
use crate::harness::{Counts, Report, Verdict, find_tests, run_file};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Tests in piglit's format (.cl, .program_test), or folders of them.
    #[arg(required = true, value_name = "FILE_OR_DIR")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    simulation: Simulation,
}

pub(super) fn run(mut arguments: Arguments) -> Result<(), Failure> {
    let Some(devices) = arguments.simulation.compilation.several() else { return run_on_one(&arguments) };
    if devices.len() > 1 && arguments.simulation.has_counts() {
        return Err(Failure::Usage("several devices cannot share --counts".into()));
    }
    let mut outcome = Ok(());
    for device in devices {
        output::print(format!("{}:\n", device.name))?;
        arguments.simulation.compilation.choose(device.platform);
        match run_on_one(&arguments) {
            Err(Failure::Reported) => outcome = Err(Failure::Reported),
            other => other?,
        }
    }
    outcome
}

fn run_on_one(arguments: &Arguments) -> Result<(), Failure> {
    let settings = arguments.simulation.settings()?;
    let (target, options) = (arguments.simulation.target(&settings), &arguments.simulation.compilation.words());
    let files = arguments.paths.iter().map(|path| find_tests(path)).collect::<Result<Vec<_>, _>>();
    let files = files.map_err(Failure::Message)?.concat();
    let mut written = output::Files::made_from(&files);
    let threads = settings.jobs.map_or_else(rayon::current_num_threads, usize::from);
    let progress = Progress::new("files");
    let (mut passed, mut failed, mut skipped) = (0, 0, 0);
    let counts = Counts::default();
    let next = AtomicUsize::new(0);
    std::thread::scope(|scope| {
        // Plain threads take the files in order, so results can be printed as they come. Rayon runs the work-groups.
        let (sender, receiver) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, threads.min(files.len())) {
            let (files, next, counts) = (&files, &next, &counts);
            let work = move || {
                let indices =
                    std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|index| *index < files.len());
                indices
                    .map(|index| (index, run_file(&files[index], options, target, counts)))
                    .try_for_each(|result| sender.send(result).ok())
            };
            let started = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            started.map_err(|error| Failure::Message(format!("cannot start a thread: {error}")))?;
        }
        let (mut early, mut printed) = (BTreeMap::new(), 0);
        for (index, report) in receiver {
            progress.advance(files.len() as u64);
            early.insert(index, report);
            while let Some(Report { verdict, warnings, dependencies }) = early.remove(&printed) {
                written.protect(dependencies);
                progress.0.suspend(|| failure::warn(&warnings));
                let file = files[printed].display();
                printed += 1;
                let (count, text) = match verdict {
                    Verdict::Passed => (&mut passed, String::new()),
                    Verdict::Skipped(reason) => (&mut skipped, format!("SKIP {file}: {reason}\n")),
                    Verdict::Failed(messages) => {
                        let details: String =
                            messages.iter().map(|message| format!("  {}\n", message.replace('\n', "\n    "))).collect();
                        (&mut failed, format!("FAIL {file}\n{details}"))
                    }
                };
                *count += 1;
                progress.0.suspend(|| output::print(text))?;
            }
        }
        Ok::<_, Failure>(())
    })?;
    progress.0.finish_and_clear();
    arguments.simulation.add_counts(counts, &mut written);
    written.commit()?;
    output::print(format!("{passed} passed, {failed} failed, {skipped} skipped\n"))?;
    if failed == 0 { Ok(()) } else { Err(Failure::Reported) }
}

/// As much as the main thread has: LLVM recurses deeply.
const STACK_BYTES: usize = 8 << 20;
