//! The meaning that the definitions state for each operation, beside what LLVM gives on the CPU.

use fastrand::Rng;
use strum::VariantArray;
use xegen::internals::Computation;
use xegen::internals::ir::{Flags, Op, Scalar};
use xegen::internals::tables::Intrinsic;

use crate::demand::Demand;
use crate::oracle::Oracle;
use crate::sample::{Expression, Term};
use crate::{llvm, values};

const TRIALS: usize = 400;

/// The operation on inputs, at each typing that its signature allows and LLVM has.
fn expressions(op: Op) -> Vec<Expression> {
    let signature = op.signature();
    let shapes: Vec<_> = signature.parameters.iter().map(|it| it.shape).chain([signature.result]).collect();
    let mut typings: Vec<Vec<Scalar>> = vec![Vec::new()];
    for shape in &shapes {
        let same = shapes.iter().position(|other| other.variable.is_some() && other.variable == shape.variable);
        let extend = |typing: &Vec<Scalar>| {
            let bound = same.and_then(|first| typing.get(first));
            let fits = |ty: &&Scalar| shape.scalars >> **ty as u16 & 1 == 1 && bound.is_none_or(|bound| bound == *ty);
            Scalar::VARIANTS.iter().filter(fits).map(|ty| [&typing[..], &[*ty]].concat()).collect::<Vec<_>>()
        };
        typings = typings.iter().flat_map(extend).collect();
    }
    let expression = |mut typing: Vec<Scalar>| {
        let (result, mut expression) = (typing.pop()?, Expression::default());
        let operands = typing.iter().map(|ty| expression.input(*ty)).collect();
        expression.push(result, Term::Operation(op, Flags::empty(), operands));
        llvm::accepts(&(op, result, typing)).then_some(expression)
    };
    typings.into_iter().filter_map(expression).collect()
}

/// How many results of `stated`'s meaning agree with LLVM's for the expression.
fn compare(stated: Op, expression: &Expression, oracle: &Oracle) -> Result<usize, String> {
    let computation = Computation::of_operation(stated, expression.result(), &expression.inputs);
    let computation = computation.ok_or(format!("{expression} has no meaning"))?;
    let (demand, mut evaluate) = (Demand::of(expression), oracle.evaluator(expression));
    let (mut random, mut compared) = (Rng::with_seed(1), 0);
    for _ in 0..TRIALS {
        let inputs: Vec<_> =
            expression.inputs.iter().map(|ty| values::operand(*ty, demand.floats, &mut random)).collect();
        let Some(expected) = evaluate(&inputs) else { continue };
        match computation.evaluate(inputs.iter().copied()) {
            Some(actual) if demand.accepts(expression.result(), expected, actual) => compared += 1,
            actual => {
                return Err(format!("{expression} of {inputs:x?} means {actual:x?}, and LLVM gives {expected:#x}"));
            }
        }
    }
    Ok(compared)
}

#[test]
fn every_meaning_agrees_with_llvm() {
    let all = Op::CORE.iter().copied().chain(Intrinsic::VARIANTS.iter().map(|it| Op::Intrinsic(*it)));
    let (known, others): (Vec<_>, Vec<_>) = all.partition(|op| llvm::text(op.name()).is_some());
    for op in others.into_iter().filter(|op| Computation::is_stated(*op)) {
        println!("LLVM has no `{}`, so its meaning is taken as it is stated", op.name());
    }
    let cases: Vec<_> = known.into_iter().map(|op| (op, expressions(op))).collect();
    let oracle = Oracle::new(cases.iter().flat_map(|(_, expressions)| expressions));
    let (mut problems, mut total) = (Vec::new(), 0);
    for (op, expressions) in &cases {
        match expressions.iter().map(|expression| compare(*op, expression, &oracle)).sum() {
            Ok(0) => problems.push(format!("no result of `{}` was compared", op.name())),
            Ok::<usize, _>(compared) => total += compared,
            Err(problem) => problems.push(problem),
        }
    }
    let typings: usize = cases.iter().map(|(_, expressions)| expressions.len()).sum();
    println!("{} meanings, {typings} typings, {total} results compared", cases.len());
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn wrong_meanings_are_caught() {
    let toward_zero = Op::Intrinsic(Intrinsic::AddRtz);
    for (right, wrong) in [(Op::Lshr, Op::Ashr), (Op::Folt, Op::Fult), (Op::Fadd, toward_zero), (Op::Add, Op::SaddSat)]
    {
        let expressions = expressions(right);
        let oracle = Oracle::new(expressions.iter());
        assert!(expressions.len() >= 3);
        for expression in &expressions {
            assert!(compare(wrong, expression, &oracle).unwrap_err().contains("LLVM gives"));
        }
    }
}
