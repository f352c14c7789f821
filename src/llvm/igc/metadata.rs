//! IGC's metadata. `IGCMetadata` is a tree in which each node is a name followed by a value or by more nodes.

use crate::llvm::api::{Meta, Module, Val};

const TREE: &str = "IGCMetadata";
pub(super) const FUNCTIONS: &str = "igc.functions";

fn name_of<'a>(node: Meta) -> Option<&'a str> {
    node.first()?.text()
}

/// What follows a node's name.
pub(in crate::llvm) fn contents(node: Meta) -> Vec<Meta> {
    node.items().into_iter().skip(1).collect()
}

pub(in crate::llvm) fn child(node: Meta, name: &str) -> Option<Meta> {
    node.each_item().find(|&item| name_of(item) == Some(name))
}

pub(in crate::llvm) fn number(node: Meta, name: &str) -> Option<u64> {
    contents(child(node, name)?).first()?.int()
}

pub(super) fn root(module: &Module) -> Option<Meta> {
    module.named_metadata(TREE).first().copied()
}

/// The keys of a map, which are values, each with the node that follows it.
pub(super) fn map(node: Meta) -> Vec<(Val, Meta)> {
    contents(node).chunks_exact(2).filter_map(|pair| Some((contents(pair[0]).first()?.value()?, pair[1]))).collect()
}

/// A map from functions or variables to numbers.
pub(in crate::llvm) fn module_map(module: &Module, name: &str) -> Vec<(Val, u64)> {
    let pairs = root(module).and_then(|root| child(root, name)).map(map).unwrap_or_default();
    pairs.into_iter().filter_map(|(key, node)| Some((key, contents(node).first()?.int()?))).collect()
}

pub(in crate::llvm) fn is_from_igc(module: &Module) -> bool {
    !module.named_metadata(FUNCTIONS).is_empty()
}

/// One of the flags in `compOpt`.
pub(in crate::llvm) fn option(module: &Module, name: &str) -> bool {
    root(module).and_then(|root| number(child(root, "compOpt")?, name)) == Some(1)
}

pub(in crate::llvm) fn set_option(module: &Module, name: &str, value: bool) {
    set(module, &["compOpt", name], module.int(1).int(value.into()).into());
}

/// Sets the value at a path from the root, and keeps all else.
pub(in crate::llvm) fn set(module: &Module, path: &[&str], value: Meta) {
    fn updated(module: &Module, mut slots: Vec<Option<Meta>>, path: &[&str], value: Meta) -> Meta {
        let Some((&name, rest)) = path.split_first() else { return module.node([slots[0], Some(value)]) };
        let position = slots.iter().position(|slot| slot.and_then(name_of) == Some(name)).unwrap_or_else(|| {
            slots.push(Some(module.node([module.string(name)])));
            slots.len() - 1
        });
        slots[position] = slots[position].map(|inner| updated(module, inner.slots(), rest, value));
        module.node(slots)
    }
    let slots = root(module).map_or_else(|| vec![Some(module.string("ModuleMD"))], Meta::slots);
    module.set_named_metadata(TREE, &[updated(module, slots, path, value)]);
}
