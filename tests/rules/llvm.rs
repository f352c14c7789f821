//! Operations in LLVM IR. They are written apart from the definitions' meanings, so that each checks the other.

use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use xegen::internals::ir::{Op, Scalar};

/// An operation at one typing.
pub(super) type Key = (Op, Scalar, Vec<Scalar>);

fn llvm_type(ty: Scalar) -> &'static str {
    match ty {
        Scalar::F16 => "half",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        _ => ty.into(),
    }
}

/// Instructions, parted by `;`, that compute `%r` from `%a`, `%b`, `%c` and `%d`. `$R` is the type of the result, `$A`
/// that of the first operand, `$W` the integer twice as wide as that, `$N` its bits, and `$*` all the operands.
pub(super) fn text(name: &str) -> Option<String> {
    let call = |intrinsic: &str, rest: &str| format!("%r = call $R @llvm.{intrinsic}($*{rest})");
    let product = |extend: &str| format!("%x = {extend} $A %a to $W; %y = {extend} $A %b to $W; %p = mul $W %x, %y");
    let sign = |name: &str| if name.starts_with('s') { "sext" } else { "zext" };
    Some(match name {
        "add" | "sub" | "mul" | "and" | "or" | "xor" | "udiv" | "sdiv" | "urem" | "srem" | "shl" | "lshr" | "ashr"
        | "fadd" | "fsub" | "fmul" | "fdiv" => format!("%r = {name} $A %a, %b"),
        "trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "sitofp" | "uitofp" | "bitcast" => {
            format!("%r = {name} $A %a to $R")
        }
        "smin" | "smax" | "umin" | "umax" | "fshl" | "fshr" | "ctpop" | "bitreverse" | "bswap" | "fma" | "fabs"
        | "copysign" | "sqrt" | "floor" | "ceil" | "rint" | "exp2" | "log2" | "sin" | "cos" => call(name, ""),
        "uadd_sat" | "sadd_sat" | "usub_sat" | "ssub_sat" => call(&name.replace('_', "."), ""),
        "abs" | "ctlz" | "cttz" => call(name, ", i1 false"),
        "fptosi" | "fptoui" => call(&format!("{name}.sat"), ""),
        "fmin" | "fmax" => call(&format!("{}imumnum", &name[1..]), ""),
        "ftrunc" => call("trunc", ""),
        "rough_sqrt" => call("sqrt", ""),
        "ieq" | "ine" => format!("%r = icmp {} $A %a, %b", &name[1..]),
        "ult" | "ule" | "ugt" | "uge" | "slt" | "sle" | "sgt" | "sge" => format!("%r = icmp {name} $A %a, %b"),
        "foeq" | "fone" | "ford" | "fueq" | "fune" | "funo" | "fogt" | "foge" | "folt" | "fole" | "fugt" | "fuge"
        | "fult" | "fule" => format!("%r = fcmp {} $A %a, %b", &name[1..]),
        "umulh" | "smulh" => product(sign(name)) + "; %h = lshr $W %p, $N; %r = trunc $W %h to $R",
        "umul_wide" | "smul_wide" => product(sign(name)) + "; %r = freeze $R %p",
        "select" => "%r = select $*".into(),
        "fneg" => "%r = fneg $A %a".into(),
        "not" => "%r = xor $A %a, -1".into(),
        "rcp" => "%r = fdiv $A 1.0, %a".into(),
        "rsqrt" => "%s = call $A @llvm.sqrt($A %a); %r = fdiv $A 1.0, %s".into(),
        "saturate" => {
            "%m = call $A @llvm.maximumnum($A %a, $A 0.0); %r = call $A @llvm.minimumnum($A %m, $A 1.0)".into()
        }
        "rotate_left" => "%r = call $A @llvm.fshl($A %a, $*)".into(),
        "widen" => "%r = zext $A %a to $R".into(),
        "low" => "%r = trunc $A %a to $R".into(),
        "high" => "%h = lshr $A %a, 32; %r = trunc $A %h to $R".into(),
        "part" => "%v = bitcast $A %a to $PARTS; %r = extractelement $PARTS %v, i32 %b".into(),
        "join" => "%x = zext $A %a to $W; %y = zext $A %b to $W; %h = shl $W %y, $N; %r = or $W %x, %h".into(),
        _ => return intrinsic_text(name),
    })
}

fn intrinsic_text(name: &str) -> Option<String> {
    let field = "%w = and i32 %a, 31; %o = and i32 %b, 31; %one = shl i32 1, %w; %m = sub i32 %one, 1";
    let or_none = |count: &str, of: &str| {
        format!(
            "%n = call i32 @llvm.{count}(i32 {of}, i1 false); %z = icmp eq i32 {of}, 0; %r = select i1 %z, i32 -1, i32 %n"
        )
    };
    Some(match name {
        "IEEE_Divide" => text("fdiv")?,
        "IEEE_Sqrt" => text("sqrt")?,
        "inv" => text("rcp")?,
        "rsq" => text("rsqrt")?,
        "ROUNDNE" => text("rint")?,
        "fsat" => text("saturate")?,
        "imulH" => text("smulh")?,
        "umulH" => text("umulh")?,
        "bfrev" => text("bitreverse")?,
        "frc" => "%f = call $A @llvm.floor($A %a); %r = fsub $A %a, %f".into(),
        "firstbitLo" => or_none("cttz", "%a"),
        "firstbitHi" => or_none("ctlz", "%a"),
        "firstbitShi" => "%s = ashr i32 %a, 31; %x = xor i32 %a, %s; ".to_owned() + &or_none("ctlz", "%x"),
        "ubfe" => format!("{field}; %s = lshr i32 %c, %o; %r = and i32 %s, %m"),
        "ibfe" => format!(
            "{field}; %s = ashr i32 %c, %o; %x = and i32 %s, %m; %top = lshr i32 %one, 1; %y = xor i32 %x, %top; %r = sub i32 %y, %top"
        ),
        "bfi" => format!(
            "{field}; %at = shl i32 %m, %o; %s = shl i32 %c, %o; %x = xor i32 %s, %d; %y = and i32 %x, %at; %r = xor i32 %y, %d"
        ),
        "pair_to_ptr" => "%x = zext i32 %a to i128; %y = zext i32 %b to i128; %h = shl i128 %y, 32; %p = or i128 %x, %h; %r = trunc i128 %p to $R".into(),
        "bfn" => "%x = bitcast $A %a to <$N x i1>; %y = bitcast $A %b to <$N x i1>; %z = bitcast $A %c to <$N x i1>; \
                  %p = zext <$N x i1> %x to <$N x i8>; %q = select <$N x i1> %y, <$N x i8> splat (i8 2), <$N x i8> splat (i8 0); \
                  %s = select <$N x i1> %z, <$N x i8> splat (i8 4), <$N x i8> splat (i8 0); %pq = or <$N x i8> %p, %q; \
                  %row = or <$N x i8> %pq, %s; %first = insertelement <$N x i8> poison, i8 %d, i32 0; \
                  %table = shufflevector <$N x i8> %first, <$N x i8> poison, <$N x i32> zeroinitializer; \
                  %moved = lshr <$N x i8> %table, %row; %bit = trunc <$N x i8> %moved to <$N x i1>; %r = bitcast <$N x i1> %bit to $R"
            .into(),
        "bftof" => "%x = zext i16 %a to i32; %h = shl i32 %x, 16; %r = bitcast i32 %h to float".into(),
        "dp4a_ss" | "dp4a_su" | "dp4a_us" | "dp4a_uu" => {
            let [first, second] = [5, 6].map(|at| if name[at..].starts_with('s') { "sext" } else { "zext" });
            let clamp = if name == "dp4a_uu" { "uadd" } else { "sadd" };
            format!(
                "%p = bitcast i32 %b to <4 x i8>; %q = bitcast i32 %c to <4 x i8>; %x = {first} <4 x i8> %p to <4 x i32>; \
                 %y = {second} <4 x i8> %q to <4 x i32>; %m = mul <4 x i32> %x, %y; %dot = call i32 @llvm.vector.reduce.add(<4 x i32> %m); \
                 %wrapped = add i32 %a, %dot; %clamped = call i32 @llvm.{clamp}.sat(i32 %a, i32 %dot); \
                 %r = select i1 %d, i32 %clamped, i32 %wrapped"
            )
        }
        _ => match name.rsplit_once('_')? {
            (operation @ ("add" | "mul"), mode) => rounded(mode, &format!("f{operation}($*"))?,
            ("fma", mode) => rounded(mode, "fma($*")?,
            ("itof", mode) => rounded(mode, "sitofp($*")?,
            ("uitof", mode) => rounded(mode, "uitofp($*")?,
            ("ftof", mode) => "%q = fpext $A %a to fp128; ".to_owned() + &rounded(mode, "fptrunc(fp128 %q")?,
            (operation @ ("ftoi" | "ftoui"), mode) => {
                let (_, round) = [("rte", "roundeven"), ("rtp", "ceil"), ("rtn", "floor")].into_iter().find(|(known, _)| *known == mode)?;
                let convert = if operation == "ftoi" { "fptosi" } else { "fptoui" };
                format!("%w = call $A @llvm.{round}($*); %r = call $R @llvm.{convert}.sat($A %w)")
            }
            _ => return None,
        },
    })
}

/// A constrained operation, given up to its last operand, with the CPU in another rounding mode.
fn rounded(mode: &str, operation: &str) -> Option<String> {
    let mode = ["rtz", "rte", "rtp", "rtn"].iter().position(|known| *known == mode)?;
    Some(format!(
        "call void @llvm.set.rounding(i32 {mode}) strictfp; \
         %r = call $R @llvm.experimental.constrained.{operation}, metadata !\"round.dynamic\", metadata !\"fpexcept.strict\") strictfp; \
         call void @llvm.set.rounding(i32 1) strictfp"
    ))
}

pub(super) fn definition(index: usize, (op, result, operands): &Key) -> String {
    let mut function = format!("define i64 @f{index}(i64 %a.bits, i64 %b.bits, i64 %c.bits, i64 %d.bits) {{\n");
    let mut all = Vec::new();
    for (name, &ty) in ["%a", "%b", "%c", "%d"].iter().zip(operands) {
        let narrow = if ty.bits() == 64 { "bitcast" } else { "trunc" };
        function += &format!(
            "{name}.int = {narrow} i64 {name}.bits to i{0}\n{name} = bitcast i{0} {name}.int to {1}\n",
            ty.bits(),
            llvm_type(ty)
        );
        all.push(format!("{} {name}", llvm_type(ty)));
    }
    let bits = operands[0].bits();
    function += &(text(op.name()).unwrap().replace("; ", "\n"))
        .replace("$PARTS", &format!("<{} x $R>", bits / result.bits()))
        .replace("$*", &all.join(", "))
        .replace("$R", llvm_type(*result))
        .replace("$A", llvm_type(operands[0]))
        .replace("$W", &format!("i{}", 2 * bits))
        .replace("$N", &bits.to_string());
    let widen = if result.bits() == 64 { "bitcast" } else { "zext" };
    function
        + &format!(
            "\n%r.int = bitcast {} %r to i{1}\n%r.bits = {widen} i{1} %r.int to i64\nret i64 %r.bits\n}}\n",
            llvm_type(*result),
            result.bits()
        )
}

/// Whether LLVM has the operation at this typing. It has no `trunc` to a wider type, for one.
pub(super) fn accepts(key: &Key) -> bool {
    let text = definition(0, key) + "\0";
    let buffer = MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "oracle");
    Context::create().create_module_from_ir(buffer).is_ok_and(|module| module.verify().is_ok())
}
