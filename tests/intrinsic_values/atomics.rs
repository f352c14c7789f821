//! Each of IGC's numbers for an atomic operation, in each intrinsic that takes one.

use itertools::Itertools;
use xegen::internals::tables::LscCache;

use crate::case::{Case, random_words};
use crate::launch::Launch;

const ITEMS: usize = 8;
const COMPARE_AND_SWAP: u32 = 7;
const PREDECREMENT: u32 = 15;
/// The numbers for 64 bits are these, plus 25.
const SHARED_CODES: [u32; 15] = [0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12, 13, 14, PREDECREMENT];
const NARROW_CODES: [u32; 2] = [23, 24];

/// What memory holds afterwards. The numbers are extended with their signs.
fn updated(code: u32, old: i64, a: i64, b: i64) -> i64 {
    match if code >= 25 { code - 25 } else { code } {
        0 => old.wrapping_add(a),
        1 => old.wrapping_sub(a),
        2 => old.wrapping_add(1),
        3 | PREDECREMENT => old.wrapping_sub(1),
        4 | 11 => old.min(a),
        5 | 12 => old.max(a),
        6 | 24 => a,
        COMPARE_AND_SWAP if old == a => b,
        8 => old & a,
        9 => old | a,
        10 => old ^ a,
        13 => (old as u64).max(a as u64) as i64,
        14 => (old as u64).min(a as u64) as i64,
        _ => old,
    }
}

/// Each work-item updates a `T` of its own with each code. `call` has `P`, `A`, `B` and `CODE` for those.
fn integers(declaration: &str, call: &str, [space, ty]: [&str; 2], codes: &[u32]) -> Case {
    let mut input = random_words(1, 6 * ITEMS);
    input.chunks_mut(12).for_each(|pair| pair.copy_within(0..2, 2));
    let place = if space == "local" { "shared + i" } else { "(global T *)(result + 1)" };
    let step = |(index, code): (usize, &u32)| {
        format!(
            "{{ global long *result = (global long *)out + 2 * ({index} * {ITEMS} + i); {space} T *P = {place}; *P = x[0];
            T old = {}, now = *(volatile {space} T *)P; result[0] = old, result[1] = now; }}\n",
            call.replace("CODE", &code.to_string())
        )
    };
    let steps: String = codes.iter().enumerate().map(step).collect();
    let body = format!(
        "local T shared[{ITEMS}]; global const long *x = (global const long *)in + 3 * i; T A = x[1], B = x[2];\n{steps}"
    );
    let expected = codes.iter().cartesian_product(input.chunks(6)).flat_map(|(&code, x)| {
        let narrow = |value: i64| if ty == "int" { i64::from(value as i32) } else { value };
        let [old, a, b] = [0, 2, 4].map(|at| narrow(i64::from(x[at + 1]) << 32 | i64::from(x[at])));
        let now = narrow(updated(code, old, a, b));
        [if code % 25 == PREDECREMENT { now } else { old }, now]
            .into_iter()
            .flat_map(|it| [it as u32, (it >> 32) as u32])
    });
    let prelude = format!("#define T {ty}\n#define SPACE {space}\n{declaration}");
    Case::new(&prelude, &body, ITEMS, input.clone(), expected.collect())
}

fn wide(codes: &[u32]) -> Vec<u32> {
    codes.iter().map(|code| code + 25).collect()
}

#[test]
fn an_address_takes_each_integer_operation() {
    let (declaration, call) =
        ("G T __genisa_intatomicrawA64(SPACE T *, SPACE T *, T, int);", "__genisa_intatomicrawA64(P, P, A, CODE)");
    integers(declaration, call, ["global", "int"], &[&SHARED_CODES[..], &NARROW_CODES].concat())
        .check(&["tgllp", "bmg"]);
    integers(declaration, call, ["global", "long"], &wide(&SHARED_CODES)).check(&["bmg"]);
}

const LSC_DECLARATION: &str = "G T __genisa_LSCAtomicInts(SPACE T *, int, T, T, int, int);";

#[test]
fn the_lsc_takes_each_integer_operation() {
    let shared = [&SHARED_CODES[..14], &[COMPARE_AND_SWAP]].concat();
    let narrow = [&shared[..], &NARROW_CODES].concat();
    for (types, codes, cache) in [
        (["global", "int"], &narrow, 0),
        (["global", "int"], &narrow, 2),
        (["local", "int"], &narrow, 2),
        (["global", "long"], &wide(&shared), 0),
        (["global", "long"], &wide(&shared), 1),
    ] {
        let call = format!("__genisa_LSCAtomicInts(P - 2, 2 * (int)sizeof(T), A, B, CODE, {cache})");
        integers(LSC_DECLARATION, &call, types, codes).check(&["bmg"]);
    }
}

#[test]
fn floats_take_each_operation() {
    let input: Vec<_> =
        [[1.5, 4.0], [6.0, -2.0], [3.0, 3.0], [-1.0, -0.5f32]].concat().into_iter().map(f32::to_bits).collect();
    let prelude = "#define RAW(space) G float __genisa_floatatomicrawA64(space float *, space float *, float, int), \\
        __genisa_LSCAtomicFP32(space float *, int, float, float, int, int), __genisa_LSCAtomicFP64(space float *, int, float, float, int, int);
        RAW(global) RAW(local)";
    let calls = [
        "floatatomicrawA64(p, p, a, CODE)",
        "LSCAtomicFP32(p - 1, 4, a, 9.f, CODE, 0)",
        "LSCAtomicFP64(p - 1, 4, a, 9.f, CODE, 2)",
    ];
    for (space, place) in [("global", "(global float *)result"), ("local", "shared + 1 + i")] {
        let uses = calls
            .iter()
            .cartesian_product(16..=22)
            .filter(|&(call, code)| code != 18 || call.starts_with('L'))
            .collect_vec();
        let step = |(index, (call, code)): (usize, &(&&str, u32))| {
            format!(
                "{{ global uint *result = out + 2 * (4 * {index} + i); {space} float *p = {place}; float a = as_float(in[2 * i + 1]); *p = as_float(in[2 * i]);
                result[1] = as_uint(__genisa_{}); result[0] = as_uint(*(volatile {space} float *)p); }}\n",
                call.replace("CODE", &code.to_string())
            )
        };
        let body = "local float shared[5];\n".to_owned() + &uses.iter().enumerate().map(step).join("");
        let expected = uses.iter().cartesian_product(input.chunks(2)).flat_map(|((_, code), x)| {
            let [old, a] = [x[0], x[1]].map(f32::from_bits);
            let now = [old.min(a), old.max(a), if old == a { 9.0 } else { old }, old + a, old - a, old + a, old - a];
            [now[*code as usize - 16].to_bits(), x[0]]
        });
        Case::new(prelude, &body, 4, input.clone(), expected.collect()).check(&["bmg"]);
    }
}

/// `translateLSCCacheControlsFromValue`, which a value cannot show.
#[test]
fn an_atomic_has_the_cache_controls_that_it_names() {
    for (name, ty, code) in [("Ints", "int", 0), ("Ints", "int", 7), ("FP32", "float", 19), ("FP32", "float", 18)] {
        let calls = (0..3)
            .map(|cache| format!("__genisa_LSCAtomic{name}(p + get_global_id(0), 0, a, a, {code}, {cache});"))
            .join("");
        let kernel = Launch::of(&format!(
            "G {ty} __genisa_LSCAtomic{name}(global {ty} *, int, {ty}, {ty}, int, int); kernel void k(global {ty} *p) {{ {ty} a = 1; {calls} }}"
        ));
        let atomics = kernel.trace("bmg").into_iter().filter(|it| it.opcode == "lsc_atomic");
        let controls = atomics.map(|it| [it.fields["l1"], it.fields["l3"]]).dedup().collect_vec();
        let [usual, uncached, back] = [LscCache::Df, LscCache::Uc, LscCache::Wb].map(|it| it as i64);
        assert_eq!(controls, [[usual; 2], [uncached; 2], [uncached, back]], "{name} {code}");
    }
}

/// Each work-item has a column of a 2D array's second layer, and each operation a row.
#[test]
fn a_texel_takes_each_operation() {
    let codes = [&SHARED_CODES[..14], &NARROW_CODES, &[COMPARE_AND_SWAP]].concat();
    let (texels, operands) = (random_words(2, 2 * ITEMS * codes.len()), random_words(3, ITEMS));
    let call = |(row, code): (usize, &u32)| match *code {
        COMPARE_AND_SWAP => format!(
            "out[{row} * {ITEMS} + i] = __genisa_icmpxchgatomictyped(image, i, {row}, 1, i & 1 ? a : (int){}, 77);",
            texels[ITEMS * (codes.len() + row)]
        ),
        _ => format!("out[{row} * {ITEMS} + i] = __genisa_intatomictyped(image, i, {row}, 1, a, {code});"),
    };
    let kernel = Launch::of(&format!(
        "#define IMAGE read_write image2d_array_t
        G int __genisa_intatomictyped(IMAGE, int, int, int, int, int), __genisa_icmpxchgatomictyped(IMAGE, int, int, int, int, int);
        kernel void k(global int *out, global int *in, IMAGE image) {{ int i = get_global_id(0), a = in[i]; {} }}",
        codes.iter().enumerate().map(call).join("\n")
    ))
    .with_array("image.npy", "u4", &format!("2, {}, {ITEMS}", codes.len()), texels.iter().copied())
    .with_array("in.npy", "u4", &ITEMS.to_string(), operands.iter().copied());
    let (first, second) = texels.split_at(texels.len() / 2);
    let after = second.iter().enumerate().map(|(at, &old)| {
        let (code, lane) = (codes[at / ITEMS], at % ITEMS);
        let a = if code == COMPARE_AND_SWAP && lane % 2 == 0 { second[at - lane] } else { operands[lane] };
        updated(code, (old as i32).into(), (a as i32).into(), 77) as u32
    });
    let (after, count) = (first.iter().copied().chain(after).collect_vec(), second.len());
    let arguments = format!(
        "--global {ITEMS} --options=-cl-std=CL3.0 --arg out=zeros:uint:{count} --arg in=in.npy --arg image=image.npy --save out=out.npy --save image=new.npy"
    );
    kernel.run_each_way(&["tgllp", "bmg"], &arguments, |way| {
        assert_eq!((kernel.words("out.npy"), kernel.words("new.npy")), (second.to_vec(), after.clone()), "{way}");
    });
}
