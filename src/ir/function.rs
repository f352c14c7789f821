//! A function: its nodes, its blocks and the edges between them.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::id::id;
use super::{Flags, IdMap, ImplicitArg, Kernel, Location, Node, Op, Type, Value};

id! {
    /// A basic block. The default one is the entry, which no edge may target.
    Block
}

/// A transfer of control, with a value for each parameter of the target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: Block,
    pub arguments: Vec<Value>,
}

impl From<Block> for Edge {
    fn from(target: Block) -> Self {
        Self { target, arguments: Vec::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    Unreachable,
    /// The operands are the results.
    Return,
    Jump,
    /// Takes the first edge where the operand is true, else the second.
    Branch,
    /// Takes edge `n` where the operand equals case `n`, else the last edge.
    Switch(Vec<u64>),
}

#[derive(Clone, Debug, Default)]
pub struct Terminator {
    pub exit: Exit,
    pub operands: SmallVec<[Value; 2]>,
    pub edges: SmallVec<[Edge; 2]>,
    pub location: Location,
}

impl Terminator {
    pub fn jump(edge: impl Into<Edge>) -> Self {
        Self { exit: Exit::Jump, edges: smallvec![edge.into()], ..Self::default() }
    }

    pub fn branch(condition: Value, taken: impl Into<Edge>, otherwise: impl Into<Edge>) -> Self {
        let edges = smallvec![taken.into(), otherwise.into()];
        Self { exit: Exit::Branch, operands: smallvec![condition], edges, ..Self::default() }
    }

    pub fn ret(results: &[Value]) -> Self {
        Self { exit: Exit::Return, operands: results.into(), ..Self::default() }
    }

    /// The operands, then every edge's arguments.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operands.iter().chain(self.edges.iter().flat_map(|edge| &edge.arguments)).copied()
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.operands.iter_mut().chain(self.edges.iter_mut().flat_map(|edge| &mut edge.arguments))
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The entry's parameters are the function's. A kernel has none: it reads inputs.
    pub parameters: Vec<Value>,
    pub body: Vec<Value>,
    pub terminator: Terminator,
}

/// A scalar that the dispatcher leaves in a thread's payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Input {
    /// The bytes at `offset` of an explicit argument. Only a kernel reads these.
    Argument { index: u32, offset: u32 },
    /// `index` names the explicit argument that it describes, or the inline sampler; it is 0 for the other kinds.
    Implicit { kind: ImplicitArg, index: u32, component: u32 },
}

/// Private memory of one work-item.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub bytes: u64,
    pub align: u32,
    /// The copies of the lanes take turns after so many bytes, unless each is in one piece.
    pub granule: Option<u32>,
}

impl Slot {
    pub fn new(bytes: u64, align: u32) -> Self {
        Self { bytes, align, granule: None }
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub location: Location,
    pub kernel: Option<Kernel>,
    pub results: Vec<Type>,
    pub blocks: IdMap<Block, BlockData>,
    pub inputs: Vec<Input>,
    pub slots: Vec<Slot>,
    pub assemblies: Vec<super::Assembly>,
    /// The names that `symbol_value` indexes.
    pub symbols: Vec<String>,
    /// Some of its code also runs in the lanes that are off.
    pub has_unmasked_region: bool,
    pub nodes: IdMap<Value, Node>,
    /// What the source's variables hold, or where they lie. A pass may lose one.
    pub(crate) terms: Vec<Option<crate::debug::Term<super::Element>>>,
    pub(super) operands: Vec<Value>,
    constants: FxHashMap<(Type, u64), Value>,
    input_values: FxHashMap<(Type, Input), Value>,
}

impl Function {
    /// A function with an empty entry block.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            location: Location::default(),
            kernel: None,
            results: Vec::new(),
            blocks: IdMap::filled(1, BlockData::default()),
            inputs: Vec::with_capacity(32),
            slots: Vec::new(),
            assemblies: Vec::new(),
            symbols: Vec::new(),
            has_unmasked_region: false,
            terms: Vec::new(),
            nodes: IdMap::with_capacity(256),
            operands: Vec::with_capacity(512),
            constants: FxHashMap::with_capacity_and_hasher(48, Default::default()),
            input_values: FxHashMap::with_capacity_and_hasher(28, Default::default()),
        }
    }

    /// A copy with room for what the passes add.
    pub fn working_copy(&self) -> Self {
        let Self {
            name,
            location,
            kernel,
            results,
            blocks,
            inputs,
            slots,
            nodes,
            operands,
            constants,
            input_values,
            ..
        } = self;
        let mut copy = Self {
            name: name.clone(),
            location: *location,
            kernel: kernel.clone(),
            results: results.clone(),
            blocks: blocks.clone(),
            inputs: inputs.clone(),
            slots: slots.clone(),
            assemblies: self.assemblies.clone(),
            symbols: self.symbols.clone(),
            has_unmasked_region: self.has_unmasked_region,
            terms: self.terms.clone(),
            nodes: IdMap::with_capacity(2 * nodes.len()),
            operands: Vec::with_capacity(2 * operands.len()),
            constants: constants.clone(),
            input_values: input_values.clone(),
        };
        copy.nodes.extend_from(nodes);
        copy.operands.extend_from_slice(operands);
        copy
    }

    pub fn entry(&self) -> Block {
        Block::default()
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_parameter(&mut self, block: Block, ty: Type) -> Value {
        let value = self.create(Op::Parameter, ty, &[]);
        self.blocks[block].parameters.push(value);
        value
    }

    /// A new node that no block holds yet.
    #[inline]
    pub fn create(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let first_operand = self.operands.len() as u32;
        extend_short(&mut self.operands, operands);
        self.nodes.push(Node {
            op,
            ty,
            flags: Flags::empty(),
            align_log2: 0,
            rewritten_by: 0,
            location: Location::default(),
            immediate: 0,
            first_operand,
            operand_count: operands.len() as u32,
        })
    }

    /// A new node like `value`, that no block holds yet.
    pub fn duplicate(&mut self, value: Value) -> Value {
        let (node, first_operand) = (self[value], self.operands.len() as u32);
        self.operands.extend_from_within(node.operand_range());
        self.nodes.push(Node { first_operand, ..node })
    }

    /// A new node at the end of `block`.
    #[inline]
    pub fn append(&mut self, block: Block, op: Op, ty: Type, operands: &[Value]) -> Value {
        let value = self.create(op, ty, operands);
        self.blocks[block].body.push(value);
        value
    }

    /// The scalar constant with the low bits of `bits`. Undefined values are zero.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = bits & ty.scalar.mask();
        if let Some(&value) = self.constants.get(&(ty, bits)) {
            return value;
        }
        let value = self.leaf(Op::Constant, ty, bits);
        self.constants.insert((ty, bits), value);
        value
    }

    /// Zero of any type. A vector is built at the end of `block`.
    pub fn zero(&mut self, block: Block, ty: Type) -> Value {
        let zero = self.constant(ty.element(), 0);
        if ty.is_vector() { self.append(block, Op::Build, ty, &vec![zero; ty.count.into()]) } else { zero }
    }

    pub fn input(&mut self, input: Input, ty: Type) -> Value {
        if let Some(&value) = self.input_values.get(&(ty, input)) {
            return value;
        }
        let value = self.leaf(Op::Input, ty, self.inputs.len() as u64);
        self.inputs.push(input);
        self.input_values.insert((ty, input), value);
        value
    }

    /// The input that a value is, if it is one.
    pub fn input_of(&self, value: Value) -> Option<Input> {
        (self[value].op == Op::Input).then(|| self.inputs[self[value].immediate as usize])
    }

    /// Each input that has a value, in no order.
    pub fn input_values(&self) -> impl Iterator<Item = (Input, Value)> {
        let values = self.input_values.iter().map(|(&(_, input), &value)| (input, value));
        values.filter(|&(_, value)| self[value].op == Op::Input)
    }

    /// One component of an implicit argument that describes the whole launch.
    pub fn implicit(&mut self, kind: ImplicitArg, component: u32) -> Value {
        self.input(Input::Implicit { kind, index: 0, component }, kind.ty().element())
    }

    /// The `i64` address of new private memory.
    pub fn add_slot(&mut self, slot: Slot) -> Value {
        self.slots.push(slot);
        self.leaf(Op::Slot, Type::I64, self.slots.len() as u64 - 1)
    }

    fn leaf(&mut self, op: Op, ty: Type, immediate: u64) -> Value {
        let value = self.create(op, ty, &[]);
        self.nodes[value].immediate = immediate;
        value
    }

    #[inline(always)]
    pub fn operands(&self, value: Value) -> &[Value] {
        let node = &self.nodes[value];
        &self.operands[node.operand_range()]
    }

    pub fn operands_mut(&mut self, value: Value) -> &mut [Value] {
        let node = &self.nodes[value];
        &mut self.operands[node.operand_range()]
    }

    pub fn operand(&self, value: Value, index: usize) -> Value {
        self.operands(value)[index]
    }

    /// Makes `value` another operation of the same type, in place.
    pub fn redefine(&mut self, value: Value, op: Op, operands: &[Value]) {
        let node = &mut self.nodes[value];
        node.op = op;
        node.first_operand = self.operands.len() as u32;
        node.operand_count = operands.len() as u32;
        self.operands.extend_from_slice(operands);
    }

    pub fn constant_bits(&self, value: Value) -> Option<u64> {
        let node = &self.nodes[value];
        (node.op == Op::Constant).then_some(node.immediate)
    }

    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator {
        self.blocks[block].terminator.edges.iter().map(|edge| edge.target)
    }

    /// Drops the parameters that `keep` refuses, and their arguments. The function's own parameters stay.
    pub fn retain_parameters(&mut self, keep: impl Fn(Value) -> bool) {
        if self.blocks.values().skip(1).all(|block| block.parameters.iter().all(|&parameter| keep(parameter))) {
            return;
        }
        for block in self.blocks.ids() {
            let mut edges = std::mem::take(&mut self[block].terminator.edges);
            for edge in &mut edges {
                let mut parameters = self[edge.target].parameters.iter();
                edge.arguments.retain(|_| parameters.next().is_some_and(|&parameter| keep(parameter)));
            }
            self[block].terminator.edges = edges;
        }
        for block in self.blocks.values_mut().skip(1) {
            block.parameters.retain(|&parameter| keep(parameter));
        }
    }

    /// Every node that a block's body holds.
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| block.body.iter().copied())
    }
}

/// As `extend_from_slice`, without a call for the usual few values.
#[inline(always)]
pub(crate) fn extend_short(list: &mut Vec<Value>, values: &[Value]) {
    match *values {
        [a] => list.push(a),
        [a, b] => list.extend_from_slice(&[a, b]),
        [a, b, c] => list.extend_from_slice(&[a, b, c]),
        _ => list.extend_from_slice(values),
    }
}

impl Index<Value> for Function {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
