//! `term` and `restriction`: formulas about one instruction.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::family::Encoding;
use super::fields::Fields;
use super::grammar::{self, number};
use super::pool::Pool;
use crate::diagnostic::Diagnostic;
use crate::machine::expression::{Extension, Scope, Sort, Typed};
use crate::machine::generate::{camel, formula_code, optional, snake};
use crate::machine::grammar::{Grammar, Node, Rule};
use crate::machine::model::{Expression, LiteralKind, Machine, find, position};
use crate::source::Name;

/// The terms that the Rust reads, each with its enum, or else a number. One that is not stated is 0.
const KNOWN_TERMS: [(&str, Option<&str>); 26] = [
    ("pipe", Some("pipe")),
    ("inferred_pipe", Some("pipe")),
    ("latency", None),
    ("occupancy", None),
    ("reading_cycles", None),
    ("predicate_bits", None),
    ("late_reads", None),
    ("merged_bytes", None),
    ("can_be_overtaken", None),
    ("can_overtake", None),
    ("last_payload_register", None),
    ("last_unit", None),
    ("refuses_extended", None),
    ("sampler_registers", None),
    ("local_surface", None),
    ("stateless_surface", None),
    ("kept_sources", None),
    ("refused_sources", None),
    ("drains_pipes", None),
    ("is_awaited", None),
    ("whole_registers", None),
    ("link_bytes", None),
    ("implicit_accumulator", None),
    ("response_length", None),
    ("payload_length", None),
    ("second_payload_length", None),
];

/// A function, the number of its operands, and its result.
type Term = (Ident, usize, Sort);

/// The formulas of one encoding.
pub(super) struct Formulas<'a> {
    pub encoding: &'a Encoding<'a>,
    pub fields: &'a Fields<'a>,
    pub machine: &'a Machine,
    /// Of all encodings.
    pub opcodes: &'a [(Name, String)],
    pub pool: RefCell<&'a mut Pool>,
    /// One that is being checked has none yet.
    pub terms: RefCell<HashMap<String, Option<Term>>>,
}

/// A place in a formula, with the operands that have a name of their own there.
struct Within<'f, 'a> {
    formulas: &'f Formulas<'a>,
    bound: Vec<String>,
}

/// The whole of a definition that holds formulas.
pub(super) fn parse<'a>(head: &grammar::Node<'a>, rule: Rule) -> Result<Node<'a>, Diagnostic> {
    Ok(Node { item: head.item, pair: head.item.parse::<Grammar, _>(rule)? })
}

impl Formulas<'_> {
    /// A function of an instruction and a platform.
    pub fn function(&self, formula: &Node, sort: Sort) -> Result<Ident, Diagnostic> {
        let within = Within { formulas: self, bound: Vec::new() };
        Ok(within.function(&within.scope().check(formula, sort)?, sort))
    }

    /// The functions of the checked terms that give a number and take no operand.
    pub fn numbers(&self) -> BTreeMap<String, Ident> {
        let number = |(name, term): (&String, &Option<Term>)| match term {
            Some((function, 0, Sort::Number)) => Some((name.clone(), function.clone())),
            _ => None,
        };
        self.terms.borrow().iter().filter_map(number).collect()
    }

    /// The members of `Encoding` that are terms and restrictions.
    pub fn generate(&self) -> Result<TokenStream, Diagnostic> {
        self.encoding.all(grammar::Rule::term).try_for_each(|(name, _)| self.term(name).map(drop))?;
        let mut members = TokenStream::new();
        for (word, values) in KNOWN_TERMS {
            let (member, wanted) = (format_ident!("{word}"), values.and_then(|it| position(&self.machine.enums, it)));
            let Some(name) = self.encoding.get(grammar::Rule::term, word).map(|node| node.child(1).name()) else {
                members.extend(quote!(#member: |_, _| 0,));
                continue;
            };
            match self.term(&name)? {
                (function, 0, sort) if sort == wanted.map_or(Sort::Number, Sort::Enum) => {
                    members.extend(quote!(#member: #function,))
                }
                _ => {
                    return Err(Diagnostic::new(
                        name.span,
                        format!("type mismatch: `{word}` is a {}", values.unwrap_or("number")),
                    ));
                }
            }
        }
        let restriction = |(name, head): &(Name, grammar::Node), rule| {
            let node = parse(head, rule)?;
            let (holds, source) = (
                self.function(&node.child(2), Sort::Boolean)?,
                node.get(Rule::string).expect("it has a source").string(),
            );
            let ends = |stretch: Node| {
                stretch.children().map(|end| self.function(&end, Sort::Boolean)).collect::<Result<Vec<_>, _>>()
            };
            let stretch = optional(node.get(Rule::stretch).map(ends).transpose()?.map(|ends| {
                let (opens, closes) = (optional(ends.iter().rev().nth(1)), ends.last());
                quote!((#opens, #closes))
            }));
            let (name, text) = (&name.text, head.item.docs.replace('\n', " "));
            Ok(quote!(Restriction { name: #name, text: #text, source: #source, holds: #holds, stretch: #stretch }))
        };
        let list = |kind, rule| {
            let rows = self.encoding.all(kind).map(|it| restriction(it, rule)).collect::<Result<Vec<_>, Diagnostic>>();
            rows.map(|rows| self.pool.borrow_mut().slice(quote!(Restriction), &rows))
        };
        let restrictions = list(grammar::Rule::restriction, Rule::restriction)?;
        let precautions = list(grammar::Rule::precaution, Rule::precaution)?;
        let mut plain = Vec::new();
        for (_, head) in self.encoding.all(grammar::Rule::restriction) {
            let node = parse(head, Rule::restriction)?;
            plain.extend(node.get(Rule::stretch).is_none().then(|| self.function(&node.child(2), Sort::Boolean)));
        }
        let plain = plain.into_iter().collect::<Result<Vec<_>, _>>()?;
        let whole = quote!((it: &Instruction, platform: Platform) -> bool { true #(&& #plain(it, platform))* });
        let whole = self.pool.borrow_mut().function(whole);
        Ok(quote!(#members restrictions: #restrictions, precautions: #precautions, keeps_restrictions: #whole))
    }

    fn term(&self, name: &Name) -> Result<Term, Diagnostic> {
        if let Some(known) = self.terms.borrow().get(&name.text) {
            return known.clone().ok_or_else(|| Diagnostic::new(name.span, "a term cannot use itself"));
        }
        self.terms.borrow_mut().insert(name.text.clone(), None);
        let node = parse(self.encoding.find(grammar::Rule::term, name)?, Rule::term)?;
        let within = Within { formulas: self, bound: node.names().into_iter().map(|name| name.text).collect() };
        let formula = node.get(Rule::expression).expect("a term has a formula");
        let (expression, sort) = match node.get(Rule::parent) {
            Some(values) => {
                let sort = Sort::Enum(find(&self.machine.enums, &values.child(0).name())?);
                (within.scope().check(&formula, sort)?, sort)
            }
            None => within.scope().atom(&formula, None)?,
        };
        let term = (within.function(&expression, sort), within.bound.len(), sort);
        self.terms.borrow_mut().insert(name.text.clone(), Some(term.clone()));
        Ok(term)
    }
}

fn bound_name(index: usize) -> Ident {
    format_ident!("operand_{index}")
}

impl Within<'_, '_> {
    fn scope(&self) -> Scope<'_> {
        Scope { machine: self.formulas.machine, operands: &[], fields: &[], extension: Some(self) }
    }

    fn function(&self, expression: &Expression, sort: Sort) -> Ident {
        let (operands, body) =
            ((0..self.bound.len()).map(bound_name), formula_code(self.formulas.machine, &[], expression));
        let result = if sort == Sort::Boolean { quote!(bool) } else { quote!(i64) };
        let rest = quote!((it: &Instruction, platform: Platform, #(#operands: &Operand),*) -> #result { #body });
        self.formulas.pool.borrow_mut().function(rest)
    }

    fn operand(&self, node: &Node) -> Result<TokenStream, Diagnostic> {
        let name = node.name();
        match self.bound.iter().rposition(|bound| *bound == name.text).map(bound_name) {
            Some(bound) => Ok(quote!(#bound)),
            None => Fields::find_operand(&name).map(|index| quote!((&it.operands[#index]))),
        }
    }

    /// `path` names the field, as if of `dst` where `owner` is an operand.
    fn field(
        &self,
        owner: TokenStream,
        path: &Name,
        attribute: Option<Name>,
    ) -> Result<(TokenStream, Sort), Diagnostic> {
        let (_, field) = self.formulas.fields.find(path)?;
        let member = snake(&field.name);
        let (Some(values), Some(name)) = (field.values, &attribute) else {
            return match position(&self.formulas.machine.enums, &field.ty).filter(|_| field.values.is_some()) {
                _ if attribute.is_some() => Err(Diagnostic::new(path.span, "only an enum has attributes")),
                None if field.ty == "flag" => Ok((quote!(#owner.#member), Sort::Boolean)),
                values => Ok((quote!((#owner.#member as i64)), values.map_or(Sort::Number, Sort::Enum))),
            };
        };
        let (known, function) = (values.attributes.iter().map(|(name, _)| name.text.as_str()), snake(name));
        match values.attributes.iter().find(|(other, _)| other.text == name.text) {
            Some((_, LiteralKind::Boolean)) => Ok((quote!(#owner.#member.#function()), Sort::Boolean)),
            Some(_) => Ok((quote!(i64::from(#owner.#member.#function())), Sort::Number)),
            None => Err(Diagnostic::unknown("attribute", name, known)),
        }
    }

    fn apply(&self, name: &Name, arguments: &[Node]) -> Result<(TokenStream, Sort), Diagnostic> {
        let (function, count, sort) = self.formulas.term(name)?;
        if count != arguments.len() {
            return Err(Diagnostic::new(name.span, format!("`{}` takes {count} operands", name.text)));
        }
        let operands = arguments.iter().map(|operand| self.operand(operand)).collect::<Result<Vec<_>, _>>()?;
        Ok((quote!(#function(it, platform, #(#operands),*)), sort))
    }

    fn name(&self, name: &Name, hint: Option<Sort>) -> Result<Option<(TokenStream, Sort)>, Diagnostic> {
        let Formulas { encoding, fields, machine, opcodes, .. } = self.formulas;
        Ok(Some(match hint {
            Some(Sort::Enum(values)) if position(&machine.enums[values].variants, &name.text).is_some() => {
                return Ok(None);
            }
            _ if name.text == "opcode" => (quote!((it.opcode as i64)), Sort::Opcode),
            Some(Sort::Opcode) => {
                let known = opcodes.iter().map(|(name, _)| name.text.as_str());
                let index = known
                    .clone()
                    .position(|it| it == name.text)
                    .ok_or_else(|| Diagnostic::unknown("instruction", name, known))? as i64;
                (quote!(#index), Sort::Opcode)
            }
            _ if encoding.get(grammar::Rule::term, &name.text).is_some() => self.apply(name, &[])?,
            _ if fields.find(name).is_ok() => self.field(quote!(it), name, None)?,
            _ => return Ok(None),
        }))
    }

    fn call(&self, name: &Name, arguments: &[Node]) -> Result<Option<(TokenStream, Sort)>, Diagnostic> {
        let encoding = self.formulas.encoding;
        Ok(Some(match (name.text.as_str(), arguments) {
            (quantifier @ ("any" | "all" | "most"), [formula]) => {
                let inner = Within { formulas: self.formulas, bound: [&self.bound[..], &["src".into()]].concat() };
                let sort = if quantifier == "most" { Sort::Number } else { Sort::Boolean };
                let body = formula_code(self.formulas.machine, &[], &inner.scope().check(formula, sort)?);
                let (source, method) = (bound_name(self.bound.len()), snake(name));
                match sort {
                    Sort::Number => (quote!(it.sources().map(|#source| #body).max().unwrap_or(0)), sort),
                    _ => (quote!(it.sources().#method(|#source| #body)), sort),
                }
            }
            ("within", [operand, file]) => {
                let (operand, file) = (self.operand(operand)?, encoding.find(grammar::Rule::register, &file.name())?);
                let numbers: Vec<_> = file.all(grammar::Rule::number).map(|it| number(&it)).collect();
                let (first, last) = (numbers[0], numbers[numbers.len() - 1]);
                (
                    quote!((#operand.place == OperandPlace::Architecture && (#first..=#last).contains(&#operand.number))),
                    Sort::Boolean,
                )
            }
            ("has_layout", [layout]) => {
                let layout = layout.name();
                encoding.find(grammar::Rule::layout, &layout)?;
                let natives =
                    encoding.all(grammar::Rule::native).filter(|(_, it)| it.child(2).name().text == layout.text);
                let opcodes = natives.map(|(name, _)| camel(name));
                (quote!([#(NativeOpcode::#opcodes),*].contains(&it.opcode)), Sort::Boolean)
            }
            _ if encoding.get(grammar::Rule::term, &name.text).is_some() => self.apply(name, arguments)?,
            _ => return Ok(None),
        }))
    }
}

impl Extension for Within<'_, '_> {
    fn atom(&self, node: &Node, hint: Option<Sort>) -> Result<Option<Typed>, Diagnostic> {
        let parts: Vec<_> = node.children().collect();
        let found = match node.rule() {
            Rule::name => self.name(&node.name(), hint)?,
            Rule::call => self.call(&parts[0].name(), &parts[1..])?,
            Rule::attribute => {
                let path = Name { text: format!("dst.{}", parts[1].name().text), span: parts[1].span() };
                Some(self.field(self.operand(&parts[0])?, &path, parts.get(2).map(Node::name))?)
            }
            _ => None,
        };
        Ok(found.map(|(code, sort)| (Expression::Code(code), sort)))
    }
}
