//! The backend's throughput on the corpus, in IR instructions a second on one core: `cargo bench --bench backend`.
//!
//! Each program is optimized once. An iteration compiles them all from that, and counts the time that the report gives
//! for one stage. An IR instruction is a scalar operation or a branch, as imported.

use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use serde_json::Value;
use xegen::{Input, Options, Platform};

/// As in the `xegen` program.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const STAGES: [(&str, &str); 6] = [
    ("whole", "/timings_ms/backend"),
    ("import", "/backend_ms/import"),
    ("passes", "/backend_ms/passes"),
    ("select", "/backend_ms/select"),
    ("emit", "/backend_ms/emit"),
    ("print", "/backend_ms/print"),
];

fn stdout(command: &mut Command) -> String {
    let output = command.output().expect("the command starts");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("it prints text")
}

fn optimized_corpus(platform: &str) -> Vec<Input> {
    let corpus = stdout(&mut Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tools/corpus")));
    let corpus = Path::new(corpus.trim_end());
    let list = std::fs::read_to_string(corpus.join("programs.tsv")).expect("the corpus lists its programs");
    let optimize = |(path, options): (&str, &str)| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xegen"));
        command.current_dir(corpus).args(["compile", path, "-p", platform, "--emit", "llvm"]);
        Input::memory("optimized.ll", stdout(command.args(options.split_whitespace())))
    };
    list.lines().filter_map(|line| line.split_once('\t')).map(optimize).collect()
}

fn reports(inputs: &[Input], options: &Options) -> Vec<Value> {
    let report = |input| xegen::compile(input, options).expect("the corpus compiles").report_json();
    inputs.iter().map(|input| serde_json::from_str(&report(input)).expect("a report is JSON")).collect()
}

fn backend(criterion: &mut Criterion) {
    for platform in ["bmg", "dg2"] {
        let inputs = optimized_corpus(platform);
        let mut options = Options::new(Platform::from_name(platform).expect("a known platform"));
        options.jobs = NonZeroUsize::new(1);
        let first = reports(&inputs, &options);
        let kernels = first.iter().filter_map(|report| report["kernels"].as_array()).flatten();
        let mut group = criterion.benchmark_group(platform);
        group.throughput(Throughput::Elements(kernels.filter_map(|kernel| kernel["ir_instructions"].as_u64()).sum()));
        group.sampling_mode(SamplingMode::Flat).sample_size(10);
        group.warm_up_time(Duration::from_millis(1)).measurement_time(Duration::from_millis(1));
        for (stage, pointer) in STAGES {
            let once = || reports(&inputs, &options).iter().filter_map(|it| it.pointer(pointer)?.as_f64()).sum::<f64>();
            group.bench_function(stage, |bencher| {
                bencher.iter_custom(|count| Duration::from_secs_f64((0..count).map(|_| once()).sum::<f64>() / 1e3));
            });
        }
        group.finish();
    }
}

criterion_group!(benches, backend);
criterion_main!(benches);
