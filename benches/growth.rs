//! How the time and the memory of the backend, and of xegen's finalizer, grow with a kernel's size: `cargo bench --bench growth`.
//!
//! Each shape is compiled at one size and at ten times that size, from LLVM IR that skips the optimizer.

use std::fmt::Write;
use std::num::NonZeroUsize;

// Linking it replaces `malloc`, as in the `xegen` program.
use mimalloc as _;
use serde_json::Value;
use xegen::{Finalizer, Input, Options, Platform};

/// Counts what Rust allocates, so LLVM's module is left out.
#[global_allocator]
static ALLOCATOR: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const TURNS: usize = 7;
const RUNS_IN_TURN: usize = 3;

fn each(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

/// `body` starts from `%v0`, which varies, and leaves `%result`.
fn kernel(name: usize, body: &str) -> String {
    format!(
        "define spir_kernel void @k{name}(ptr addrspace(1) %p, i32 %n) {{
        entry:
          %id = call i16 @llvm.genx.GenISA.getLocalID.X.i16()
          %v0 = zext i16 %id to i32
          {body}
          %own = getelementptr i32, ptr addrspace(1) %p, i32 %v0
          store i32 %result, ptr addrspace(1) %own
          ret void
        }}\n"
    )
}

fn statements(count: usize) -> String {
    let step = |k| format!("%t{k} = mul i32 %v{k}, %n\n%v{} = xor i32 %t{k}, {k}\n", k + 1);
    each(count, step) + &format!("%result = add i32 %v{count}, 1")
}

fn branches(count: usize) -> String {
    let step = |k| {
        format!(
            "br label %a{k}\na{k}:\n%c{k} = icmp ult i32 %v{k}, {k}\nbr i1 %c{k}, label %b{k}, label %j{k}
            b{k}:\n%t{k} = mul i32 %v{k}, %n\nbr label %j{k}\nj{k}:\n%v{} = phi i32 [%v{k}, %a{k}], [%t{k}, %b{k}]\n",
            k + 1
        )
    };
    each(count, step) + &format!("%result = add i32 %v{count}, 1")
}

/// Loops within loops, each of which lanes leave on different trips.
fn nesting(depth: usize) -> String {
    let before = |k: usize| k.checked_sub(1).map_or("entry".to_owned(), |outer| format!("h{outer}"));
    let open = |k| format!("br label %h{k}\nh{k}:\n%v{} = phi i32 [%v{k}, %{}], [%w{k}, %l{k}]\n", k + 1, before(k));
    let close = |step| {
        let k = depth - 1 - step;
        format!(
            "br label %l{k}\nl{k}:\n%w{k} = add i32 %w{}, 3\n%c{k} = icmp ult i32 %w{k}, %n
            br i1 %c{k}, label %h{k}, label %x{k}\nx{k}:\n",
            k + 1
        )
    };
    format!("{}%w{depth} = mul i32 %v{depth}, 5\n{}%result = add i32 %w0, 1", each(depth, open), each(depth, close))
}

fn live_values(count: usize) -> String {
    let mut body = String::from("br label %again\nagain:\n");
    body += &each(count, |k| format!("%x{k} = phi i32 [%v0, %entry], [%y{k}, %again]\n"));
    body += &each(count, |k| format!("%y{k} = mul i32 %x{k}, %x{}\n", (k + 1) % count));
    body += "%c = icmp ult i32 %y0, %n\nbr i1 %c, label %again, label %done\ndone:\n";
    body += &each(count, |k| format!("%v{} = xor i32 %v{k}, %y{k}\n", k + 1));
    body + &format!("%result = add i32 %v{count}, 1")
}

fn switch_cases(count: usize) -> String {
    let mut body =
        format!("switch i32 %v0, label %done [{}]\n", each(count, |k| format!("i32 {}, label %c{k} ", 3 * k)));
    body += &each(count, |k| format!("c{k}:\n%t{k} = mul i32 %n, {k}\nbr label %done\n"));
    write!(body, "done:\n%result = phi i32 [0, %entry]{}", each(count, |k| format!(", [%t{k}, %c{k}]"))).unwrap();
    body
}

/// The time in milliseconds and the most memory in MiB: of the backend, and of the finalizer.
type Costs = [[f64; 2]; 2];

fn module(kernels: &str) -> Input {
    let text = format!(
        "target triple = \"spir64\"\ndeclare i16 @llvm.genx.GenISA.getLocalID.X.i16()\n{kernels}
        !xegen.optimized = !{{!0}}\n!0 = !{{!\"bmg\"}}\n"
    );
    Input::memory("shape.ll", text)
}

fn costs(input: &Input) -> Costs {
    let mut options = Options::new(Platform::from_name("bmg").expect("a known platform"));
    (options.jobs, options.finalizer) = (NonZeroUsize::new(1), Finalizer::Xegen);
    let (mut program, compiling) = measured(|| xegen::compile(input, &options).expect("the shape compiles"));
    // What a thread cannot spill is refused, after all of the work.
    let (outcome, finalizing) = measured(|| program.zebin().map(drop).map_err(|it| it.to_string()));
    assert!(outcome.as_ref().err().is_none_or(|it| it.contains("and a thread can have")), "{outcome:?}");
    let report: Value = serde_json::from_str(&program.report_json()).expect("a report is JSON");
    [("backend", compiling), ("finalize", finalizing)]
        .map(|(stage, memory)| [report["timings_ms"][stage].as_f64().expect("it has the stage's time"), memory])
}

/// The two take turns, so that a busy spell of the machine meets both. A turn's later runs find the caches warm.
fn least_costs(inputs: &[Input; 2]) -> [Costs; 2] {
    let mut least = [[[f64::INFINITY; 2]; 2]; 2];
    for size in (0..2 * TURNS).flat_map(|turn| [turn % 2; RUNS_IN_TURN]) {
        let pairs = least[size].as_flattened_mut().iter_mut().zip(costs(&inputs[size]).into_iter().flatten());
        pairs.for_each(|(least, cost)| *least = least.min(cost));
    }
    least
}

/// With the most MiB that it allocates.
fn measured<T>(work: impl FnOnce() -> T) -> (T, f64) {
    ALLOCATOR.reset_peak_usage();
    let (before, result) = (ALLOCATOR.current_usage(), work());
    (result, (ALLOCATOR.peak_usage() - before) as f64 / f64::from(1 << 20))
}

fn main() {
    type Shape = fn(usize) -> String;
    let shapes: [(&str, usize, Shape); 6] = [
        ("statements", 5000, |size| kernel(0, &statements(size))),
        ("branches", 1000, |size| kernel(0, &branches(size))),
        ("nesting depth", 50, |size| kernel(0, &nesting(size))),
        ("live values", 500, |size| kernel(0, &live_values(size))),
        ("switch cases", 1000, |size| kernel(0, &switch_cases(size))),
        ("kernels", 100, |size| each(size, |name| kernel(name, &statements(50)))),
    ];
    for (name, size, shape) in shapes {
        let [small, large] = least_costs(&[size, 10 * size].map(|size| module(&shape(size))));
        for ((stage, small), large) in ["backend", "finalizer"].into_iter().zip(small).zip(large) {
            let cell = |figure: usize, unit| {
                format!(
                    "{:7.2} to {:7.2} {unit} ({:4.1} times)",
                    small[figure],
                    large[figure],
                    large[figure] / small[figure]
                )
            };
            println!("{name:14} {stage:9} {size:5} to {:6}: {}, {}", 10 * size, cell(0, "ms"), cell(1, "MiB"));
        }
    }
}
