//! Loads under conditions give their values, read nothing where they fail, and overlap.

use fastrand::Rng;

use crate::orders::{json, spilled_bytes, waits};
use crate::support::{Program, each, xegen_on};

/// Checks add branches of their own.
const TARGETS: &[&str] = &[
    "tgllp --simd 16 --no-checks",
    "dg2 --simd 8 --no-checks",
    "dg2 --simd 32 --no-checks",
    "bmg --simd 32 --no-checks",
    "bmg --simd 16",
];
/// The last thread is partly filled at each width.
const ITEMS: u64 = 37;
const BYTES: u64 = 512;
/// A name, the bytes of an element, and their number.
const TYPES: [(&str, u64, u64); 8] = [
    ("uchar", 1, 1),
    ("ushort", 2, 1),
    ("uint", 4, 1),
    ("ulong", 8, 1),
    ("uchar4", 1, 4),
    ("uint2", 4, 2),
    ("uint4", 4, 4),
    ("ulong2", 8, 2),
];

/// `x` is the work-item's number or the trip's, times `scale`, plus `start`. Most rows have some that lie past the buffer.
#[derive(Clone, Copy)]
struct Tap {
    ty: usize,
    is_uniform: bool,
    scale: u64,
    start: u64,
    /// What stands for each element past the buffer, unless the tap is then left out.
    otherwise: Option<u64>,
    is_negated: bool,
}

impl Tap {
    fn after(last: Option<Self>, random: &mut Rng) -> Self {
        let otherwise = random.choice([None, None, Some(0), Some(7)]).unwrap();
        let (ty, is_uniform) = (random.usize(..TYPES.len()), random.u8(..5) == 0);
        let own = Self {
            ty,
            is_uniform,
            scale: random.u64(1..4),
            start: random.u64(..40),
            otherwise,
            is_negated: random.bool(),
        };
        Self { otherwise, ..last.filter(|_| random.u8(..3) == 0).unwrap_or(own) }
    }

    /// Taps that differ only in `at` have one condition, and read neighbours.
    fn text(self, at: usize) -> String {
        let ((name, _, count), base) = (TYPES[self.ty], if self.is_uniform { "trip" } else { "i" });
        let x = format!("{base} * {} + {}", self.scale, self.start);
        let (inside, outside) =
            (format!("{x} < size / sizeof({name}) - 2"), format!("{x} >= size / sizeof({name}) - 2"));
        let condition = if self.is_negated { format!("!({outside})") } else { inside };
        let load = format!("((global {name} *)in)[{x} + {}]", at % 3);
        let part = |index| if count == 1 { format!("v{at}") } else { format!("v{at}.s{index}") };
        let total = each(count as usize, |index| format!(" + ((ulong){} << {index})", part(index)));
        match self.otherwise {
            Some(value) => format!("{name} v{at} = {condition} ? {load} : ({name}){value}; wide ^= {total};\n"),
            None if at.is_multiple_of(2) => format!("if ({condition}) {{ {name} v{at} = {load}; sum += {total}; }}\n"),
            None => format!("if ({condition}) {{ {name} v{at} = {load}; wide += {total}; }}\n"),
        }
    }

    fn apply(self, at: usize, input: &[u8], [i, trip]: [u64; 2], (sum, wide): (u32, u64)) -> (u32, u64) {
        let ((_, bytes, count), x) = (TYPES[self.ty], if self.is_uniform { trip } else { i } * self.scale + self.start);
        let element = |index: u64| {
            let start = (((x + at as u64 % 3) * count + index) * bytes) as usize;
            input[start..][..bytes as usize].iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte))
        };
        let total = |element: &dyn Fn(u64) -> u64| (0..count).fold(0u64, |all, it| all.wrapping_add(element(it) << it));
        match (x < BYTES / (bytes * count) - 2, self.otherwise) {
            (true, Some(_)) => (sum, wide ^ total(&element)),
            (false, Some(value)) => (sum, wide ^ total(&|_| value)),
            (true, None) if at.is_multiple_of(2) => (sum.wrapping_add(total(&element) as u32), wide),
            (true, None) => (sum, wide.wrapping_add(total(&element))),
            (false, None) => (sum, wide),
        }
    }
}

/// `XEGEN_RANDOM_KERNELS` sets how many.
#[test]
fn random_rows_give_their_values() {
    for seed in 0..std::env::var("XEGEN_RANDOM_KERNELS").map_or(4, |it| it.parse().unwrap()) {
        let mut random = Rng::with_seed(seed);
        let input: Vec<u8> = (0..BYTES).map(|_| random.u8(..)).collect();
        let taps =
            std::iter::successors(Some(Tap::after(None, &mut random)), |&it| Some(Tap::after(Some(it), &mut random)));
        let taps: Vec<_> = taps.take(12).collect();
        let source = format!(
            "kernel void k(global uchar *in, global ulong *out, uint size) {{
                uint i = get_global_id(0), sum = i; ulong wide = 1;
                for (uint trip = 0; trip < 1 + i % 3 * (size / {BYTES}); trip++) {{ {} }}
                out[i] = wide + sum;
            }}",
            each(taps.len(), |at| taps[at].text(at))
        );
        let expected = (0..ITEMS).map(|i| {
            let steps = (0..1 + i % 3).flat_map(|trip| taps.iter().enumerate().map(move |it| (trip, it)));
            let (sum, wide) =
                steps.fold((i as u32, 1), |sums, (trip, (at, tap))| tap.apply(at, &input, [i, trip], sums));
            wide.wrapping_add(sum.into())
        });
        println!("seed {seed}:\n{source}");
        let mut program = Program::opencl(&source);
        program.launch("k", ITEMS as usize, ITEMS as usize).input(input.clone()).expect(expected).value(BYTES as u32);
        program.passes_on(TARGETS);
    }
}

fn kernel(body: String) -> String {
    format!("kernel void k(global float *in, global float *out, int size) {{ int i = get_global_id(0); {body} }}")
}

/// A product with a zero in place of the load would be NaN, and a sum with one would lose its sign.
#[test]
fn a_sum_is_untouched_where_its_condition_fails() {
    let taps = each(8, |at| format!("if (i + {at} * 2 < size) sum += in[i + {at} * 2] * (i < size ? 2 : INFINITY);"));
    let source = kernel(format!("float sum = -0.0f; {taps} out[i] = signbit(sum) ? -1 : sum;"));
    let sum = |i: i32| if i < 10 { (i..10).step_by(2).map(|at| 2.0 * at as f32).sum() } else { -1.0f32 };
    let mut program = Program::opencl(&source);
    program
        .launch("k", 16, 16)
        .input((0..10).map(|at| at as f32))
        .expect((0..16).map(sum))
        .value(10)
        .passes_on(TARGETS);
    assert!(["dg2", "bmg"].iter().all(|platform| waits(&source, platform, "--arg size=99") < 4));
}

/// More than four would crowd the registers, and their sums would then come between them.
#[test]
fn vectors_under_uniform_conditions_overlap() {
    let rows = each(4, |at| format!("float4 v{at} = size > {at} ? vload4(i + {at} * 16, in) : {at};"));
    let source = kernel(format!("{rows} vstore4(0{}, i, out);", each(4, |at| format!(" + v{at}"))));
    let expected = (0..64).map(|at| (3 * at + 64 + 128 + 3) as f32);
    let mut program = Program::opencl(&source);
    program.launch("k", 16, 16).input((0..192).map(|at| at as f32)).expect(expected).value(3).passes_on(TARGETS);
    assert!(["dg2", "bmg"].iter().all(|platform| waits(&source, platform, "--arg size=9") < 3));
}

#[test]
fn values_under_one_condition_share_its_branch() {
    let rows = each(6, |at| format!("float v{at} = i < size ? 3 * in[i + {at} * 16] : {at};"));
    let source = kernel(format!("{rows} {}", each(6, |at| format!("out[i + {at} * 16] = v{at};"))));
    let expected = (0..96).map(|at| if at % 16 < 5 { (at % 7 * 3) as f32 } else { (at / 16) as f32 });
    let mut program = Program::opencl(&source);
    program.launch("k", 16, 16).input((0..85).map(|at| (at % 7) as f32)).expect(expected).value(5);
    program.passes_on(TARGETS);
    assert_eq!(xegen_on("k.cl", &source, "compile k.cl -p bmg").succeeded().matches("goto").count(), 1);
}

/// LLVM sinks the sums to the end, where all that is loaded would be live.
#[test]
fn a_long_row_stays_as_wide_and_spills_nothing() {
    for term in [
        "size > N ? vload4(i + 9 * N, in) : 0",
        "i < size ? in[i + 9 * N] : 0",
        "i + N < size ? vload4(i + 9 * N, in) : 0",
    ] {
        let sums = each(80, |at| format!("sum += {};", term.replace('N', &at.to_string())));
        let source = kernel(format!("float4 sum = 0; {sums} vstore4(sum, i, out);"));
        let report = json(&source, "compile k.cl -p bmg --emit zebin -o k.bin --report out.json");
        let kernel = &report["kernels"][0];
        assert_eq!([&kernel["simd"], &kernel["native"]["spill_bytes"]], [32, 0], "{term}");
    }
}

/// The stores after the loop have the offsets of the loads before it.
#[test]
fn predicated_loads_keep_no_address_for_later() {
    let place = |at| format!("if (i * 40 + {at} < size)");
    let source = kernel(format!(
        "{} for (int trip = 0; trip < size; trip++) {{ {} }} {}",
        each(40, |at| format!("float v{at} = 0; {} v{at} = in[(ushort)(i * 40 + {at})];", place(at))),
        each(40, |at| format!("v{at} *= v{};", (at + 1) % 40)),
        each(40, |at| format!("{} out[(ushort)(i * 40 + {at})] = v{at};", place(at)))
    ));
    assert_eq!(["dg2", "bmg"].map(|platform| spilled_bytes(&source, platform)), [0, 0]);
}
