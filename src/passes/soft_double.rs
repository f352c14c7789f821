//! Doubles on a platform that has none. Each becomes the integer of its bits, and arithmetic on it a call of
//! `runtime/soft_double.cl`.

use rustc_hash::FxHashMap;
use xegen_macros::build;

use crate::error::{Error, ErrorKind, Result};
use crate::ir::{Appender, Build, Function, IdMap, Intrinsic, Module, Op, Scalar, Substitution, Type, Value};
use crate::options::Options;
use crate::tables::behaviour::Role;
use crate::tables::{Mark, Platform};

const SIGN: u64 = 1 << 63;
const ONE: u64 = 1f64.to_bits();
const INFINITY: u64 = f64::INFINITY.to_bits();
/// The library numbers the rounding modes in this order.
const MODES: [&str; 4] = ["rte", "rtz", "rtp", "rtn"];
const NEAREST: u64 = 0;
const TO_ZERO: u64 = 1;
const UP: u64 = 2;
const DOWN: u64 = 3;
const TO_ODD: u64 = 4;
/// As a cluster or a reach: any lane of the thread.
const ALL_LANES: u64 = 32;

/// The index of each of the library's functions, by its name without the prefix.
type Library = FxHashMap<String, u64>;

/// Emulates what the platform lacks of doubles, as far as the options ask for that.
pub(crate) fn emulate_doubles(module: &mut Module, library: &Library, options: &Options) -> Result<()> {
    if options.emulates_doubles() {
        return lower(module, library, options.platform);
    } else if options.platform.lacks_double_division() {
        lower_divisions(module, library);
    }
    Ok(())
}

fn lower_divisions(module: &mut Module, library: &Library) {
    for function in module.functions.values_mut().filter(|_| !library.is_empty()) {
        let mut substitution = Substitution::default();
        function.rebuild_blocks(|out, value| {
            let (op, ty) = (out.function[value].op, out.function[value].ty);
            let divides = match op {
                Op::Intrinsic(intrinsic) => {
                    matches!(intrinsic, Intrinsic::IeeeDivide | Intrinsic::IeeeSqrt | Intrinsic::Inv | Intrinsic::Rsq)
                }
                _ => matches!(op, Op::Fdiv | Op::Sqrt),
            };
            if !divides || ty != Type::F64 {
                return out.body.push(value);
            }
            let mut operands = out.function.operands(value).to_vec();
            operands.iter_mut().for_each(|operand| *operand = out.make(Op::Bitcast, Type::I64, &[*operand]));
            match (Emulator { out, library }).emulate(op, Type::I64, &operands) {
                Some(bits) => substitution.replace(value, out.make(Op::Bitcast, ty, &[bits])),
                None => out.body.push(value),
            }
        });
        substitution.apply(function);
    }
}

fn lower(module: &mut Module, library: &Library, platform: Platform) -> Result<()> {
    for id in module.functions.ids() {
        if let Some(value) = lower_function(&mut module.functions[id], library) {
            let function = &module.functions[id];
            let (name, op) = (&function.name, function[value].op.name());
            let message = format!("cannot compile `{op}` on doubles in `{name}` for {platform}: it is not emulated");
            return Err(Error::new(ErrorKind::Unsupported, message).at(module.place(function[value].location)));
        }
    }
    Ok(())
}

/// Gives an operation that cannot be emulated, if there is one.
fn lower_function(function: &mut Function, library: &Library) -> Option<Value> {
    let was_double: IdMap<Value, bool> = function.nodes.values().map(|node| node.ty.scalar == Scalar::F64).collect();
    for ty in function.nodes.values_mut().map(|node| &mut node.ty).chain(&mut function.results) {
        if ty.scalar == Scalar::F64 {
            ty.scalar = Scalar::I64;
        }
    }
    let (mut substitution, mut refused) = (Substitution::default(), None);
    function.rebuild_blocks(|out, value| {
        let operands = out.function.operands(value).to_vec();
        if !was_double[value] && !operands.iter().any(|&operand| was_double[operand]) {
            return out.body.push(value);
        }
        let (op, ty) = (out.function[value].op, out.function[value].ty);
        match (Emulator { out, library }).emulate(op, ty, &operands) {
            Some(result) => substitution.replace(value, result),
            None if only_moves_bits(out.function, value) => out.body.push(value),
            None => refused = refused.or(Some(value)),
        }
    });
    substitution.apply(function);
    refused
}

/// Whether an operation takes integers as well. Vectors are combined by a code that would mean something else for them.
fn only_moves_bits(function: &Function, value: Value) -> bool {
    let (op, describe) = (function[value].op, |&it: &Value| (function[it].ty, function[it].op == Op::Constant));
    let operands: Vec<_> = function.operands(value).iter().map(describe).collect();
    let combines = op.signature().operand_for(Role::Op).is_some();
    let is_atomic = op.is(Mark::Atomic) || op.name().contains("Atomic");
    op.is(Mark::Structural) || !combines && !is_atomic && op.signature().check(&operands, function[value].ty).is_ok()
}

struct Emulator<'a, 'f> {
    out: &'a mut Appender<'f>,
    library: &'a Library,
}

impl Emulator<'_, '_> {
    /// The last arguments are the constant `words`.
    fn call(&mut self, name: &str, result: Type, arguments: &[Value], words: &[u64]) -> Option<Value> {
        let mut arguments = arguments.to_vec();
        arguments.extend(words.iter().map(|&word| self.out.literal(Type::I32, word)));
        let call = self.out.make(Op::Call, Type::VOID, &arguments);
        self.out.function[call].immediate = *self.library.get(name)?;
        Some(self.out.make(Op::Result, result, &[call]))
    }

    fn double(&mut self, name: &str, arguments: &[Value], words: &[u64]) -> Option<Value> {
        self.call(name, Type::I64, arguments, words)
    }

    fn emulate(&mut self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        let out = &mut *self.out;
        if ty.is_vector() {
            return None;
        }
        match (op, operands) {
            (Op::Bitcast, &[a]) => Some(a),
            (Op::Fneg, &[a]) => Some(build!(out, xor(a, { SIGN }))),
            (Op::Fabs, &[a]) => Some(build!(out, and(a, { !SIGN }))),
            (Op::Copysign, &[a, b]) => Some(build!(out, or(and(a, { !SIGN }), and(b, { SIGN })))),
            (Op::Fadd, _) => self.double("add", operands, &[NEAREST]),
            (Op::Fsub, &[a, b]) => {
                let negated = build!(out, xor(b, { SIGN }));
                self.double("add", &[a, negated], &[NEAREST])
            }
            (Op::Fmul, _) => self.double("multiply", operands, &[NEAREST]),
            (Op::Fma, _) => self.double("fma", operands, &[NEAREST]),
            (Op::Fdiv | Op::Intrinsic(Intrinsic::IeeeDivide), _) => self.double("divide", operands, &[]),
            (Op::Sqrt | Op::Intrinsic(Intrinsic::IeeeSqrt), _) => self.double("sqrt", operands, &[]),
            (Op::Intrinsic(Intrinsic::Inv), &[a]) => {
                let one = out.literal(Type::I64, ONE);
                self.double("divide", &[one, a], &[])
            }
            (Op::Intrinsic(Intrinsic::Rsq), _) => {
                let root = self.double("sqrt", operands, &[])?;
                self.emulate(Op::Intrinsic(Intrinsic::Inv), ty, &[root])
            }
            (Op::Rint | Op::Intrinsic(Intrinsic::Roundne), _) => self.double("whole", operands, &[NEAREST]),
            (Op::Ftrunc, _) => self.double("whole", operands, &[TO_ZERO]),
            (Op::Ceil, _) => self.double("whole", operands, &[UP]),
            (Op::Floor, _) => self.double("whole", operands, &[DOWN]),
            (Op::Fmin | Op::Fmax, &[a, b]) => {
                let beats = self.compare(if op == Op::Fmin { Op::Folt } else { Op::Fogt }, b, a)?;
                let (is_missing, out) = (self.is_nan(a), &mut *self.out);
                let takes_second = build!(out, or(beats, is_missing));
                Some(out.make(Op::Select, ty, &[takes_second, b, a]))
            }
            (Op::Fpext | Op::Fptrunc, &[a]) => self.resize(a, ty, NEAREST),
            (Op::Fptosi | Op::Fptoui, &[a]) => self.truncate(a, ty, op == Op::Fptosi),
            (Op::Sitofp | Op::Uitofp, &[a]) => self.convert_integer(a, op == Op::Sitofp, NEAREST),
            (Op::Intrinsic(intrinsic), _) => {
                self.combine(intrinsic, operands).or_else(|| self.rounded(op, ty, operands))
            }
            (_, &[a, b]) if ty == Type::I1 => self.compare(op, a, b),
            _ => None,
        }
    }

    /// The intrinsics whose names end in a rounding mode.
    fn rounded(&mut self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        let (name, mode) = op.name().rsplit_once('_')?;
        let mode = MODES.iter().position(|&known| known == mode)? as u64;
        match name {
            "add" | "fma" => self.double(name, operands, &[mode]),
            "mul" => self.double("multiply", operands, &[mode]),
            "ftof" => self.resize(operands[0], ty, mode),
            "itof" | "uitof" => self.convert_integer(operands[0], name == "itof", mode),
            "ftoi" | "ftoui" => {
                let whole = self.double("whole", operands, &[mode])?;
                self.truncate(whole, ty, name == "ftoi")
            }
            _ => None,
        }
    }

    fn combine(&mut self, intrinsic: Intrinsic, operands: &[Value]) -> Option<Value> {
        let constant = |index: usize| self.out.function.constant_bits(*operands.get(index)?);
        let shape = match intrinsic {
            Intrinsic::WaveAll => [ALL_LANES, 1, ALL_LANES],
            Intrinsic::WaveClustered => [constant(2)?, 1, ALL_LANES],
            Intrinsic::WaveInterleave => [ALL_LANES, constant(2)?, ALL_LANES],
            Intrinsic::WaveClusteredInterleave => [constant(2)?, constant(3)?, ALL_LANES],
            Intrinsic::WavePrefix if constant(3) == Some(1) => [ALL_LANES, 1, constant(2)?],
            Intrinsic::WaveClusteredPrefix => [constant(2)?, 1, 0],
            Intrinsic::QuadPrefix => [4, 1, constant(2)?],
            _ => return None,
        };
        let words = [constant(1)?, shape[0], shape[1], shape[2]];
        self.double("combine", &operands[..1], &words)
    }

    fn is_nan(&mut self, a: Value) -> Value {
        build!(self.out, ugt::<I1>(and(a, { !SIGN }), { INFINITY }))
    }

    fn compare(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let (test, holds_for_nan) = match op {
            Op::Ford | Op::Funo => (None, op == Op::Funo),
            Op::Foeq | Op::Fueq => (Some(Op::Ieq), op == Op::Fueq),
            Op::Fone | Op::Fune => (Some(Op::Ine), op == Op::Fune),
            Op::Folt | Op::Fult => (Some(Op::Slt), op == Op::Fult),
            Op::Fole | Op::Fule => (Some(Op::Sle), op == Op::Fule),
            Op::Fogt | Op::Fugt => (Some(Op::Sgt), op == Op::Fugt),
            Op::Foge | Op::Fuge => (Some(Op::Sge), op == Op::Fuge),
            _ => return None,
        };
        let (first, second, out) = (self.is_nan(a), self.is_nan(b), &mut *self.out);
        let unordered = build!(out, or(first, second));
        let decided = if holds_for_nan { unordered } else { build!(out, xor(unordered, 1)) };
        let Some(test) = test else { return Some(decided) };
        // As signed integers these are in the numbers' order, with both zeros equal.
        let ranks = [a, b].map(|x| {
            let sign = build!(out, ashr(x, 63));
            build!(out, sub(xor(and(x, { !SIGN }), sign), sign))
        });
        let holds = out.make(test, Type::I1, &ranks);
        Some(out.make(if holds_for_nan { Op::Or } else { Op::And }, Type::I1, &[decided, holds]))
    }

    /// Converts to or from another float.
    fn resize(&mut self, a: Value, to: Type, mode: u64) -> Option<Value> {
        let from = self.out.type_of(a);
        if from == to {
            return Some(a);
        } else if to == Type::I64 {
            let single = if from.scalar == Scalar::F16 { build!(self.out, fpext::<F32>(a)) } else { a };
            let bits = build!(self.out, bitcast::<I32>(single));
            return self.double("from_float", &[bits], &[]);
        }
        // After rounding to odd, the second rounding is the only one that counts.
        let bits = self.call("to_float", Type::I32, &[a], &[if to == Type::F32 { mode } else { TO_ODD }])?;
        let single = build!(self.out, bitcast::<F32>(bits));
        let narrow = Intrinsic::from_name(&format!("ftof_{}", MODES[mode as usize]))?;
        Some(if to == Type::F32 { single } else { self.out.make(Op::Intrinsic(narrow), to, &[single]) })
    }

    fn truncate(&mut self, a: Value, to: Type, is_signed: bool) -> Option<Value> {
        let most = to.scalar.mask() >> u32::from(is_signed);
        let [least, most] = [if is_signed { !most } else { 0 }, most].map(|bits| self.out.literal(Type::I64, bits));
        let whole = self.double("to_integer", &[a, least, most], &[])?;
        Some(if to == Type::I64 { whole } else { build!(self.out, trunc::<to>(whole)) })
    }

    fn convert_integer(&mut self, a: Value, is_signed: bool, mode: u64) -> Option<Value> {
        let extend = if is_signed { Op::Sext } else { Op::Zext };
        let wide = if self.out.type_of(a) == Type::I64 { a } else { self.out.make(extend, Type::I64, &[a]) };
        self.double("from_integer", &[wide], &[is_signed.into(), mode])
    }
}
