//! The right value of an expression: by LLVM on the CPU, or for an operation that LLVM lacks, by its stated meaning.

use rustc_hash::FxHashMap;
use xegen::internals::Computation;
use xegen::internals::ir::{Flags, Op, Scalar};
use xegen::internals::tables::{Intrinsic, UniformIf};

use super::llvm::{self, Key};
use super::sample::{Expression, Term};

/// Takes the bits of the operands, and gives the bits of the result.
type Native = extern "C" fn(u64, u64, u64, u64) -> u64;

enum Judge {
    Llvm(Native),
    Stated(Computation),
}

pub(super) struct Oracle(FxHashMap<Key, Judge>);

pub(super) fn knows(op: Op) -> bool {
    llvm::text(op.name()).is_some() || Computation::is_stated(op)
}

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

fn key(expression: &Expression, ty: Scalar, op: Op, operands: &[usize]) -> Key {
    (op, ty, operands.iter().map(|&operand| expression.terms[operand].0).collect())
}

impl Oracle {
    /// Compiles the operations of these expressions.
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
        let (keys, stated): (Vec<_>, Vec<_>) = keys.into_iter().partition(|key| llvm::text(key.0.name()).is_some());
        let text: String = keys.iter().enumerate().map(|(index, key)| llvm::definition(index, key)).collect();
        let library = crate::cpu::load(&text);
        // SAFETY: `definition` gives the function this signature.
        let native = |(index, key)| (key, Judge::Llvm(*unsafe { library.get::<Native>(format!("f{index}")) }.unwrap()));
        let by_meaning = |key: Key| {
            let computation = Computation::of_operation(key.0, key.1, &key.2);
            (key.clone(), Judge::Stated(computation.unwrap_or_else(|| panic!("{key:?} has no meaning"))))
        };
        Self(keys.into_iter().enumerate().map(native).chain(stated.into_iter().map(by_meaning)).collect())
    }

    /// A function from the inputs to the result, which gives nothing where LLVM leaves the result open.
    pub fn evaluator<'a>(&'a self, expression: &'a Expression) -> impl FnMut(&[u64]) -> Option<u64> + 'a {
        let judge = |(ty, term): &(Scalar, Term)| match term {
            Term::Operation(op, _, operands) => Some(&self.0[&key(expression, *ty, *op, operands)]),
            _ => None,
        };
        let judges: Vec<_> = expression.terms.iter().map(judge).collect();
        let mut values = vec![0; judges.len()];
        move |inputs| {
            for (index, (ty, term)) in expression.terms.iter().enumerate() {
                values[index] = match term {
                    Term::Input(input) => inputs[*input],
                    Term::Constant(bits) => *bits,
                    Term::Operation(op, flags, operands) => {
                        let [a, b, c, d] = std::array::from_fn(|at| operands.get(at).map_or(0, |&term| values[term]));
                        let source = expression.terms[operands[0]].0;
                        is_defined(*op, *flags, [source, *ty], a, b).then_some(())?;
                        let result = match judges[index]? {
                            Judge::Llvm(native) => native(a, b, c, d),
                            Judge::Stated(meaning) => meaning.evaluate(operands.iter().map(|&term| values[term]))?,
                        };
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

fn is_defined(op: Op, flags: Flags, [ty, result]: [Scalar; 2], a: u64, b: u64) -> bool {
    let exact = |a: i128, b: i128| match op {
        Op::Add => Some(a + b),
        Op::Sub => Some(a - b),
        Op::Mul => a.checked_mul(b),
        Op::Shl => a.checked_mul(1 << (b & 63)),
        _ => None,
    };
    let top = i128::from(ty.mask());
    let fits_signed = || match op {
        Op::Part => ty.signed(a) == result.signed(a & result.mask()),
        _ => exact(ty.signed(a).into(), ty.signed(b).into()).is_some_and(|it| (-(top / 2) - 1..=top / 2).contains(&it)),
    };
    let fits_unsigned = || match op {
        Op::Part => a <= result.mask(),
        Op::Zext | Op::Uitofp => ty.signed(a) >= 0,
        _ => exact(a.into(), b.into()).is_some_and(|value| (0..=top).contains(&value)),
    };
    let in_domain = match op {
        Op::Udiv | Op::Urem => b != 0,
        Op::Sdiv | Op::Srem => b != 0 && (a, b) != (1 << (ty.bits() - 1), ty.mask()),
        Op::Shl | Op::Lshr | Op::Ashr => b < ty.bits().into(),
        Op::Part => b < (ty.bits() / result.bits()).into(),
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
