//! `raytracing-intrinsic-analysis`: what the ray-tracing unit passes a shader becomes implicit arguments, which are
//! carried to every function that needs them.

use rustc_hash::FxHashMap;

use crate::llvm::api::{Builder, Module, Opcode, Ty, Val, space};
use crate::llvm::{igc, inline};

/// Each implicit argument by IGC's name, and the intrinsic that reads it, in the order that IGC adds them.
const ARGUMENTS: [(&str, &str); 4] = [
    ("globalPointer", "GlobalBufferPointer"),
    ("localPointer", "LocalBufferPointer"),
    ("stackID", "AsyncStackID"),
    ("inlinedData", "InlinedData"),
];

/// For each of `ARGUMENTS`.
type Each<T> = [T; ARGUMENTS.len()];

fn argument_type(module: &Module, argument: usize) -> Ty {
    let pointer = module.pointer(space::GLOBAL);
    [pointer, pointer, module.int(16), pointer.vector(2)][argument]
}

pub(in crate::llvm) fn pass_ray_tracing_arguments(module: &Module) {
    let argument_of = |function: Val| {
        let intrinsic = igc::intrinsic_of(function)?;
        ARGUMENTS.iter().position(|known| known.1 == intrinsic.signature().name)
    };
    let readers = module.functions().into_iter().filter_map(|function| Some((function, argument_of(function)?)));
    let reads: Vec<(Val, usize)> = readers
        .flat_map(|(function, argument)| function.calls().into_iter().map(move |call| (call, argument)))
        .collect();
    if reads.is_empty() {
        return;
    }
    let parameters = add_parameters(module, &needs(module, &reads));
    for (call, argument) in reads {
        let Some(parameter) = parameters.get(&call.block().function()).and_then(|own| own[argument]) else { continue };
        let build = Builder::before(module, call);
        let index =
            call.arguments().next().filter(|index| index.ty().element_bits() > 0 && parameter.ty().lanes().is_some());
        let mut value = index.map_or(parameter, |index| build.extract(parameter, index));
        if let Some(space) = call.ty().space().filter(|_| value.ty().lanes().is_none() && value.ty().space().is_some())
        {
            value = build.to_space(value, space);
        }
        if value.ty() == call.ty() {
            call.replace_uses(value);
            call.erase();
        }
    }
}

/// Which arguments each listed function needs, for itself or for one that it calls.
fn needs(module: &Module, reads: &[(Val, usize)]) -> FxHashMap<Val, Each<bool>> {
    let listed = igc::function_infos(module);
    let mut needs: FxHashMap<Val, Each<bool>> = FxHashMap::default();
    let mut work = reads.to_vec();
    while let Some((call, argument)) = work.pop() {
        let function = call.block().function();
        // The callers of a function whose address is taken are unknown.
        let can_change = listed.contains_key(&function) && !inline::is_address_taken(function);
        if can_change && !std::mem::replace(&mut needs.entry(function).or_default()[argument], true) {
            work.extend(function.calls().into_iter().map(|caller| (caller, argument)));
        }
    }
    needs
}

/// Gives each function the parameters that it lacks, and its calls the values.
fn add_parameters(module: &Module, needs: &FxHashMap<Val, Each<bool>>) -> FxHashMap<Val, Each<Option<Val>>> {
    let infos = igc::function_infos(module);
    let (mut parameters, mut listings, mut replaced) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
    for (old, needed) in module.definitions().into_iter().filter_map(|function| Some((function, needs.get(&function)?)))
    {
        let present = infos[&old].implicit_parameters(old);
        let position = |name: &str| {
            old.parameters().position(|value| present.iter().any(|it| it.value == value && it.kind == name))
        };
        let mut positions = ARGUMENTS.map(|(name, _)| position(name));
        let added: Vec<usize> =
            (0..ARGUMENTS.len()).filter(|&argument| needed[argument] && positions[argument].is_none()).collect();
        let mut new = old;
        if !added.is_empty() {
            let types =
                old.parameters().map(Val::ty).chain(added.iter().map(|&argument| argument_type(module, argument)));
            let name = old.name().to_owned();
            old.set_name("");
            new = module.add_function(&name, old.value_type().result().function(&types.collect::<Vec<_>>()));
            old.move_body_to(new);
            for ((position, parameter), &argument) in
                new.parameters().enumerate().skip(old.parameter_count() as usize).zip(&added)
            {
                parameter.set_name(ARGUMENTS[argument].0);
                positions[argument] = Some(position);
            }
            listings.insert(new, added.iter().map(|&argument| ARGUMENTS[argument].0).collect());
            replaced.push((old, new, added));
        }
        parameters.insert(new, positions.map(|position| new.parameters().nth(position?)));
    }
    for (old, new, added) in replaced {
        for call in old.calls() {
            let (build, own) = (Builder::before(module, call), parameters.get(&call.block().function()));
            let supply =
                |&argument: &usize| own.and_then(|own| own[argument]).unwrap_or_else(|| read(&build, argument));
            call.replace_uses(build.call(new, &call.arguments().chain(added.iter().map(supply)).collect::<Vec<_>>()));
            call.erase();
        }
        old.replace_uses(new);
        old.delete_function();
    }
    igc::list_implicit(module, &listings);
    parameters
}

/// Reads an argument by its intrinsic, in a function that is not listed.
fn read(build: &Builder, argument: usize) -> Val {
    let ty = argument_type(build.module, argument);
    build.assemble(ty, |lane| {
        let index = ty.lanes().map(|_| build.cast(Opcode::LLVMTrunc, build.i32(lane), build.module.int(16)));
        igc::call_intrinsic(build, ARGUMENTS[argument].1, ty.element(), index.as_slice())
    })
}
