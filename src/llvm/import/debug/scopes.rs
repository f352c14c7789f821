//! The scopes of a module, and the variables that they declare.

use gimli::{DW_TAG_subprogram, DW_TAG_variable, DwLang};
use rustc_hash::FxHashMap;

use super::types::{Types, bytes_of};
use crate::debug::{Description, Function, Position, Scope, Storage, Variable};
use crate::llvm::api::{Field, Meta, Module, Site, Val};
use crate::llvm::names::KERNEL_BODY;

/// The index of a scope, and that of a variable in it.
pub(super) type VariableId = (usize, usize);

/// What is known of the source so far.
pub(in crate::llvm::import) struct Source {
    pub(super) description: Description,
    types: Types,
    /// By the function that has the code, the node, and where that is inlined.
    scope_ids: FxHashMap<(usize, Meta, Option<Site>), usize>,
    /// By the scope, the name and the line, which a kernel's parameter shares with that of its body.
    variable_ids: FxHashMap<(usize, String, u32), usize>,
    /// The variables with one place, by the function that declares them.
    statics: FxHashMap<Option<Meta>, Vec<(Val, Meta)>>,
    /// Those of the scopes that have been opened, until they get their places.
    pub(super) unplaced: Vec<(VariableId, Val)>,
}

fn position(file: Option<Meta>, line: u32) -> Position {
    Position { file: file.map(|it| it.string_field(Field::FIRST)).unwrap_or_default(), line }
}

/// The function that a scope lies in, if any.
fn function_of(scope: Option<Meta>) -> Option<Meta> {
    let is_block = |it: &Meta| it.tag() == gimli::DW_TAG_lexical_block;
    let outermost = std::iter::successors(scope, |it| it.field(Field::SCOPE).filter(|_| is_block(it))).last();
    outermost.filter(|it| it.tag() == DW_TAG_subprogram)
}

impl Source {
    /// Nothing for a module without debug information.
    pub fn of(module: &Module) -> Option<Self> {
        let unit = *module.named_metadata("llvm.dbg.cu").first()?;
        let (file, text) = (unit.field(Field::FILE)?, unit.printed());
        let is_named =
            |it: &DwLang| it.static_string().is_some_and(|name| text.contains(&format!("language: {name},")));
        let description = Description {
            file: file.string_field(Field::FIRST),
            directory: file.string_field(Field::DIRECTORY),
            language: (1..u8::MAX.into()).map(DwLang).find(is_named),
            points: vec![0],
            ..Description::default()
        };
        let mut statics: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for global in module.variables() {
            let node = module.function_metadata(global, "dbg").and_then(|it| it.field(Field::FIRST));
            if let Some(node) = node.filter(|it| it.field(Field::VARIABLE_NAME).is_some()) {
                statics.entry(function_of(node.field(Field::VARIABLE_SCOPE))).or_default().push((global, node));
            }
        }
        let (types, scope_ids, variable_ids, unplaced) = Default::default();
        Some(Self { description, types, scope_ids, variable_ids, statics, unplaced })
    }

    pub fn finish(mut self, place: impl Fn(Val) -> Option<Storage>) -> Description {
        for (global, node) in self.statics.remove(&None).unwrap_or_default() {
            let variable = self.describe(node);
            self.description.globals.extend(place(global).map(|storage| Variable { storage, ..variable }));
        }
        Description { types: self.types.into_entries(), ..self.description }
    }

    pub(super) fn scope(&mut self, owner: usize, node: Meta, call: Option<Site>) -> usize {
        if let Some(&known) = self.scope_ids.get(&(owner, node, call)) {
            return known;
        }
        let is_function = node.tag() == DW_TAG_subprogram;
        let parent = match is_function {
            true => call.map(|site| self.scope(owner, site.scope(), site.inlined_at())),
            false => node.field(Field::SCOPE).map(|outer| self.scope(owner, outer, call)),
        };
        let function = is_function.then(|| self.function(node));
        // Clang makes a kernel of a call to its body.
        let is_body = |&parent: &usize| {
            let caller = &self.description.scopes[parent];
            caller.parent.is_none()
                && caller.function.as_ref().map(|it| &it.position) == function.as_ref().map(|it| &it.position)
                && node.string_field(Field::LINKAGE_NAME).starts_with(KERNEL_BODY)
        };
        let index = parent.filter(|it| is_function && is_body(it)).unwrap_or_else(|| {
            let call = call.filter(|_| is_function).map(|it| position(it.scope().field(Field::FILE), it.line()));
            self.description.scopes.push(Scope { parent, owner, function, call, variables: Vec::new() });
            self.description.scopes.len() - 1
        });
        self.scope_ids.insert((owner, node, call), index);
        if is_function {
            self.declare_all(index, node, call);
        }
        index
    }

    /// A variable that has no value anywhere is still known by its name.
    fn declare_all(&mut self, index: usize, function: Meta, call: Option<Site>) {
        let (owner, retained) = (self.description.scopes[index].owner, function.field(Field::RETAINED));
        for node in retained.map(Meta::items).unwrap_or_default() {
            if node.tag() == DW_TAG_variable && function_of(node.field(Field::VARIABLE_SCOPE)) == Some(function) {
                self.variable(owner, node, call);
            }
        }
        for (global, node) in self.statics.get(&Some(function)).cloned().unwrap_or_default() {
            let variable = self.declare(index, node);
            self.unplaced.push((variable, global));
        }
    }

    fn function(&mut self, node: Meta) -> Function {
        let result = node.field(Field::SIGNATURE).and_then(|it| it.field(Field::BASE)?.field(Field::FIRST));
        Function {
            name: node.string_field(Field::NAME),
            position: position(node.field(Field::FILE), node.function_line()),
            result: self.types.number(result),
        }
    }

    pub(super) fn variable(&mut self, owner: usize, node: Meta, call: Option<Site>) -> Option<VariableId> {
        let scope = self.scope(owner, node.field(Field::VARIABLE_SCOPE)?, call);
        Some(self.declare(scope, node))
    }

    fn declare(&mut self, scope: usize, node: Meta) -> VariableId {
        let key = (scope, node.string_field(Field::VARIABLE_NAME), node.variable_line());
        if let Some(&known) = self.variable_ids.get(&key) {
            return (scope, known);
        }
        let variable = self.describe(node);
        let variables = &mut self.description.scopes[scope].variables;
        variables.push(variable);
        (scope, *self.variable_ids.entry(key).or_insert(variables.len() - 1))
    }

    fn describe(&mut self, node: Meta) -> Variable {
        let ty = node.field(Field::VARIABLE_TYPE);
        Variable {
            name: node.string_field(Field::VARIABLE_NAME),
            position: position(node.field(Field::VARIABLE_FILE), node.variable_line()),
            ty: self.types.number(ty),
            bytes: ty.map_or(0, bytes_of),
            argument: node.printed_field("arg").and_then(|it| it.parse().ok()).unwrap_or(0),
            storage: Storage::Bound(Vec::new()),
        }
    }

    pub(super) fn variable_mut(&mut self, (scope, index): VariableId) -> &mut Variable {
        &mut self.description.scopes[scope].variables[index]
    }
}
