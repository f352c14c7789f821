//! Gives a function's instructions their points, and its variables their terms.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::expression::{self, Parts};
use super::flow::{Change, Graph};
use super::scopes::{Source, VariableId};
use crate::debug::{Piece, Storage, Term};
use crate::ir::Element;
use crate::llvm::api::{BasicBlock, Module, Record, Val};

pub(in crate::llvm::import) struct Describer {
    owner: usize,
    /// The first scope that is the function's.
    first_scope: usize,
    starts: Vec<u32>,
    /// Whether the next instruction can have the last one's point, if it has its scope.
    is_unchanged: bool,
    terms: FxHashMap<Term<Element>, usize>,
    changes: BTreeMap<VariableId, Vec<Change>>,
}

impl Describer {
    /// Also gives the point of the function's entry. Nothing if it has no debug information.
    pub fn new(source: &mut Source, module: &Module, function: Val, owner: usize) -> Option<(Self, u32)> {
        let (first_scope, node) = (source.description.scopes.len(), module.function_metadata(function, "dbg")?);
        let (starts, terms, changes) = Default::default();
        let mut this = Self { owner, first_scope, starts, is_unchanged: false, terms, changes };
        let scope = source.scope(owner, node, None);
        let entry = this.point(source, scope);
        Some((this, entry))
    }

    fn point(&mut self, source: &mut Source, scope: usize) -> u32 {
        let points = &mut source.description.points;
        if !std::mem::replace(&mut self.is_unchanged, true) || points.last() != Some(&scope) {
            points.push(scope);
        }
        points.len() as u32 - 1
    }

    pub fn start_block(&mut self, source: &Source) {
        self.starts.push(source.description.points.len() as u32);
        self.is_unchanged = false;
    }

    /// The point of the instruction that is imported next.
    pub fn visit(&mut self, source: &mut Source, module: &Module, instruction: Val, parts: Parts) -> u32 {
        for record in module.records(instruction) {
            self.note(source, record, parts);
        }
        let Some(site) = module.site(instruction).filter(|it| it.line() > 0) else { return 0 };
        let scope = source.scope(self.owner, site.scope(), site.inlined_at());
        self.point(source, scope)
    }

    fn note(&mut self, source: &mut Source, record: Record, parts: Parts) -> Option<()> {
        let variable = source.variable(self.owner, record.variable(), record.site()?.inlined_at())?;
        let expression::Statement { bytes, pieces, is_address } =
            expression::read(record, source.variable_mut(variable).bytes, parts);
        let pieces = pieces.into_iter().map(|(place, term)| {
            let next = self.terms.len();
            let term = *self.terms.entry(term).or_insert(next);
            Piece { offset: place.start, bytes: place.end - place.start, term, is_address }
        });
        let (block, point) = (self.starts.len() - 1, source.description.points.len() as u32);
        let change = Change { block, point, bytes, pieces: pieces.collect() };
        self.changes.entry(variable).or_default().push(change);
        self.is_unchanged = false;
        Some(())
    }

    /// `order` has the blocks as they were started. `place` finds a variable that has one place. Gives the terms.
    pub fn finish(
        mut self,
        source: &mut Source,
        order: &[BasicBlock],
        place: impl Fn(Val) -> Option<Storage>,
    ) -> Vec<Option<Term<Element>>> {
        let numbers: FxHashMap<_, _> = order.iter().copied().zip(0..).collect();
        let mut predecessors = vec![Vec::new(); order.len()];
        for (number, last) in order.iter().map(|it| it.terminator()).enumerate() {
            (0..last.successor_count()).for_each(|edge| predecessors[numbers[&last.successor(edge)]].push(number));
        }
        let ends = self.scope_ends(source);
        self.starts.push(source.description.points.len() as u32);
        let graph = Graph { starts: self.starts, predecessors };
        for (variable, changes) in self.changes {
            let bindings = graph.bindings(&changes, ends[variable.0 - self.first_scope]);
            source.variable_mut(variable).storage = Storage::Bound(bindings);
        }
        for (variable, global) in std::mem::take(&mut source.unplaced) {
            place(global).into_iter().for_each(|storage| source.variable_mut(variable).storage = storage);
        }
        let mut terms = vec![None; self.terms.len()];
        self.terms.into_iter().for_each(|(term, index)| terms[index] = Some(term));
        terms
    }

    /// For each scope, the point after the last that lies in it.
    fn scope_ends(&self, Source { description, .. }: &Source) -> Vec<u32> {
        let scopes = &description.scopes[self.first_scope..];
        let mut ends = vec![0; scopes.len()];
        for point in self.starts[0]..description.points.len() as u32 {
            ends[description.points[point as usize] - self.first_scope] = point + 1;
        }
        for (index, parent) in scopes.iter().enumerate().rev().filter_map(|(index, it)| Some((index, it.parent?))) {
            ends[parent - self.first_scope] = ends[parent - self.first_scope].max(ends[index]);
        }
        ends
    }
}
