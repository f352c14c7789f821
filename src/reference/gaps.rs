//! What a platform cannot compile, encode or simulate, found by trying an example of each operation and intrinsic.

use itertools::Itertools;
use rayon::prelude::*;
use strum::VariantArray;

use super::{example, operation};
use crate::driver::compile_module;
use crate::harness::Module;
use crate::ir::{Op, Type};
use crate::tables::{Feature, Intrinsic, Mark, Platform};
use crate::{Error, Finalizer, Input, Options, Program};

/// The name of an example's kernel.
const KERNEL: &str = "example";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Lack {
    /// It becomes no vISA.
    Lowering,
    /// xegen's finalizer makes no machine code of that.
    Encoding,
    /// The simulator refuses an instruction of either.
    Meaning,
}

#[derive(serde::Serialize)]
pub(crate) struct Gap {
    pub lacks: Lack,
    pub name: String,
    pub reason: String,
}

#[derive(serde::Serialize)]
pub(crate) struct Survey {
    pub examples: usize,
    /// Those that need a feature which the platform lacks, and are not tried.
    pub foreign: usize,
    pub gaps: Vec<Gap>,
}

/// An operation with its types, or an intrinsic with none.
type Subject = (Op, Vec<Type>);

pub(crate) fn survey(platform: Platform) -> Survey {
    let operations = Op::CORE.iter().filter(|op| !op.is(Mark::Structural) && !op.is(Mark::Internal));
    let operations = operations.flat_map(|&op| operation::typings(op).into_iter().map(move |types| (op, types)));
    let intrinsics = Intrinsic::VARIANTS.iter().map(|&it| (Op::Intrinsic(it), Vec::new()));
    // The front end links a library for these, which an example of the IR does not get.
    let is_linked = |(op, types): &Subject| {
        matches!(op, Op::Fdiv | Op::Sqrt) && types[0] == Type::F64 && platform.lacks_double_division()
    };
    let operations = operations.filter(|it| !is_linked(it));
    let is_own = |(op, types): &Subject| {
        op.signature().missing_feature(platform).is_none()
            && (platform.has(Feature::Fp64) || !types.contains(&Type::F64))
    };
    let (own, foreign): (Vec<_>, Vec<_>) = operations.chain(intrinsics).partition(is_own);
    let mut gaps: Vec<_> = own.par_iter().flat_map_iter(|subject| gaps_of(subject, platform)).collect();
    gaps.sort_by(|a, b| (a.lacks, &a.name).cmp(&(b.lacks, &b.name)));
    Survey { examples: own.len(), foreign: foreign.len(), gaps }
}

fn gaps_of((op, types): &Subject, platform: Platform) -> Vec<Gap> {
    let (mut options, name) = (Options::new(platform), op.signature().name);
    options.finalizer = if platform.has(Feature::OwnFinalizer) { Finalizer::Xegen } else { Finalizer::Intel };
    let (name, compiled) = match *op {
        Op::Intrinsic(it) => {
            (format!("GenISA_{name}"), crate::compile(&Input::memory("example.ll", example(it)), &options))
        }
        _ => (
            format!("{name}({}) -> {}", types[1..].iter().join(", "), types[0]),
            compile_module(operation::example(KERNEL, *op, types), &options),
        ),
    };
    let gap = |(lacks, reason)| Gap { lacks, name: name.clone(), reason };
    lacks_of(compiled, options.finalizer == Finalizer::Xegen).into_iter().map(gap).collect()
}

fn lacks_of(compiled: Result<Program, Error>, is_encoded: bool) -> Vec<(Lack, String)> {
    let mut program = match compiled {
        Ok(program) => program,
        Err(error) => return vec![(Lack::Lowering, error.message)],
    };
    let (platform, binary) = (program.platform, is_encoded.then(|| program.zebin()).transpose());
    let mut meanings = Module::of(program).check_meanings(KERNEL);
    if let Ok(Some(binary)) = &binary {
        meanings = meanings.and_then(|()| Module::of_binary(binary.clone(), platform)?.check_meanings(KERNEL));
    }
    let encoding = binary.err().map(|error| (Lack::Encoding, error.message));
    encoding.into_iter().chain(meanings.err().map(|reason| (Lack::Meaning, reason))).collect()
}
