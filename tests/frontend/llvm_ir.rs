//! What LLVM IR can say and OpenCL C cannot.

use crate::support::{Program, random};

const ITEMS: usize = 32;

/// A kernel in which `%i` is the work-item. It is marked as optimized, so the importer meets it as it is written.
fn kernel(name: &str, parameters: &str, body: &str) -> String {
    format!(
        "define spir_kernel void @{name}({parameters}) {{\n%i = call i16 @llvm.genx.GenISA.getLocalID.X()\n{body}\nret void\n}}\n"
    )
}

fn module(text: &str) -> Program {
    Program::llvm(format!(
        "{text}\ndeclare i16 @llvm.genx.GenISA.getLocalID.X()\n!xegen.optimized = !{{!0}}\n!0 = !{{}}\n"
    ))
}

fn words(number: u128) -> [u64; 2] {
    [number as u64, (number >> 64) as u64]
}

type Exact<'a> = &'a dyn Fn(u128, u128) -> u128;

/// Checks instructions on `%a` and `%b` of one width. `T` stands for their type, and each leaves its result in `%r`.
fn check_width(bits: u32, cases: &[(&str, Exact)]) {
    let mask = u128::MAX >> (128 - bits);
    let number = |seed| {
        random(seed)
            .zip(random(seed + 1))
            .map(|(low, high)| (u128::from(high) << 64 | u128::from(low)) >> (low % 3 * 40))
    };
    let edges = [(mask, mask), (mask / 2, 1), (mask / 2 + 1, 1), (0, mask), (mask / 2 + 1, mask / 2 + 1)];
    let pairs: Vec<(u128, u128)> = edges.into_iter().chain(number(6).zip(number(8))).take(ITEMS).collect();
    let (narrow, widen) = if bits == 128 { ("bitcast", "bitcast") } else { ("trunc", "zext") };
    let mut body = format!(
        "%p = getelementptr <2 x i128>, ptr addrspace(1) %in, i16 %i\n%both = load <2 x i128>, ptr addrspace(1) %p, align 8
        %x = extractelement <2 x i128> %both, i32 0\n%y = extractelement <2 x i128> %both, i32 1
        %a = {narrow} i128 %x to T\n%b = {narrow} i128 %y to T\n%odd = or T %b, 1\n%n = urem T %b, {bits}\n"
    );
    for (n, (text, _)) in cases.iter().enumerate() {
        let own = format!(
            "{text}\n%rw = {widen} T %r to i128\n%rp = getelementptr [{} x i128], ptr addrspace(1) %out, i16 %i, i32 {n}\nstore i128 %rw, ptr addrspace(1) %rp, align 8\n",
            cases.len()
        );
        body += &own.replace("%r", &format!("%r{n}_"));
    }
    let text = kernel("k", "ptr addrspace(1) %in, ptr addrspace(1) %out", &body.replace('T', &format!("i{bits}")));
    let expected = pairs
        .iter()
        .flat_map(|&(a, b)| cases.iter().flat_map(move |(_, exact)| words(exact(a & mask, b & mask) & mask)));
    module(&text)
        .launch("k", ITEMS, ITEMS)
        .input(pairs.iter().flat_map(|&(a, b)| [words(a), words(b)].concat()))
        .expect(expected)
        .passes();
}

#[test]
fn integers_of_any_width_compute() {
    for bits in [3, 24, 33, 65, 128] {
        let signed = move |x: u128| (x << (128 - bits)) as i128 >> (128 - bits);
        let count = move |b: u128| (b % u128::from(bits)) as u32;
        check_width(
            bits,
            &[
                ("%r = add T %a, %b", &u128::wrapping_add),
                ("%r = sub T %a, %b", &u128::wrapping_sub),
                ("%r = mul T %a, %b", &u128::wrapping_mul),
                ("%r = udiv T %a, %odd", &|a, b| a / (b | 1)),
                ("%r = srem T %a, %odd", &|a, b| signed(a).wrapping_rem(signed(b | 1)) as u128),
                ("%r = shl T %a, %n", &|a, b| a << count(b)),
                ("%r = lshr T %a, %n", &|a, b| a >> count(b)),
                ("%r = ashr T %a, %n", &|a, b| (signed(a) >> count(b)) as u128),
                ("%r = ashr T %a, 2", &|a, _| (signed(a) >> 2) as u128),
                ("%rc = icmp sle T %a, %b\n%r = sext i1 %rc to T", &|a, b| -i128::from(signed(a) <= signed(b)) as u128),
                ("%r = call T @llvm.umin.T(T %a, T %b)", &u128::min),
                ("%rs = alloca T\nstore T %a, ptr %rs\n%r = load T, ptr %rs", &|a, _| a),
            ],
        );
    }
}

#[test]
fn intrinsics_take_any_width() {
    for bits in [5u32, 32, 48, 65, 80, 128] {
        let (signed, most) = (move |x: u128| (x << (128 - bits)) as i128 >> (128 - bits), i128::MAX >> (128 - bits));
        let (mask, count) = (u128::MAX >> (128 - bits), move |b: u128| (b % u128::from(bits)) as u32);
        let overflow = |name: &str| {
            format!(
                "%ro = call {{T, i1}} @llvm.{name}.with.overflow.T(T %a, T %b)\n%rc = extractvalue {{T, i1}} %ro, 1
                %rv = extractvalue {{T, i1}} %ro, 0\n%r = select i1 %rc, T 3, T %rv"
            )
        };
        let fitting = move |exact: Option<u128>| exact.filter(|&exact| exact <= mask);
        let fitting_signed = move |exact: Option<i128>| exact.filter(|exact| (!most..=most).contains(exact));
        let or_three = move |exact: Option<i128>| fitting_signed(exact).unwrap_or(3) as u128;
        let funnel = move |a: u128, b: u128, up: u32| a.unbounded_shl(up) | b.unbounded_shr(bits - up);
        let reduce = |name: &str| {
            format!(
                "%ru = insertelement <3 x T> splat (T 7), T %a, i32 0\n%rv = insertelement <3 x T> %ru, T %b, i32 2
                %r = call T @llvm.vector.reduce.{name}.v3T(<3 x T> %rv)"
            )
        };
        let swap = if bits % 16 == 0 { "%r = call T @llvm.bswap.T(T %a)" } else { "%r = or T 0, 0" };
        check_width(
            bits,
            &[
                ("%r = call T @llvm.ctlz.T(T %a, i1 0)", &|a, _| (a.leading_zeros() + bits - 128).into()),
                ("%r = call T @llvm.cttz.T(T %a, i1 0)", &|a, _| a.trailing_zeros().min(bits).into()),
                ("%r = call T @llvm.ctpop.T(T %a)", &|a, _| a.count_ones().into()),
                ("%r = call T @llvm.abs.T(T %a, i1 0)", &|a, _| signed(a).unsigned_abs()),
                ("%r = call T @llvm.bitreverse.T(T %a)", &|a, _| a.reverse_bits() >> (128 - bits)),
                (swap, &|a, _| if bits % 16 == 0 { a.swap_bytes() >> (128 - bits) } else { 0 }),
                ("%r = call T @llvm.fshl.T(T %a, T %b, T %b)", &|a, b| funnel(a, b, count(b))),
                ("%r = call T @llvm.fshr.T(T %a, T %b, T %b)", &|a, b| funnel(a, b, bits - count(b))),
                ("%r = call T @llvm.fshl.T(T %a, T %a, T 13)", &|a, _| funnel(a, a, count(13))),
                ("%r = call T @llvm.smax.T(T %a, T %b)", &|a, b| signed(a).max(signed(b)) as u128),
                ("%r = call T @llvm.uadd.sat.T(T %a, T %b)", &|a, b| a.saturating_add(b).min(mask)),
                ("%r = call T @llvm.usub.sat.T(T %a, T %b)", &u128::saturating_sub),
                ("%r = call T @llvm.sadd.sat.T(T %a, T %b)", &|a, b| {
                    signed(a).saturating_add(signed(b)).clamp(!most, most) as u128
                }),
                ("%r = call T @llvm.ssub.sat.T(T %a, T %b)", &|a, b| {
                    signed(a).saturating_sub(signed(b)).clamp(!most, most) as u128
                }),
                ("%r = call T @llvm.ushl.sat.T(T %a, T %n)", &|a, b| a.saturating_mul(1 << count(b)).min(mask)),
                ("%r = call T @llvm.sshl.sat.T(T %a, T %n)", &|a, b| {
                    (0..count(b)).fold(signed(a), |x, _| x.saturating_mul(2)).clamp(!most, most) as u128
                }),
                ("%r = call T @llvm.scmp.T.T(T %a, T %b)", &|a, b| signed(a).cmp(&signed(b)) as i128 as u128),
                ("%r = call T @llvm.ucmp.T.i32(i32 1, i32 2)", &|_, _| mask),
                (&overflow("sadd"), &|a, b| or_three(signed(a).checked_add(signed(b)))),
                (&overflow("ssub"), &|a, b| or_three(signed(a).checked_sub(signed(b)))),
                (&overflow("smul"), &|a, b| or_three(signed(a).checked_mul(signed(b)))),
                (&overflow("uadd"), &|a, b| fitting(a.checked_add(b)).unwrap_or(3)),
                (&overflow("usub"), &|a, b| a.checked_sub(b).unwrap_or(3)),
                (&overflow("umul"), &|a, b| fitting(a.checked_mul(b)).unwrap_or(3)),
                (&reduce("add"), &|a, b| a.wrapping_add(b).wrapping_add(7)),
                (&reduce("xor"), &|a, b| a ^ b ^ 7),
                (&reduce("smin"), &|a, b| signed(a).min(signed(b)).min(7) as u128),
            ],
        );
    }
}

#[test]
fn wide_integers_convert_and_switch() {
    for bits in [70u32, 128] {
        let (signed, most) = (move |x: u128| (x << (128 - bits)) as i128 >> (128 - bits), i128::MAX >> (128 - bits));
        let to_float =
            |cast: &str| format!("%rf = {cast} T %a to float\n%rb = bitcast float %rf to i32\n%r = zext i32 %rb to T");
        let from_float = |cast: &str| {
            format!(
                "%rb = trunc T %a to i32\n%rf = bitcast i32 %rb to float\n%r = call T @llvm.{cast}.sat.T.f32(float %rf)"
            )
        };
        let switch =
            "switch T %a, label %rc [T -1, label %rx T 0, label %ry]\nrx:\nbr label %rc\nry:\nbr label %rc\nrc:";
        let float = |a: u128| f32::from_bits(a as u32);
        check_width(
            bits,
            &[
                (&format!("{}\n%r = phi T [1, %rx], [2, %ry], [3, %0]", switch.replace("\nr", "\nr0_")), &|a, _| {
                    [-1, 0].iter().position(|&case| case == signed(a)).unwrap_or(2) as u128 + 1
                }),
                (&to_float("uitofp"), &|a, _| (a as f32).to_bits().into()),
                (&to_float("sitofp"), &|a, _| (signed(a) as f32).to_bits().into()),
                (&from_float("fptoui"), &|a, _| (float(a) as u128).min(u128::MAX >> (128 - bits))),
                (&from_float("fptosi"), &|a, _| (float(a) as i128).clamp(!most, most) as u128),
                ("%rf = sitofp T %a to float\n%r = fptosi float %rf to T", &|a, _| {
                    (signed(a) as f32 as i128).min(most) as u128
                }),
            ],
        );
    }
}

#[test]
fn the_optimizer_may_make_wide_intrinsics() {
    let x = 0x0123_4567_89ab_cdef_fedc_ba98_7654_3210u128;
    Program::opencl(
        "typedef unsigned _BitInt(128) wide;
        kernel void k(global wide *in, global wide *out) { uint n = get_global_id(0) * 37 & 127; out[get_global_id(0)] = *in << n | *in >> (-n & 127); }",
    )
    .launch("k", 8, 8)
    .input(words(x))
    .expect((0..8).flat_map(|item| words(x.rotate_left(item * 37))))
    .passes_on(&["bmg", "dg2"]);
}

#[test]
fn floats_are_classified() {
    let classes = [
        (0x7fa0_0000u32, 0),
        (0xffc0_0000, 1),
        (0xff80_0000, 2),
        (0xbf80_0000, 3),
        (0x8000_0001, 4),
        (0x8000_0000, 5),
        (0, 6),
        (0x007f_ffff, 7),
        (0x0080_0000, 8),
        (0x7f80_0000, 9),
    ];
    let masks = [3, 0x204, 0x90, 0x60, 0x1f8, 0x3c0, 0x155, 0x2aa];
    let test = |(n, mask): (usize, &u32)| {
        format!(
            "%c{n} = call i1 @llvm.is.fpclass.f32(float %x, i32 {mask})\n%v{} = insertelement <8 x i1> %v{n}, i1 %c{n}, i32 {n}\n",
            n + 1
        )
    };
    let body = format!(
        "%p = getelementptr float, ptr addrspace(1) %in, i16 %i\n%x = load float, ptr addrspace(1) %p\n%v0 = freeze <8 x i1> poison\n{}
        %q = getelementptr i8, ptr addrspace(1) %out, i16 %i\nstore <8 x i1> %v8, ptr addrspace(1) %q",
        masks.iter().enumerate().map(test).collect::<String>()
    );
    let expected = classes
        .map(|(_, class)| masks.iter().enumerate().map(|(n, mask)| ((mask >> class & 1) << n) as u8).sum::<u8>());
    module(&kernel("k", "ptr addrspace(1) %in, ptr addrspace(1) %out", &body))
        .launch("k", 10, 10)
        .input(classes.map(|(bits, _)| bits))
        .expect(expected)
        .passes();
}

#[test]
fn memory_is_copied_moved_and_set() {
    let body = "%n = zext i16 %i to i32\n%row = getelementptr [400 x i8], ptr addrspace(1) %out, i32 %n
        call void @llvm.memcpy.p1.p1.i32(ptr addrspace(1) %row, ptr addrspace(1) %in, i32 303, i1 0)
        %length = mul i32 %n, 13\n%ahead = getelementptr i8, ptr addrspace(1) %row, i32 5\n%tail = getelementptr i8, ptr addrspace(1) %row, i32 301
        call void @llvm.memmove.p1.p1.i32(ptr addrspace(1) %ahead, ptr addrspace(1) %row, i32 %length, i1 0)
        call void @llvm.memmove.p1.p1.i32(ptr addrspace(1) %row, ptr addrspace(1) %ahead, i32 23, i1 0)
        call void @llvm.memset.p1.i32(ptr addrspace(1) %tail, i8 -7, i32 %length, i1 0)";
    let input: Vec<u8> = random(10).take(303).map(|bits| bits as u8).collect();
    let expected = (0..6).flat_map(|n| {
        let mut row = [input.clone(), vec![0; 97]].concat();
        row.copy_within(..13 * n, 5);
        row.copy_within(5..28, 0);
        row[301..][..13 * n].fill(249);
        row
    });
    module(&kernel("k", "ptr addrspace(1) %in, ptr addrspace(1) %out", body))
        .launch("k", 6, 6)
        .input(input.clone())
        .expect(expected)
        .passes();
}

#[test]
fn functions_are_called_through_pointers_and_recursively() {
    let functions = "
        @table = addrspace(2) constant [2 x ptr] [ptr @triangle, ptr @square]
        define i32 @square(i32 %n) {\n%r = mul i32 %n, %n\nret i32 %r\n}
        define i32 @triangle(i32 %n) {\n%done = icmp eq i32 %n, 0\nbr i1 %done, label %end, label %more
        more:\n%m = sub i32 %n, 1\n%rest = call i32 @triangle(i32 %m)\n%r = add i32 %rest, %n\nret i32 %r\nend:\nret i32 0\n}\n";
    let body = "%n = zext i16 %i to i32\n%which = and i32 %n, 1\n%slot = getelementptr ptr, ptr addrspace(2) @table, i32 %which
        %f = load ptr, ptr addrspace(2) %slot\n%r = call i32 %f(i32 %n)\n%q = getelementptr i32, ptr addrspace(1) %out, i32 %n\nstore i32 %r, ptr addrspace(1) %q";
    let expected = (0..12).map(|n| if n % 2 == 1 { n * n } else { n * (n + 1) / 2 });
    module(&(functions.to_owned() + &kernel("k", "ptr addrspace(1) %out", body)))
        .launch("k", 12, 12)
        .expect(expected)
        .passes();
}

#[test]
fn llvms_math_is_as_accurate_as_opencls() {
    let body = "%x = load float, ptr addrspace(1) %in\n%cube = call float @llvm.pow.f32(float %x, float 3.0)\n%rest = frem float %cube, 7.0
        store float %rest, ptr addrspace(1) %out";
    Program::llvm(
        kernel("k", "ptr addrspace(1) %in, ptr addrspace(1) %out", body)
            + "declare i16 @llvm.genx.GenISA.getLocalID.X()",
    )
    .launch("k", 1, 1)
    .input([-4.0f32])
    .expect([-1.0f32])
    .passes();
}

/// LLVM's reader verifies a module that has debug information, and treats a fault in it as fatal.
#[test]
fn the_library_outlives_a_crash_of_llvm() {
    let fatal = "define i32 @f() {\n%a = add i32 %a, 1\nret i32 %a\n}
        !llvm.module.flags = !{!0}\n!0 = !{i32 2, !\"Debug Info Version\", i32 3}";
    for jobs in [None, std::num::NonZeroUsize::new(1)] {
        let mut options = xegen::Options::new(xegen::Platform::from_name("bmg").unwrap());
        options.jobs = jobs;
        let compile = |text: &str| xegen::compile(&xegen::Input::memory("k.ll", text), &options);
        let error = compile(fatal).err().unwrap();
        assert!(error.kind == xegen::ErrorKind::Input && error.message.contains("LLVM crashed"), "{error}");
        assert!(compile("define spir_kernel void @k() { ret void }").unwrap().visa("k").is_some());
    }
}
