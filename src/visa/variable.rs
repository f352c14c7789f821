//! Variables, those that every program has included.

use compact_str::CompactString;

use crate::tables::{Platform, Type};

/// An index into [`super::Function::variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct VarId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VariableKind {
    General,
    Predicate,
    Address,
    Surface,
    Sampler,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variable {
    pub kind: VariableKind,
    /// The type that a general variable is declared with. Operands may use any other.
    pub ty: Type,
    /// Elements; for a predicate, bits.
    pub count: u32,
    /// In bytes: a power of two up to 128.
    pub align: u32,
    /// Its name in parsed text, for messages. The printer numbers variables.
    pub name: Option<CompactString>,
}

impl Variable {
    pub fn general(ty: Type, count: u32, align: u32) -> Self {
        Self { kind: VariableKind::General, ty, count, align, name: None }
    }

    /// A variable of any kind but general.
    pub fn special(kind: VariableKind, count: u32) -> Self {
        let ty = if matches!(kind, VariableKind::Predicate | VariableKind::Address) { Type::Uw } else { Type::Ud };
        Self { kind, ty, count, align: ty.bytes(), name: None }
    }

    pub fn bytes(&self) -> u32 {
        match self.kind {
            VariableKind::Predicate => self.count.div_ceil(8),
            _ => self.count * self.ty.bytes(),
        }
    }
}

enum Shape {
    Elements(Type, u32),
    Registers(u32),
    State(VariableKind),
}

macro_rules! predefined {
    ($($id:ident $name:literal $shape:expr,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($id),* }

        #[allow(dead_code)]
        impl VarId {
            $(pub const $id: Self = Self(Index::$id as u32);)*
        }

        const PREDEFINED: &[(&str, Shape)] = &[$(($name, $shape)),*];
    };
}

predefined! {
    THREAD_X "%thread_x" Shape::Elements(Type::Uw, 1),
    THREAD_Y "%thread_y" Shape::Elements(Type::Uw, 1),
    GROUP_ID_X "%group_id_x" Shape::Elements(Type::Ud, 1),
    GROUP_ID_Y "%group_id_y" Shape::Elements(Type::Ud, 1),
    GROUP_ID_Z "%group_id_z" Shape::Elements(Type::Ud, 1),
    TSC "%tsc" Shape::Elements(Type::Ud, 5),
    R0 "%r0" Shape::Registers(1),
    ARG "%arg" Shape::Registers(32),
    RETVAL "%retval" Shape::Registers(12),
    SP "%sp" Shape::Elements(Type::Uq, 1),
    FP "%fp" Shape::Elements(Type::Uq, 1),
    HW_ID "%hw_id" Shape::Elements(Type::Ud, 1),
    SR0 "%sr0" Shape::Elements(Type::Ud, 4),
    CR0 "%cr0" Shape::Elements(Type::Ud, 3),
    CE0 "%ce0" Shape::Elements(Type::Ud, 1),
    DBG0 "%dbg0" Shape::Elements(Type::Ud, 2),
    COLOR "%color" Shape::Elements(Type::Uw, 1),
    IMPL_ARG_BUF_PTR "%impl_arg_buf_ptr" Shape::Elements(Type::Uq, 1),
    LOCAL_ID_BUF_PTR "%local_id_buf_ptr" Shape::Elements(Type::Uq, 1),
    MSG0 "%msg0" Shape::Elements(Type::Ud, 3),
    SCRATCHLOC "%scratchloc" Shape::Elements(Type::Uq, 1),
    SLM "%slm" Shape::State(VariableKind::Surface),
    T1 "T1" Shape::State(VariableKind::Surface),
    T2 "T2" Shape::State(VariableKind::Surface),
    TSS "TSS" Shape::State(VariableKind::Surface),
    BSS "%bss" Shape::State(VariableKind::Surface),
    SCRATCH "%scratch" Shape::State(VariableKind::Surface),
    BINDLESS_SAMPLER "S31" Shape::State(VariableKind::Sampler),
}

impl VarId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn predefined_name(self) -> Option<&'static str> {
        PREDEFINED.get(self.index()).map(|(name, _)| *name)
    }
}

/// The variables that every function starts with, in the order of their ids.
pub(super) fn predefined(platform: Platform) -> impl Iterator<Item = Variable> {
    let grf = platform.grf_bytes();
    PREDEFINED.iter().map(move |(_, shape)| match *shape {
        Shape::Elements(ty, count) => Variable::general(ty, count, ty.bytes()),
        Shape::Registers(count) => Variable::general(Type::Ud, count * grf / 4, grf),
        Shape::State(kind) => Variable::special(kind, 1),
    })
}

pub(super) fn prefix(kind: VariableKind) -> &'static str {
    match kind {
        VariableKind::General => "V",
        VariableKind::Predicate => "P",
        VariableKind::Address => "A",
        VariableKind::Surface => "T",
        // `S31` is taken.
        VariableKind::Sampler => "SM",
    }
}
