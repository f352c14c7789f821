//! `raytracing-intrinsic-analysis`: what the ray-tracing unit passes a shader becomes implicit arguments, which are
//! carried to every function that needs them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::api::{Builder, Module, Ty, Val};
use crate::llvm::names::space;
use crate::llvm::{igc, inline};
use crate::tables::{IgcParameter, ImplicitArg, Intrinsic};

/// A row of `igc_parameter`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Argument {
    name: &'static str,
    number: u32,
    kind: ImplicitArg,
    reader: Intrinsic,
}

/// In the order that IGC adds them.
fn arguments() -> impl Iterator<Item = Argument> {
    IgcParameter::ROWS.iter().filter_map(|&(name, number, form)| match form {
        IgcParameter::Ray(kind, reader) => Some(Argument { name, number, kind, reader }),
        _ => None,
    })
}

impl Argument {
    fn ty(self, module: &Module) -> Ty {
        let (bits, count) = (self.kind.ty().scalar.bits(), self.kind.ty().count);
        let element = if bits == 64 { module.pointer(space::GLOBAL) } else { module.int(bits) };
        if count > 1 { element.vector(count.into()) } else { element }
    }

    /// Reads it by its intrinsic, in a function that is not listed.
    fn read(self, build: &Builder) -> Val {
        let ty = self.ty(build.module);
        build.assemble(ty, |lane| {
            let index = ty.lanes().map(|_| build.module.int(16).int(lane.into()));
            igc::call_intrinsic(build, self.reader, ty.element(), index.as_slice())
        })
    }
}

pub(in crate::llvm) fn pass_ray_tracing_arguments(module: &Module) {
    let argument_of = |function| igc::intrinsic_of(function).and_then(|read| arguments().find(|it| it.reader == read));
    let readers = module.functions().into_iter().filter_map(|function| Some((function, argument_of(function)?)));
    let reads: Vec<(Val, Argument)> = readers
        .flat_map(|(function, argument)| function.calls().into_iter().map(move |call| (call, argument)))
        .collect();
    if reads.is_empty() {
        return;
    }
    let parameters = add_parameters(module, &needs(module, &reads));
    for (call, argument) in reads {
        let Some(&parameter) = parameters.get(&(call.block().function(), argument)) else { continue };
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

/// The arguments that each listed function needs, for itself or for one that it calls.
fn needs(module: &Module, reads: &[(Val, Argument)]) -> FxHashSet<(Val, Argument)> {
    let (listed, mut needs, mut work) = (igc::function_infos(module), FxHashSet::default(), reads.to_vec());
    while let Some((call, argument)) = work.pop() {
        let function = call.block().function();
        // The callers of a function whose address is taken are unknown.
        if listed.contains_key(&function) && !inline::is_address_taken(function) && needs.insert((function, argument)) {
            work.extend(function.calls().into_iter().map(|caller| (caller, argument)));
        }
    }
    needs
}

/// Gives each function the parameters that it lacks, and its calls the values.
fn add_parameters(module: &Module, needs: &FxHashSet<(Val, Argument)>) -> FxHashMap<(Val, Argument), Val> {
    let infos = igc::function_infos(module);
    let (mut parameters, mut listings, mut replaced) = (FxHashMap::default(), FxHashMap::default(), Vec::new());
    for old in module.definitions().into_iter().filter(|&old| arguments().any(|it| needs.contains(&(old, it)))) {
        let present = infos[&old].implicit_parameters(old);
        let is_missing = |argument: &Argument| present.iter().all(|it| it.name != argument.name);
        let added: Vec<_> =
            arguments().filter(|&argument| needs.contains(&(old, argument))).filter(is_missing).collect();
        let mut new = old;
        if !added.is_empty() {
            let types = old.parameters().map(Val::ty).chain(added.iter().map(|argument| argument.ty(module)));
            let name = old.name().to_owned();
            old.set_name("");
            new = module.add_function(&name, old.value_type().result().function(&types.collect::<Vec<_>>()));
            old.move_body_to(new);
            listings.insert(new, added.iter().map(|argument| argument.number).collect());
            replaced.push((old, new, added.clone()));
        }
        let first_added = old.parameter_count() as usize;
        new.parameters()
            .skip(first_added)
            .zip(&added)
            .for_each(|(parameter, argument)| parameter.set_name(argument.name));
        let names = present.iter().map(|it| it.name).chain(added.iter().map(|it| it.name));
        for (parameter, name) in new.parameters().skip(first_added - present.len()).zip(names) {
            parameters.extend(arguments().find(|it| it.name == name).map(|argument| ((new, argument), parameter)));
        }
    }
    for (old, new, added) in replaced {
        for call in old.calls() {
            let (build, caller) = (Builder::before(module, call), call.block().function());
            let supply = |&it: &Argument| parameters.get(&(caller, it)).copied().unwrap_or_else(|| it.read(&build));
            call.replace_uses(build.call(new, &call.arguments().chain(added.iter().map(supply)).collect::<Vec<_>>()));
            call.erase();
        }
        old.replace_uses(new);
        old.delete_function();
    }
    igc::list_implicit(module, &listings);
    parameters
}
