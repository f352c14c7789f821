//! A rule as flat lists of tests: one list for each order of commuting operands and each group of types.

use std::collections::BTreeMap;

use super::grammar::Number;
use super::pattern::{Form, Pattern};
use super::platforms::Platforms;
use super::signature::Declarations;
use super::types::{Class, Instance, Scalars, members};

/// The operand indices that lead from the matched value to another.
pub(super) type Path = Vec<usize>;

#[derive(Clone, PartialEq)]
pub(super) enum Test {
    Operation(Path, usize),
    Once(Path),
    Flag(Path, String),
    Constant(Path),
    Range(Path, i128, i128),
    Literal(Path, Number),
    Same(Path, Path),
    Predicate(usize, Vec<Path>, bool),
}

#[derive(Clone, Default)]
pub(super) struct Candidate {
    /// A test comes after those of the operations above its path.
    pub tests: Vec<Test>,
    /// The class at every path of the pattern.
    pub classes: Vec<(Path, Class)>,
    /// The types that each class may have.
    pub types: Instance,
    pub platforms: Platforms,
    /// Where each of the rule's names is bound.
    pub bindings: BTreeMap<usize, Path>,
}

/// The pattern with its commuting operands in every order. The rewriter keeps constants on the right.
pub(super) fn orders(pattern: &Pattern, declarations: &Declarations) -> Vec<Pattern> {
    let Form::Operation { signature, flags, once, operands } = &pattern.form else { return vec![pattern.clone()] };
    let mut lists: Vec<Vec<Pattern>> = vec![Vec::new()];
    for operand in operands {
        let choices = orders(operand, declarations);
        lists = lists
            .iter()
            .flat_map(|list| choices.iter().map(|last| [list, std::slice::from_ref(last)].concat()))
            .collect();
    }
    if declarations.signatures[*signature].commutes {
        let is_constant = |operand: &Pattern| matches!(operand.form, Form::Constant(_) | Form::Literal(_));
        for mut list in lists.clone() {
            list.swap(0, 1);
            lists.push(list);
        }
        lists.retain(|list| !is_constant(&list[0]) || is_constant(&list[1]));
    }
    let form = |operands| Form::Operation { signature: *signature, flags: flags.clone(), once: *once, operands };
    lists.into_iter().map(|operands| Pattern { form: form(operands), ..pattern.clone() }).collect()
}

impl Candidate {
    pub fn flatten(&mut self, pattern: &Pattern, path: &mut Path) {
        self.classes.push((path.clone(), pattern.class));
        match &pattern.form {
            Form::Any => {}
            Form::Constant(None) => self.tests.push(Test::Constant(path.clone())),
            Form::Constant(Some((low, high))) => self.tests.push(Test::Range(path.clone(), *low, *high)),
            Form::Literal(number) => self.tests.push(Test::Literal(path.clone(), *number)),
            Form::Operation { signature, flags, once, operands } => {
                self.tests.push(Test::Operation(path.clone(), *signature));
                self.tests.extend(once.then(|| Test::Once(path.clone())));
                self.tests.extend(flags.iter().map(|flag| Test::Flag(path.clone(), flag.clone())));
                for (index, operand) in operands.iter().enumerate() {
                    path.push(index);
                    self.flatten(operand, path);
                    path.pop();
                }
            }
        }
        if let Some(binding) = pattern.binding {
            let first = self.bindings.entry(binding).or_insert_with(|| path.clone());
            if first != path {
                self.tests.push(Test::Same(first.clone(), path.clone()));
            }
        }
    }

    pub fn types_at(&self, path: &Path) -> Option<Scalars> {
        self.classes.iter().find(|(other, _)| other == path).map(|&(_, class)| self.types[class])
    }

    /// Whether whatever passes these tests passes those of `other`, types and platforms aside.
    pub fn implies(&self, other: &Self) -> bool {
        other.tests.iter().all(|weak| self.tests.iter().any(|strong| strong.implies(weak)))
    }

    /// Whether `other` takes every type that `types` gives this one's classes.
    pub fn types_within(&self, types: &Instance, other: &Self) -> bool {
        self.classes.iter().all(|(path, class)| other.types_at(path).is_none_or(|wider| types[*class] & !wider == 0))
    }

    /// Whether some value on some platform may match both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let shares_types = |(path, class): &(Path, Class)| {
            other.types_at(path).is_none_or(|theirs| members(theirs & self.types[*class]).next().is_some())
        };
        self.platforms & other.platforms != 0
            && self.classes.iter().all(shares_types)
            && !self.tests.iter().any(|a| other.tests.iter().any(|b| a.excludes(b) || b.excludes(a)))
    }
}

impl Test {
    /// The path and the bounds of a test that only a constant passes.
    fn constant_bounds(&self) -> Option<(&Path, Option<(i128, i128)>)> {
        match self {
            Self::Constant(path) | Self::Literal(path, Number::Float(_)) => Some((path, None)),
            Self::Range(path, low, high) => Some((path, Some((*low, *high)))),
            Self::Literal(path, Number::Integer(value)) => Some((path, Some((*value, *value)))),
            _ => None,
        }
    }

    fn implies(&self, weak: &Self) -> bool {
        self == weak
            || match (self.constant_bounds(), weak) {
                (Some((path, _)), Self::Constant(other)) => path == other,
                (Some((path, Some((low, high)))), Self::Range(other, least, most)) => {
                    path == other && *least <= low && high <= *most
                }
                _ => false,
            }
    }

    fn excludes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Operation(a, x), Self::Operation(b, y)) => a == b && x != y,
            (Self::Operation(a, _), _) => other.constant_bounds().is_some_and(|(b, _)| a == b),
            (Self::Literal(a, x), Self::Literal(b, y)) => a == b && x != y,
            (Self::Predicate(p, a, x), Self::Predicate(q, b, y)) => p == q && a == b && x != y,
            _ => match (self.constant_bounds(), other.constant_bounds()) {
                (Some((a, Some((_, high)))), Some((b, Some((low, _))))) => a == b && high < low,
                _ => false,
            },
        }
    }
}
