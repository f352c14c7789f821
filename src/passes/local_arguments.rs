//! Puts the local memory that a kernel's arguments point to after its own. The driver counts them from 0.

use xegen_macros::build;

use crate::ir::{AddressSpace, Appender, ArgumentKind, Function, Input, Substitution};

/// Gives the bytes that lie before the arguments: `own_bytes`, and what keeps the arguments aligned.
pub(crate) fn place_local_arguments(function: &mut Function, own_bytes: u64) -> u64 {
    let Some(kernel) = &function.kernel else { return own_bytes };
    let alignment = |index: u32| match kernel.arguments[index as usize].kind {
        ArgumentKind::Pointer { space: AddressSpace::Local, align, .. } => Some(u64::from(align)),
        _ => None,
    };
    let Some(align) = (0..kernel.arguments.len() as u32).filter_map(alignment).max() else { return own_bytes };
    let distance = (own_bytes - kernel.skipped_local_bytes).next_multiple_of(align);
    let start = kernel.skipped_local_bytes + distance;
    let is_local = |input| matches!(input, Input::Argument { index, .. } if alignment(index).is_some());
    let mut pointers: Vec<_> = function.input_values().filter(|&(input, _)| distance > 0 && is_local(input)).collect();
    pointers.sort();

    let stand_ins = function.stand_in_for(pointers.iter().map(|&(_, pointer)| pointer));
    let (entry, location, mut prologue) = (function.entry(), function.location, Vec::new());
    let (out, mut substitution) = (&mut Appender { function, body: &mut prologue, location }, Substitution::default());
    for (stand_in, (_, pointer)) in stand_ins.into_iter().zip(pointers) {
        substitution.replace(stand_in, build!(out, add(pointer, { distance })));
    }
    substitution.apply(function);
    function[entry].body.splice(0..0, prologue);
    start
}
