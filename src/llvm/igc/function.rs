//! What IGC's metadata says of each function. Older versions keep it in `igc.functions`, newer ones in `FuncMD`.

use rustc_hash::FxHashMap;

use super::metadata::{FUNCTIONS, child, contents, map, number, root};
use crate::llvm::api::{Meta, Module, Val};
use crate::tables::IgcParameter;

const IMPLICIT_LIST: &str = "implicit_arg_desc";

/// A parameter that IGC added.
#[derive(Clone, Copy)]
pub(in crate::llvm) struct ImplicitParameter {
    pub value: Val,
    /// IGC's name for its kind, or else its own.
    pub name: &'static str,
    pub kind: IgcParameter,
    /// The parameter that it describes; or a constant sampler's bits.
    pub subject: u32,
    /// Its place in a struct that is passed by value.
    pub offset: u32,
}

#[derive(Clone, Copy, Default)]
pub(in crate::llvm) struct FunctionInfo {
    listed: Option<Meta>,
    details: Option<Meta>,
}

/// The functions that `igc.functions` lists.
pub(in crate::llvm) fn function_infos(module: &Module) -> FxHashMap<Val, FunctionInfo> {
    let entry = |node: Meta| {
        Some((node.items().first()?.value()?, FunctionInfo { listed: node.items().get(1).copied(), details: None }))
    };
    let mut infos: FxHashMap<_, _> = module.named_metadata(FUNCTIONS).into_iter().filter_map(entry).collect();
    for (function, details) in root(module).and_then(|root| child(root, "FuncMD")).map(map).unwrap_or_default() {
        infos.entry(function).and_modify(|info| info.details = Some(details));
    }
    infos
}

/// The private memory that IGC has laid out for each work-item of the kernels that have any.
pub(in crate::llvm) fn private_bytes(module: &Module, infos: &FxHashMap<Val, FunctionInfo>) -> FxHashMap<Val, u64> {
    let own = infos.iter().filter_map(|(&function, info)| Some((function, info.number("privateMemoryPerWI")?)));
    let with_callees = super::module_map(module, "PrivateMemoryPerFG").into_iter().filter(|&(_, bytes)| bytes > 0);
    own.chain(with_callees).collect()
}

/// Appends to a function's list of implicit parameters.
pub(in crate::llvm) fn list_implicit(module: &Module, additions: &FxHashMap<Val, Vec<u32>>) {
    let extended = |node: Meta| {
        let items = node.items();
        let numbers = additions.get(&items.first()?.value()?)?;
        let mut facts = items.get(1).map(|facts| facts.items()).unwrap_or_default();
        let old = items.get(1).and_then(|&facts| child(facts, IMPLICIT_LIST));
        facts.retain(|&fact| Some(fact) != old);
        let entries = numbers.iter().map(|&number| module.node([Meta::from(module.int(32).int(number.into()))]));
        facts.push(
            module.node(old.map_or_else(|| vec![module.string(IMPLICIT_LIST)], Meta::items).into_iter().chain(entries)),
        );
        Some(module.node([items[0], module.node(facts)]))
    };
    let nodes: Vec<Meta> =
        module.named_metadata(FUNCTIONS).into_iter().map(|node| extended(node).unwrap_or(node)).collect();
    module.set_named_metadata(FUNCTIONS, &nodes);
}

/// The row of the implicit parameter that a value is named after. LLVM adds a number to a name that is taken.
pub(in crate::llvm) fn named_row(value: Val) -> Option<&'static (&'static str, u32, IgcParameter)> {
    let is_named = |name| value.name().strip_prefix(name).is_some_and(|rest| rest.bytes().all(|c| c.is_ascii_digit()));
    IgcParameter::ROWS.iter().find(|row| is_named(row.0))
}

impl FunctionInfo {
    fn detail(self, path: &[&str]) -> Option<Meta> {
        path.iter().try_fold(self.details?, |node, name| child(node, name))
    }

    /// The members of a vector in `FuncMD`.
    pub fn list(self, path: &[&str]) -> Vec<Meta> {
        self.detail(path).map(contents).unwrap_or_default()
    }

    pub fn number(self, name: &str) -> Option<u64> {
        number(self.details?, name).filter(|&number| number > 0)
    }

    fn listed_numbers(self, name: &str) -> Vec<u32> {
        let node = self.listed.and_then(|listed| child(listed, name));
        node.map(contents).unwrap_or_default().into_iter().filter_map(|item| Some(item.int()? as u32)).collect()
    }

    pub fn is_entry(self) -> bool {
        self.listed_numbers("function_type") == [0] || self.is_callable_shader()
    }

    pub fn is_callable_shader(self) -> bool {
        self.listed_numbers("function_type") == [1]
    }

    pub fn sub_group_size(self) -> Option<u32> {
        let listed = self.listed_numbers("sub_group_size").first().copied();
        listed.or_else(|| Some(self.number("requiredSubGroupSize")? as u32)).filter(|&size| size > 0)
    }

    pub fn work_group_size(self) -> Option<[u32; 3]> {
        let detailed = || {
            let sizes = self.detail(&["threadGroupSize"])?;
            Some(["dim0", "dim1", "dim2"].map(|axis| number(sizes, axis).unwrap_or(0) as u32))
        };
        self.listed_numbers("thread_group_size").try_into().ok().or_else(detailed).filter(|sizes| !sizes.contains(&0))
    }

    /// The function's last parameters. IGC renumbers their kinds between versions, so a parameter's name comes first.
    pub fn implicit_parameters(self, function: Val) -> Vec<ImplicitParameter> {
        let detailed = |entry: Meta| ["argId", "explicitArgNum", "structArgOffset"].map(|name| number(entry, name));
        let listed = |entry: Meta| {
            [
                entry.items().first().and_then(|id| id.int()),
                number(entry, "explicit_arg_num"),
                number(entry, "struct_arg_offset"),
            ]
        };
        let mut entries: Vec<_> = self.list(&["implicitArgInfoList"]).into_iter().map(detailed).collect();
        entries.extend(
            self.listed.and_then(|facts| child(facts, IMPLICIT_LIST)).into_iter().flat_map(contents).map(listed),
        );
        let Some(explicit) = (function.parameter_count() as usize).checked_sub(entries.len()) else {
            return Vec::new();
        };
        let describe = |(value, [id, subject, offset]): (Val, [Option<u64>; 3])| {
            let row = named_row(value).or_else(|| IgcParameter::ROWS.iter().find(|row| Some(row.1.into()) == id));
            let (name, _, kind) = row.copied().unwrap_or((value.name(), 0, IgcParameter::Refused));
            let [subject, offset] = [subject, offset].map(|number| number.unwrap_or(0) as u32);
            ImplicitParameter { value, name, kind, subject, offset }
        };
        function.parameters().skip(explicit).zip(entries).map(describe).collect()
    }
}
