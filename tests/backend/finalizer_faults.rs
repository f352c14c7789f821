//! Arithmetic whose plain vISA is right, and which Intel's finalizer would turn into wrong machine code.

use crate::support::Program;

const LEFT: [i32; 8] = [i32::MAX, i32::MAX - 500, i32::MIN, i32::MIN + 7, -1, 0x1234_fe85, -77_777_777, 0x8000];
const RIGHT: [i32; 8] = [-3, 0x105, 0x8003, -0x7ffb, 7, -120, 0x00f3, -2];

/// OpenCL C over the ints `a` and `b`, and its value for each pair of them.
type Case = (String, Vec<i64>);

fn case(text: impl Into<String>, value: impl Fn(i32, i32) -> i64) -> Case {
    (text.into(), (0..64).map(|at| value(LEFT[at / 8], RIGHT[at % 8])).collect())
}

fn check(cases: &[Case], platforms: &[&str]) {
    // Each case loads its own operands, so that none shares an instruction with another.
    let line = |(at, (text, _)): (usize, &Case)| format!("a = x[i / 8]; b = y[i % 8]; out[{at} * 64 + i] = {text};\n");
    let mut program = Program::opencl(format!(
        "kernel void k(global volatile int *x, global volatile int *y, global long *out) {{
            int i = get_global_id(0), a, b;\n{}}}",
        cases.iter().enumerate().map(line).collect::<String>()
    ));
    program.launch("k", 64, 64).input(LEFT).input(RIGHT).expect(cases.iter().flat_map(|it| it.1.clone()));
    program.passes_on(platforms);
    for (platform, options) in platforms.iter().flat_map(|it| [(it, ""), (it, " --options=-cl-opt-disable")]) {
        let said = program.run(&format!("{platform} --native --finalizer intel{options}")).out;
        assert!(said.ends_with("1 passed, 0 failed, 0 skipped\n"), "on {platform}{options}:\n{said}");
    }
}

#[test]
fn a_sum_wraps_before_the_next_one_saturates() {
    let cases = [
        case("add_sat((int)(a + 1000u), 96)", |a, _| a.wrapping_add(1000).saturating_add(96).into()),
        case("sub_sat((int)(a + 1000u), 10)", |a, _| a.wrapping_add(1000).saturating_sub(10).into()),
        case("add_sat(a + 1000u, 96u)", |a, _| (a as u32).wrapping_add(1000).saturating_add(96).into()),
        case("add_sat((ushort)(a + 2047u), (ushort)9)", |a, _| (a as u16).wrapping_add(2047).saturating_add(9).into()),
    ];
    check(&cases, &["tgllp", "dg2", "bmg"]);
}

#[test]
fn the_least_value_is_its_own_negation() {
    let cases = [
        case("(short)-a", |a, _| (a as i16).wrapping_neg().into()),
        case("(short)-a < (short)b", |a, b| ((a as i16).wrapping_neg() < b as i16).into()),
        case("(float)(short)-a", |a, _| (a as i16).wrapping_neg().into()),
        case("(int)-(uint)a", |a, _| a.wrapping_neg().into()),
        case("-(uint)a", |a, _| (a as u32).wrapping_neg().into()),
        case("(int)-(uint)a < b", |a, b| (a.wrapping_neg() < b).into()),
        case("(int)-(uint)a >> (b & 31)", |a, b| (a.wrapping_neg() >> (b & 31)).into()),
        case("(long)-((ulong)a << 32) < b", |a, b| ((i64::from(a) << 32).wrapping_neg() < b.into()).into()),
        case("max((int)-(uint)a, b)", |a, b| a.wrapping_neg().max(b).into()),
        case("add_sat((int)-(uint)a, b)", |a, b| a.wrapping_neg().saturating_add(b).into()),
    ];
    check(&cases, &["tgllp", "dg2", "pvc", "bmg"]);
}

#[test]
fn a_shift_keeps_its_count_and_its_sign_in_machine_code() {
    let cases = [
        case("(a >> b) & 7", |a, b| ((a >> (b & 31)) & 7).into()),
        case("0xffffL >> (b & 7)", |_, b| 0xffff >> (b & 7)),
        case("0xffff >> (b & 7)", |_, b| 0xffff >> (b & 7)),
    ];
    check(&cases, &["mtl", "pvc", "lnl"]);
}

#[test]
fn products_take_small_negative_factors() {
    let mut cases = vec![
        case("(long)a * (int)(short)b", |a, b| i64::from(a) * i64::from(b as i16)),
        case("mul_hi(a, (int)(char)b)", |a, b| (i64::from(a) * i64::from(b as i8)) >> 32),
    ];
    for factor in [-1i64, -96, -32767, -32768, -32769, 96, 40000] {
        cases.push(case(format!("(long)a * {factor}"), |a, _| i64::from(a) * factor));
        cases.push(case(format!("mul_hi({factor}, a)"), |a, _| (i64::from(a) * factor) >> 32));
        cases.push(case(format!("mul_hi((uint)a, (uint){factor})"), |a, _| {
            ((u64::from(a as u32) * u64::from(factor as u32)) >> 32) as i64
        }));
    }
    check(&cases, &["tgllp", "dg2", "pvc", "bmg", "ptl"]);
}

#[test]
fn a_division_keeps_its_sign_whatever_its_operands_were() {
    type Extension = (&'static str, fn(i32) -> i32);
    let narrow: [Extension; 4] = [
        ("char", |it| (it as i8).into()),
        ("uchar", |it| (it as u8).into()),
        ("short", |it| (it as i16).into()),
        ("ushort", |it| (it as u16).into()),
    ];
    let constants: [Extension; 2] = [("-500", |_| -500), ("40000", |_| 40000)];
    let dividends = narrow.map(|(ty, value)| (format!("({ty})a"), value));
    let mut cases = Vec::new();
    for (x, left) in dividends.into_iter().chain(constants.map(|(text, value)| (text.to_owned(), value))) {
        for (ty, right) in narrow {
            cases.push(case(format!("{x} / ({ty})b"), |a, b| (left(a) / right(b)).into()));
            cases.push(case(format!("(uint){x} % (uint)({ty})b"), |a, b| (left(a) as u32 % right(b) as u32).into()));
        }
    }
    check(&cases, &["tgllp"]);
}
