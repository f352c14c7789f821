//! `descriptor` and `section`: the bits that name a message and hold its fields, and the order of its payload.

use proc_macro2::TokenStream;
use quote::quote;

use super::bits::{Bits, Owners};
use super::family::Encoding;
use super::grammar::{Node, Rule, number};
use super::pool::Pool;
use crate::diagnostic::Diagnostic;
use crate::machine::generate::camel;
use crate::machine::model::{Enumeration, FieldKind, Machine, Opcode, find, position};
use crate::source::Name;

/// The descriptor, the extended one, the dword of `a0` that stands for that, two qwords of the scalar register, and a
/// header's eight dwords.
const WORDS: usize = FIRST_OF_HEADER + 8;
const FIRST_OF_HEADER: usize = 5;
const MOST_DEPTH: usize = 8;

type Used = [Owners; WORDS];

struct Checker<'a> {
    encoding: &'a Encoding<'a>,
    machine: &'a Machine,
    message: &'a Opcode,
    pool: &'a mut Pool,
}

/// A slice of `Descriptor`s.
pub(super) fn generate(encoding: &Encoding, machine: &Machine, pool: &mut Pool) -> Result<TokenStream, Diagnostic> {
    let mut rows = Vec::new();
    for (name, node) in encoding.all(Rule::descriptor) {
        let message = &machine.opcodes[find(&machine.opcodes, name)?];
        let checked = Checker { encoding, machine, message, pool }.parts(&node.child(2), 0);
        let (parts, used) = checked.map_err(|error| error.label(name.span, "in this descriptor"))?;
        let header = used[FIRST_OF_HEADER..].iter().map(|owners| owners.0.iter().fold(0, |all, it| all | it.0 as u32));
        let opcode = camel(name);
        rows.push(quote!(Descriptor { opcode: Opcode::#opcode, parts: #parts, header_bits: [#(#header),*] }));
    }
    let constant = pool.slice(quote!(Descriptor), &rows);
    Ok(quote!(#constant))
}

/// Each shared function with its number, from the `codes` that are called `units`.
pub(super) fn units(encoding: &Encoding, machine: &Machine) -> Result<Vec<TokenStream>, Diagnostic> {
    let entries = encoding.get(Rule::codes, "units").into_iter().flat_map(|codes| codes.all(Rule::code));
    let pair = |entry: Node| {
        let (unit, code) = (unit(&entry.child(0).name(), machine)?, number(&entry.child(1)) as u8);
        Ok(quote!((#unit, #code)))
    };
    entries.map(pair).collect()
}

fn unit(name: &Name, machine: &Machine) -> Result<TokenStream, Diagnostic> {
    let units = find(&machine.enums, &Name { text: "shared_function".into(), span: name.span })?;
    let variant = find(&machine.enums[units].variants, name).map(|_| camel(name))?;
    Ok(quote!(SharedFunction::#variant))
}

fn claim(used: &mut Used, more: Used) -> Result<(), Diagnostic> {
    used.iter_mut().zip(more).try_for_each(|(own, more)| own.claim(more))
}

/// The word and the bits of a `place`.
fn place(node: &Node, used: &mut Used, encoding: &Encoding) -> Result<(usize, Bits), Diagnostic> {
    let word = match node.get(Rule::word).map(|word| word.string()).as_deref() {
        None => 0,
        Some("extended") => 1,
        Some("a0") => 2,
        Some("base") => 3,
        Some("state") => 4,
        Some(header) => FIRST_OF_HEADER + usize::from(header.as_bytes()[header.len() - 1] - b'0'),
    };
    let marks = encoding.all(Rule::native).flat_map(|(_, node)| node.all(Rule::marks)).flat_map(|it| it.children());
    let is_wide = word == 0 && { marks }.any(|mark| mark.name().text == "wide");
    let width = if is_wide || matches!(word, 3 | 4) { u64::BITS } else { u32::BITS };
    let bits = Bits::check(&node.get(Rule::bits).expect("a place has bits"), width)?;
    used[word].claim(Owners::of(&bits))?;
    Ok((word, bits))
}

impl<'a> Checker<'a> {
    fn parts(&mut self, node: &Node, depth: usize) -> Result<(TokenStream, Used), Diagnostic> {
        if depth > MOST_DEPTH {
            return Err(node.error("a section cannot contain itself"));
        }
        let (mut parts, mut used) = (Vec::new(), Used::default());
        for part in node.children() {
            match part.rule() {
                Rule::with => {
                    for name in part.children() {
                        let (inner, more) =
                            self.parts(&self.encoding.find(Rule::section, &name.name())?.child(2), depth + 1)?;
                        claim(&mut used, more)?;
                        parts.push(quote!(Part::With(#inner)));
                    }
                }
                Rule::alternatives => {
                    let (mut cases, mut either) = (Vec::new(), Used::default());
                    for case in part.children() {
                        let (inner, more) = self.parts(&case, depth)?;
                        either.iter_mut().zip(more).for_each(|(own, more)| own.allow(more));
                        cases.push(inner);
                    }
                    claim(&mut used, either)?;
                    parts.push(quote!(Part::Either(&[#(#cases),*])));
                }
                _ => parts.push(self.part(&part, &mut used)?),
            }
        }
        let constant = self.pool.slice(quote!(Part), &parts);
        Ok((quote!(#constant), used))
    }

    fn part(&mut self, node: &Node, used: &mut Used) -> Result<TokenStream, Diagnostic> {
        let operand = |name: &Node| find(&self.message.operands, &name.name());
        Ok(match node.rule() {
            Rule::to => unit(&node.child(0).name(), self.machine).map(|unit| quote!(Part::To(#unit)))?,
            Rule::stated | Rule::free => {
                let (word, bits) = place(&node.child(0), used, self.encoding)?;
                let (mask, value) = (bits.mask() as u64, node.get(Rule::number).map(|it| bits.place(&it)).transpose()?);
                let (value, kind) =
                    (value.unwrap_or(0) as u64, if node.rule() == Rule::free { quote!(Free) } else { quote!(Fixed) });
                quote!(Part::#kind { word: #word, mask: #mask, value: #value })
            }
            Rule::header => quote!(Part::Header),
            Rule::bindless => operand(&node.child(0)).map(|operand| quote!(Part::Bindless(#operand)))?,
            Rule::held => {
                let (operand, dword) = (operand(&node.child(0))?, number(&node.child(1)).min(7));
                quote!(Part::Held { operand: #operand, dword: #dword })
            }
            Rule::returns => {
                let (operand, is_trimmed) = (operand(&node.child(0))?, node.get(Rule::trimmed).is_some());
                quote!(Part::Returns { operand: #operand, is_trimmed: #is_trimmed })
            }
            Rule::sends => {
                let sent = |sent: Node| {
                    let (is_optional, starts_second) =
                        (sent.get(Rule::optional).is_some(), sent.get(Rule::then).is_some());
                    let operand = operand(&sent.get(Rule::name).expect("it names an operand"))?;
                    Ok(quote!(Sent { operand: #operand, is_optional: #is_optional, starts_second: #starts_second }))
                };
                let sent = node.children().map(sent).collect::<Result<Vec<_>, Diagnostic>>()?;
                quote!(Part::Sends(&[#(#sent),*]))
            }
            Rule::constant => {
                let (target, values) = self.target(&node.child(0).name())?;
                let value = value(values, &node.child(1))?;
                quote!(Part::Constant { target: #target, value: #value })
            }
            _ => {
                let ((target, values), (word, bits)) =
                    (self.target(&node.child(0).name())?, place(&node.child(1), used, self.encoding)?);
                let codes = self.codes(node, values, &bits)?;
                let (is_signed, is_inverted) = (node.get(Rule::signed).is_some(), node.get(Rule::inverted).is_some());
                let plus = node.get(Rule::plus).map_or(0, |plus| i64::from(number(&plus.child(0))));
                quote!(Part::Value(Value {
                    target: #target, word: #word, bits: #bits, codes: #codes,
                    is_signed: #is_signed, is_inverted: #is_inverted, plus: #plus,
                }))
            }
        })
    }

    /// What gets a value, and its enum.
    fn target(&self, path: &Name) -> Result<(TokenStream, Option<&'a Enumeration>), Diagnostic> {
        let Opcode { operands, fields, .. } = self.message;
        let sized = path.text.strip_suffix(".bytes").and_then(|name| position(operands, name));
        Ok(match (path.text.as_str(), sized, position(operands, &path.text)) {
            ("lanes", ..) => (quote!(Target::Lanes), None),
            ("lane_per_dword", ..) => (quote!(Target::LanePerDword), None),
            ("answered", ..) => (quote!(Target::Answered), None),
            ("least_lanes", ..) => (quote!(Target::LeastLanes), None),
            ("origin", ..) => (quote!(Target::Origin), None),
            (_, Some(operand), _) => (quote!(Target::ElementBytes(#operand)), None),
            (_, _, Some(operand)) => (quote!(Target::Operand(#operand)), None),
            _ => {
                let index = find(fields, path)?;
                let values =
                    if let FieldKind::Enum(at) = fields[index].kind { Some(&self.machine.enums[at]) } else { None };
                (quote!(Target::Field(#index)), values)
            }
        })
    }

    /// Each value with its code, from `codes` or from an attribute of the enum.
    fn codes(&mut self, node: &Node, values: Option<&Enumeration>, bits: &Bits) -> Result<TokenStream, Diagnostic> {
        let Some(name) = node.get(Rule::coded).map(|coded| coded.child(0).name()) else {
            return values.map_or(Ok(quote!(&[])), |it| {
                Err(node.child(0).error(format!("a `{}` needs `as CODES`", it.name.text)))
            });
        };
        let attribute =
            values.and_then(|values| values.attributes.iter().position(|(other, _)| other.text == name.text));
        let pairs: Vec<(i64, u32)> = match values.zip(attribute) {
            Some((values, at)) => {
                (0..).zip(&values.variants).filter_map(|(index, it)| Some((index, it.values[at].number()?))).collect()
            }
            None => {
                let pair = |entry: Node| {
                    bits.place(&entry.child(1))
                        .and_then(|_| Ok((value(values, &entry.child(0))?, number(&entry.child(1)))))
                };
                self.encoding.find(Rule::codes, &name)?.all(Rule::code).map(pair).collect::<Result<_, _>>()?
            }
        };
        let pairs: Vec<_> = pairs
            .into_iter()
            .map(|(value, code)| (value, u64::from(code)))
            .map(|(value, code)| quote!((#value, #code)))
            .collect();
        let constant = self.pool.slice(quote!((i64, u64)), &pairs);
        Ok(quote!(#constant))
    }
}

fn value(values: Option<&Enumeration>, node: &Node) -> Result<i64, Diagnostic> {
    match (values, node.rule()) {
        (Some(values), _) => Ok(find(&values.variants, &node.name())? as i64),
        (None, Rule::number) => Ok(number(node).into()),
        (None, _) => Err(node.error("type mismatch: expected a number")),
    }
}
