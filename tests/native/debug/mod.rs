//! Debug information: what a debugger reads on the simulator is what the source has.

mod debugger;
mod programs;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use debugger::{Contents, Debugger};
use programs::{Program, State};
use rayon::prelude::*;
use xegen::Platform;
use xegen::internals::harness::Module;
use xegen::internals::native::Zebin;
use xegen::internals::sim::{Argument, Launch, Range, Stop};

use crate::said;

const ITEMS: u32 = 32;
const WATCHED_ITEMS: [u32; 4] = [0, 13, 16, 31];
const N: u32 = 7;

/// The binary, and what the compiler has said.
fn compile(source: &str, options: &str) -> (Vec<u8>, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), source).unwrap();
    let (status, messages) = said(folder.path(), &format!("compile k.cl -p {options} --emit zebin -o k.bin"));
    assert_eq!(status, 0, "{options}: {messages}\n{source:?}");
    (std::fs::read(folder.path().join("k.bin")).unwrap(), messages)
}

/// Runs `k(out, N)`, and shows `look` each watched work-item before each of its instructions. Gives `out`.
fn observe(binary: &[u8], look: impl FnMut(&Debugger, &Stop, u32, u32) + Send) -> Vec<u64> {
    let (debugger, look) = (Debugger::new(binary), Mutex::new(look));
    let observer = |stop: &Stop| {
        for item in WATCHED_ITEMS.into_iter().filter(|it| (it / debugger.lanes) as usize == stop.thread().1) {
            if stop.lanes() >> (item % debugger.lanes) & 1 == 1 {
                look.lock().unwrap()(&debugger, stop, item % debugger.lanes, item);
            }
        }
    };
    let platform: Platform = Zebin::read(binary).unwrap().platform().unwrap();
    let range =
        Range { dimensions: 1, global: [ITEMS.into(), 1, 1], local: Some([ITEMS.into(), 1, 1]), offset: [0; 3] };
    let mut arguments = [Argument::Buffer(vec![0; 16 * ITEMS as usize]), Argument::Value(N.to_le_bytes().into())];
    let launch = Launch { observer: Some(&observer), ..Launch::over(range) };
    Module::of_binary(binary.to_vec(), platform).unwrap().run("k", &launch, &mut arguments).unwrap();
    arguments[0].contents().unwrap().as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)).collect()
}

fn agrees(state: &State, name: &str, seen: &[Option<u8>]) -> bool {
    let real = |at: usize| *state.get(name)?.get(at)?;
    state.get(name).is_some_and(Vec::is_empty)
        || seen.iter().enumerate().all(|(at, &byte)| byte.is_none() || byte == real(at))
}

/// Gives the share of the readings that have a value, in hundredths. With `are_joint`, all that one stop shows must be
/// true at one time. LLVM's passes keep only the values right, and not their times.
fn check_random(seed: u64, options: &str, are_joint: bool) -> usize {
    let program = Program::new(seed);
    let (source, runs) = (program.source(), Vec::from_iter((0..ITEMS).map(|item| program.run(item, N))));
    // Until then, some variables have not been set.
    let first_lines = source.lines().position(|it| it.starts_with("SEEN(s.second")).unwrap() as u64 + 1;
    let (mut readings, mut known, mut checked) = (0, 0, BTreeSet::new());
    let out = observe(&compile(&source, &format!("{options} -g -w")).0, |debugger, stop, lane, item| {
        let counts = usize::from(debugger.line(stop).1 > first_lines);
        let all = debugger.read(stop, lane).filter(|it| it.0.name != "out").inspect(|_| readings += counts);
        let seen: Vec<_> =
            all.filter(|it| it.1.iter().any(Option::is_some)).map(|it| (it.0.name.clone(), it.1)).collect();
        known += counts * seen.len();
        for group in
            seen.chunks(if are_joint { usize::MAX } else { 1 }).filter(|it| checked.insert((item, it.to_vec())))
        {
            // LLVM may count a trip before it tests whether the loop goes on.
            let is_early = |(name, bytes): &(String, Contents)| {
                !are_joint
                    && name.len() < 4
                    && name != "id"
                    && name.starts_with('i')
                    && (1..=4).any(|it| *bytes == words([it]))
            };
            let wrong =
                |state| group.iter().filter(|it| !agrees(state, &it.0, &it.1) && !is_early(it)).collect::<Vec<_>>();
            let fewest = runs[item as usize].0.iter().map(wrong).min_by_key(Vec::len).unwrap();
            let (byte, line) = (stop.position(), debugger.line(stop).1);
            assert!(
                fewest.is_empty(),
                "seed {seed}, {options}: at byte {byte} and line {line}, item {item} has {fewest:x?}\n{source:?}"
            );
        }
    });
    assert!(
        out[ITEMS as usize..].iter().zip(&runs).all(|(stored, run)| *stored == run.1),
        "seed {seed}, {options}: the result is wrong"
    );
    100 * known / readings
}

/// `XEGEN_DEBUG_SEEDS` chooses other kernels, such as `8..200`.
fn check_all(options: &str, are_joint: bool, least_share: usize) {
    let targets = ["bmg", "dg2 --simd 32", "tgllp --simd 8", "ptl --simd 32 --register-limit 56"];
    let bounds = std::env::var("XEGEN_DEBUG_SEEDS").unwrap_or("0..8".into());
    let [first, end] = [0, 1].map(|at| bounds.split("..").nth(at).unwrap().parse::<usize>().unwrap());
    let check =
        |seed: usize| check_random(seed as u64, &format!("{} {options}", targets[seed % targets.len()]), are_joint);
    let share = (first..end).into_par_iter().map(check).sum::<usize>() / (end - first);
    println!("{options}: {share}% of the readings have a value");
    assert!(share >= least_share, "{options}: only {share}% of the readings have a value");
}

#[test]
fn optimized_code_shows_only_values_that_its_variables_have() {
    check_all("-DWHOLE", false, 40);
}

#[test]
fn variables_in_registers_are_all_of_one_time() {
    check_all("-cl-opt-disable -DLOCKS", true, 40);
}

#[test]
fn variables_in_memory_are_all_of_one_time() {
    check_all("-cl-opt-disable", true, 85);
}

/// By its line and its name, the values that each variable has shown in the last watched work-item.
fn sightings(binary: &[u8]) -> BTreeMap<(u64, String), BTreeSet<Contents>> {
    let mut all: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    observe(binary, |debugger, stop, lane, item| {
        assert_eq!(debugger.line(stop).0, "k.cl");
        for (variable, contents) in
            debugger.read(stop, lane).filter(|it| item == ITEMS - 1 && it.1.iter().any(Option::is_some))
        {
            all.entry((debugger.line(stop).1, variable.name.clone())).or_default().insert(contents);
        }
    });
    all
}

fn words(values: impl IntoIterator<Item = u32>) -> Contents {
    values.into_iter().flat_map(u32::to_le_bytes).map(Some).collect()
}

const KINDS: &str = "typedef struct node { int tag; float2 at; global struct node *next; } node;
    constant int table[3] = {4, 5, 6};
    global int counter = 9;
    enum side { LEFT = -1, RIGHT = 2 };
    uint sum(uint depth) {
        uint own = 3 * depth;
        uint rest = depth > 0 ? sum(depth - 1) : 0;
        return own + rest;
    }
    kernel void k(global ulong *out, uint n) {
        local int shared[32];
        int id = get_local_id(0), grid[2][2] = {{id, 1}, {2, n}};
        node first = {id, (float2)(1.0f, n), 0};
        enum side side = id > 3 ? LEFT : RIGHT;
        local int *own = &shared[id];
        *own = 2 * id;
        barrier(CLK_LOCAL_MEM_FENCE);
        uint total = sum(2);
        out[id] = total + shared[n] + grid[n & 1][1] + first.tag + side + table[n & 1] + counter;
    }";

#[test]
fn unoptimized_code_shows_every_kind_of_variable() {
    for target in ["bmg", "dg2", "nvlp --grf 512 --finalizer xegen"] {
        let (binary, messages) = compile(KINDS, &format!("{target} -g -cl-opt-disable -cl-std=CL2.0"));
        let (seen, variables) = (sightings(&binary), Debugger::new(&binary).variables);
        let at =
            |line, name: &str| seen.get(&(line, name.to_owned())).map_or(Vec::new(), |it| it.iter().cloned().collect());
        let first = [words([31]), vec![None; 4], words([1f32.to_bits(), 7f32.to_bits(), 0, 0])].concat();
        assert_eq!(
            at(19, "first").iter().map(|it| [&it[..4], &it[8..]].concat()).collect::<Vec<_>>(),
            [[&first[..4], &first[8..]].concat()]
        );
        let expected = [
            ("n", vec![7]),
            ("id", vec![31]),
            ("grid", vec![31, 1, 2, 7]),
            ("side", vec![u32::MAX]),
            ("total", vec![9]),
        ];
        let fixed = [("table", vec![4, 5, 6]), ("counter", vec![9]), ("shared", (0..32).map(|it| 2 * it).collect())];
        for (name, values) in expected.into_iter().chain(fixed) {
            assert_eq!(at(19, name), [words(values)], "{target}: {name} {messages}");
        }
        assert_eq!(at(8, "own"), [0, 3, 6].map(|it| words([it])), "{target}");
        assert_eq!(at(8, "rest"), [0, 3].map(|it| words([it])), "{target}");
        assert!(at(8, "id").is_empty() && at(19, "rest").is_empty(), "{target}");
        let ty = |name: &str| variables.iter().find(|it| it.name == name && it.functions == ["k"]).unwrap().ty.as_str();
        assert_eq!(["grid", "side", "own"].map(ty), ["int[2][2]", "{LEFT=-1;RIGHT=2;}", "local int*"]);
        assert!(ty("first").starts_with("{int tag@0;float[2] at@8;{int tag@0;"), "{}", ty("first"));
    }
}

const SIMPLE: &str = "int twice(int x) {
        int y = x * 5 ^ 3;
        return y * y;
    }
    kernel void k(global ulong *out, uint n) {
        uint id = get_global_id(0);
        uint scaled = id * id + n;
        out[id] = twice(scaled);
        out[id] += (ulong)scaled * id * n;
    }";

/// So the test's debugger reads Intel's operations as they are meant.
#[test]
fn intels_binary_shows_the_same_values() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), SIMPLE).unwrap();
    for platform in ["bmg", "dg2"] {
        let mut ocloc = xegen::internals::ocloc();
        ocloc.args(
            format!("compile -q -file k.cl -device {platform} -options -g -output k -output_no_suffix").split(' '),
        );
        assert!(ocloc.current_dir(&folder).status().unwrap().success());
        for binary in
            [std::fs::read(folder.path().join("k.bin")).unwrap(), compile(SIMPLE, &format!("{platform} -g")).0]
        {
            let mut seen = BTreeSet::new();
            observe(&binary, |debugger, stop, lane, item| {
                let known = debugger.read(stop, lane).filter(|it| item == ITEMS - 1 && it.1[0].is_some());
                seen.extend(known.map(|(it, contents)| (it.functions.join(" "), it.name.clone(), contents)));
            });
            for (functions, name, value) in
                [("k", "n", 7), ("k", "id", 31), ("k", "scaled", 968), ("k twice", "y", (968 * 5) ^ 3)]
            {
                assert!(
                    seen.contains(&(functions.into(), name.into(), words([value]))),
                    "{platform}: {name} in {seen:?}"
                );
            }
        }
    }
}

#[test]
fn debug_information_changes_no_optimized_code() {
    for (seed, platform) in [(1, "bmg"), (2, "dg2"), (3, "ptl")] {
        for source in [Program::new(seed).source(), KINDS.to_owned()] {
            let [plain, lines, all] = ["-w", "-gline-tables-only", "-g"]
                .map(|it| compile(&source, &format!("{platform} -cl-std=CL2.0 {it}")).0);
            let code = |binary| Zebin::read(binary).unwrap().code().unwrap();
            assert!(code(&plain) == code(&lines) && code(&plain) == code(&all), "{platform}\n{source:?}");
            assert!(Debugger::new(&lines).variables.is_empty() && !Debugger::new(&all).variables.is_empty());
        }
    }
}

#[test]
fn a_binary_without_it_comes_with_a_warning() {
    let (_, messages) = compile(SIMPLE, "bmg -g --finalizer intel");
    assert!(messages.contains("no debug information: only `--finalizer xegen` writes it"), "{messages}");
    assert_eq!(compile(SIMPLE, "bmg -g").1, "");
}
