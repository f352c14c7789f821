//! The scalar types of the IR, sets of them, and inference over such sets.

use super::grammar::Number;
use crate::diagnostic::Diagnostic;
use crate::source::Span;

pub(crate) const SCALARS: [(&str, u32); 9] =
    [("void", 0), ("i1", 1), ("i8", 8), ("i16", 16), ("i32", 32), ("i64", 64), ("f16", 16), ("f32", 32), ("f64", 64)];

/// A bit for each of [`SCALARS`].
pub(crate) type Scalars = u16;

pub(super) const VOID: Scalars = 1;
pub(super) const FLAG: Scalars = 0b10;
pub(super) const INTEGERS: Scalars = 0b11_1110;
pub(super) const FLOATS: Scalars = 0b1_1100_0000;

/// Each member, as a set of one.
pub(super) fn members(set: Scalars) -> impl Iterator<Item = Scalars> + Clone {
    (0..SCALARS.len()).map(|index| 1 << index).filter(move |member| set & member != 0)
}

pub(super) fn bits(scalar: Scalars) -> u32 {
    SCALARS[scalar.trailing_zeros() as usize].1
}

pub(super) fn describe(set: Scalars) -> String {
    members(set).map(|member| SCALARS[member.trailing_zeros() as usize].0).collect::<Vec<_>>().join(" | ")
}

/// The types that can hold `number`.
pub(super) fn holding(number: Number) -> Scalars {
    let Number::Integer(value) = number else { return FLOATS };
    members(INTEGERS).filter(|&scalar| (-(1 << (bits(scalar) - 1))..1 << bits(scalar)).contains(&value)).sum()
}

/// How the size of a conversion's result stands to that of its operand.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sizing {
    Narrows,
    Widens,
    Doubles,
    Reinterprets,
}

impl Sizing {
    pub fn allows(self, from: Scalars, to: Scalars) -> bool {
        match self {
            Self::Narrows => bits(to) < bits(from),
            Self::Widens => bits(to) > bits(from),
            Self::Doubles => bits(to) == 2 * bits(from),
            Self::Reinterprets => bits(to) == bits(from) && to != from,
        }
    }
}

/// A type still to be found.
pub(super) type Class = usize;

/// The type of every class.
pub(super) type Instance = Vec<Scalars>;

const MOST_INSTANCES: usize = 1 << 14;

#[derive(Clone, Default)]
pub(super) struct Inference {
    parents: Vec<Class>,
    domains: Vec<Scalars>,
    pub conversions: Vec<(Sizing, Class, Class, Span)>,
}

impl Inference {
    pub fn len(&self) -> usize {
        self.parents.len()
    }

    pub fn fresh(&mut self, domain: Scalars) -> Class {
        self.parents.push(self.len());
        self.domains.push(domain);
        self.len() - 1
    }

    /// The oldest class that must have the same type.
    pub fn root(&self, mut class: Class) -> Class {
        while self.parents[class] != class {
            class = self.parents[class];
        }
        class
    }

    pub fn domain(&self, class: Class) -> Scalars {
        self.domains[self.root(class)]
    }

    pub fn restrict(&mut self, class: Class, expected: Scalars, span: Span) -> Result<(), Diagnostic> {
        let (root, found) = (self.root(class), self.domain(class));
        if found & expected == 0 {
            let message = format!("type mismatch: expected {}, found {}", describe(expected), describe(found));
            return Err(Diagnostic::new(span, message));
        }
        self.domains[root] &= expected;
        Ok(())
    }

    pub fn unify(&mut self, found: Class, expected: Class, span: Span) -> Result<(), Diagnostic> {
        self.restrict(found, self.domain(expected), span)?;
        let domain = self.domain(found);
        let (a, b) = (self.root(found), self.root(expected));
        self.parents[a.max(b)] = a.min(b);
        self.domains[a.min(b)] = domain;
        Ok(())
    }

    pub fn admits(&self, instance: &Instance) -> bool {
        self.conversions.iter().all(|&(sizing, from, to, _)| sizing.allows(instance[from], instance[to]))
    }

    /// Every way to give each class a type. Narrows the domains to the types that occur.
    pub fn instances(&mut self, span: Span) -> Result<Vec<Instance>, Diagnostic> {
        let mut instances = vec![Vec::new()];
        for class in 0..self.len() {
            let root = self.root(class);
            let extend = |instance: &Instance| {
                let choices = if root == class { self.domains[class] } else { instance[root] };
                members(choices).map(|choice| [&instance[..], &[choice]].concat()).collect::<Vec<_>>()
            };
            instances = instances.iter().flat_map(extend).collect();
            if instances.len() > MOST_INSTANCES {
                return Err(Diagnostic::new(span, format!("this has more than {MOST_INSTANCES} typings")));
            }
        }
        instances.retain(|instance| self.admits(instance));
        if instances.is_empty() {
            return Err(Diagnostic::new(span, "type mismatch: no types fit these conversions"));
        }
        self.domains = union(&instances);
        Ok(instances)
    }
}

/// The types that each class takes in some instance.
pub(super) fn union<'a>(instances: impl IntoIterator<Item = &'a Instance>) -> Instance {
    let merge = |all: Instance, next: Instance| all.iter().zip(next).map(|(a, b)| a | b).collect();
    instances.into_iter().cloned().reduce(merge).unwrap_or_default()
}
