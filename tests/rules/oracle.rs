//! What each operation means in LLVM IR, compiled for the CPU by LLVM's JIT.

use inkwell::OptimizationLevel;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::targets::{InitializationConfig, Target};
use rustc_hash::FxHashMap;

use super::sample::{Expression, Term};
use xegen::internals::ir::{Flags, Op, Scalar};
use xegen::internals::tables::{Intrinsic, UniformIf};

/// An operation at one typing.
type Key = (Op, Scalar, Vec<Scalar>);

/// Takes the bits of the operands, and gives the bits of the result.
type Native = extern "C" fn(u64, u64, u64, u64) -> u64;

#[derive(Default)]
pub(super) struct Oracle(FxHashMap<Key, Native>);

/// The operation of this name, if its result depends on its operands alone.
pub(super) fn arithmetic_op(name: &str, intrinsic: bool) -> Option<Op> {
    let op = match intrinsic {
        true => Op::Intrinsic(Intrinsic::from_name(name)?),
        false => *Op::CORE.iter().find(|op| op.name() == name)?,
    };
    let signature = op.signature();
    let is_scalar = signature
        .parameters
        .iter()
        .map(|parameter| parameter.shape)
        .chain([signature.result])
        .all(|shape| shape.length.is_none_or(|length| length == 1));
    (op.is_movable()
        && is_scalar
        && !signature.parameters.is_empty()
        && matches!(op.uniform_if(), UniformIf::AllOperands))
    .then_some(op)
}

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
pub(super) fn meaning(name: &str) -> Option<String> {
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
        _ => return intrinsic_meaning(name),
    })
}

fn intrinsic_meaning(name: &str) -> Option<String> {
    let field = "%w = and i32 %a, 31; %o = and i32 %b, 31; %one = shl i32 1, %w; %m = sub i32 %one, 1";
    let or_none = |count: &str, of: &str| {
        format!(
            "%n = call i32 @llvm.{count}(i32 {of}, i1 false); %z = icmp eq i32 {of}, 0; %r = select i1 %z, i32 -1, i32 %n"
        )
    };
    Some(match name {
        "IEEE_Divide" => meaning("fdiv")?,
        "IEEE_Sqrt" => meaning("sqrt")?,
        "inv" => meaning("rcp")?,
        "rsq" => meaning("rsqrt")?,
        "ROUNDNE" => meaning("rint")?,
        "fsat" => meaning("saturate")?,
        "imulH" => meaning("smulh")?,
        "umulH" => meaning("umulh")?,
        "bfrev" => meaning("bitreverse")?,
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

fn definition(index: usize, (op, result, operands): &Key) -> String {
    let mut text = format!("define i64 @f{index}(i64 %a.bits, i64 %b.bits, i64 %c.bits, i64 %d.bits) {{\n");
    let mut all = Vec::new();
    for (name, &ty) in ["%a", "%b", "%c", "%d"].iter().zip(operands) {
        let narrow = if ty.bits() == 64 { "bitcast" } else { "trunc" };
        text += &format!(
            "{name}.int = {narrow} i64 {name}.bits to i{0}\n{name} = bitcast i{0} {name}.int to {1}\n",
            ty.bits(),
            llvm_type(ty)
        );
        all.push(format!("{} {name}", llvm_type(ty)));
    }
    let bits = operands[0].bits();
    text += &(meaning(op.name()).unwrap().replace("; ", "\n"))
        .replace("$PARTS", &format!("<{} x $R>", bits / result.bits()))
        .replace("$*", &all.join(", "))
        .replace("$R", llvm_type(*result))
        .replace("$A", llvm_type(operands[0]))
        .replace("$W", &format!("i{}", 2 * bits))
        .replace("$N", &bits.to_string());
    let widen = if result.bits() == 64 { "bitcast" } else { "zext" };
    text + &format!(
        "\n%r.int = bitcast {} %r to i{1}\n%r.bits = {widen} i{1} %r.int to i64\nret i64 %r.bits\n}}\n",
        llvm_type(*result),
        result.bits()
    )
}

fn key(expression: &Expression, ty: Scalar, op: Op, operands: &[usize]) -> Key {
    (op, ty, operands.iter().map(|&operand| expression.terms[operand].0).collect())
}

impl Oracle {
    /// Compiles the operations of these expressions. The code stays for the rest of the process.
    pub fn new<'a>(expressions: impl Iterator<Item = &'a Expression>) -> Self {
        // Any integer operand may be masked, and any condition may be a comparison.
        let masks = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64].map(|ty| (Op::And, ty, vec![ty; 2]));
        let mut keys = rustc_hash::FxHashSet::from_iter(masks);
        keys.insert((Op::Ult, Scalar::I1, vec![Scalar::I32; 2]));
        for expression in expressions {
            for (ty, term) in &expression.terms {
                if let Term::Operation(op, _, operands) = term {
                    keys.insert(key(expression, *ty, *op, operands));
                }
            }
        }
        let text = keys.iter().enumerate().map(|(index, key)| definition(index, key)).collect::<String>() + "\0";
        Target::initialize_native(&InitializationConfig::default()).unwrap();
        let context = Box::leak(Box::new(Context::create()));
        let module =
            context.create_module_from_ir(MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "oracle"));
        let module = Box::leak(Box::new(module.unwrap_or_else(|error| panic!("{}", error.to_string()))));
        let engine = Box::leak(Box::new(module.create_jit_execution_engine(OptimizationLevel::None).unwrap()));
        let native = |(index, key)| {
            let address = engine.get_function_address(&format!("f{index}")).unwrap();
            // SAFETY: `definition` gives the function this signature, and its engine is never dropped.
            (key, unsafe { std::mem::transmute::<usize, Native>(address) })
        };
        Self(keys.into_iter().enumerate().map(native).collect())
    }

    /// A function from the inputs to the result, which gives nothing where LLVM leaves the result open.
    pub fn evaluator<'a>(&self, expression: &'a Expression) -> impl FnMut(&[u64]) -> Option<u64> + 'a {
        let native = |(ty, term): &(Scalar, Term)| match term {
            Term::Operation(op, _, operands) => Some(self.0[&key(expression, *ty, *op, operands)]),
            _ => None,
        };
        let natives: Vec<_> = expression.terms.iter().map(native).collect();
        let mut values = vec![0; natives.len()];
        move |inputs| {
            for (index, (ty, term)) in expression.terms.iter().enumerate() {
                values[index] = match term {
                    Term::Input(input) => inputs[*input],
                    Term::Constant(bits) => *bits,
                    Term::Operation(op, flags, operands) => {
                        let [a, b, c, d] = std::array::from_fn(|at| operands.get(at).map_or(0, |&term| values[term]));
                        let source = expression.terms[operands[0]].0;
                        is_defined(*op, *flags, source, a, b).then_some(())?;
                        let result = natives[index]?(a, b, c, d);
                        let is_nan = |ty: Scalar, bits| ty.is_float() && ty.float(bits).is_nan();
                        let has_nan = is_nan(*ty, result) || [a, b, c].into_iter().any(|bits| is_nan(source, bits));
                        (!(has_nan && flags.contains(Flags::NNAN))).then_some(result)?
                    }
                };
            }
            values.last().copied()
        }
    }
}

fn is_defined(op: Op, flags: Flags, ty: Scalar, a: u64, b: u64) -> bool {
    let exact = |a: i128, b: i128| match op {
        Op::Add => Some(a + b),
        Op::Sub => Some(a - b),
        Op::Mul => a.checked_mul(b),
        Op::Shl => a.checked_mul(1 << (b & 63)),
        _ => None,
    };
    let top = i128::from(ty.mask());
    let fits_signed = || {
        exact(ty.signed(a).into(), ty.signed(b).into()).is_some_and(|value| (-(top / 2) - 1..=top / 2).contains(&value))
    };
    let fits_unsigned = || match op {
        Op::Zext | Op::Uitofp => ty.signed(a) >= 0,
        _ => exact(a.into(), b.into()).is_some_and(|value| (0..=top).contains(&value)),
    };
    let in_domain = match op {
        Op::Udiv | Op::Urem => b != 0,
        Op::Sdiv | Op::Srem => b != 0 && (a, b) != (1 << (ty.bits() - 1), ty.mask()),
        Op::Shl | Op::Lshr | Op::Ashr => b < ty.bits().into(),
        _ => true,
    };
    let divides = || match op {
        Op::Udiv => a.is_multiple_of(b),
        Op::Sdiv => ty.signed(a) % ty.signed(b) == 0,
        _ => u64::from(a.trailing_zeros()) >= b,
    };
    in_domain
        && (!flags.contains(Flags::NSW) || fits_signed())
        && (!flags.contains(Flags::NUW) || fits_unsigned())
        && (!flags.contains(Flags::EXACT) || divides())
}
