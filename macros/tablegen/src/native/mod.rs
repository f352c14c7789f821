//! The part of the language for machine code: instructions, their bits, their text and their compaction.

mod bits;
mod compaction;
mod descriptor;
mod family;
mod fields;
mod formula;
mod grammar;
mod layout;
mod lowering;
mod means;
mod pool;
pub(crate) mod raw;
mod text;

use std::collections::HashMap;

use bits::Owners;
use family::Encoding;
use fields::Fields;
use formula::Formulas;
use grammar::{Node, Rule, number};
use layout::Layouts;
use means::FreeMeanings;
use pool::Pool;
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::item::Item;
use crate::machine::generate::{camel, optional};
use crate::machine::model::{Machine, find};
use crate::source::Name;

const MARKS: &[&str] = &[
    "bitwise",
    "chooses",
    "jumps",
    "votes",
    "parks",
    "parks_past",
    "parks_others",
    "loops",
    "rejoins",
    "calls",
    "absolute",
    "returns",
    "reads_accumulator",
    "writes_accumulator",
    "shares",
    "halves",
    "looks_up",
    "wide",
    "far",
    "awaits",
];
const REGISTER_KINDS: [&str; 6] = ["accumulator", "address", "drained", "flag", "scalar", "state"];

pub(crate) fn keywords() -> Vec<&'static str> {
    grammar::KINDS.iter().map(|(keyword, _)| *keyword).collect()
}

/// The code of the encodings, that of their lowerings, and the body of the reference page.
pub(crate) fn compile(
    items: &[Item],
    machine: &Machine,
    free: &FreeMeanings,
    diagnostics: &mut Diagnostics,
) -> Option<([TokenStream; 2], String)> {
    let nodes = grammar::parse(items.iter().filter(|item| item.keyword != "raw_message"), diagnostics);
    let fields = Fields::check(&nodes, machine, diagnostics);
    let encodings = family::check(&nodes, diagnostics);
    if !diagnostics.is_empty() {
        return None;
    }
    let (mut pool, opcodes) = (Pool::default(), diagnostics.take(opcodes(&nodes))?);
    let mut lowering_pool = Pool::default();
    let tables = encodings.iter().map(|encoding| {
        let (pool, terms) = ((&mut pool).into(), Default::default());
        let formulas = Formulas { encoding, fields: &fields, machine, opcodes: &opcodes, pool, terms };
        Ok((generate(&formulas, free)?, lowering::generate(&formulas, &mut lowering_pool)?))
    });
    let (tables, lowerings): (Vec<_>, Vec<_>) = diagnostics.take(tables.collect::<Result<_, Diagnostic>>())?;
    let chosen = diagnostics.take(family::of_platforms(&encodings, machine))?;
    let page = reference(&nodes, &fields, &encodings) + &raw::reference(&machine.raw_messages);
    let raw = raw::generate(&machine.raw_messages);

    let (constants, structs, chosen) = (pool.code, fields.generate(), chosen.into_iter().map(optional));
    let variants = opcodes.iter().map(|(name, docs)| {
        let (variant, mnemonic) = (camel(name), &name.text);
        quote!(#[doc = #docs] #[strum(serialize = #mnemonic)] #variant)
    });
    let (layouts, indices) = (&pool.layouts, 0..pool.layouts.len());
    let code = quote! {
        pub(super) fn walk<W: Walker>(layout: usize, walker: &mut W) -> bool {
            match layout { #(#indices => #layouts(walker),)* _ => false }
        }
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumCount, strum::Display, strum::IntoStaticStr)]
        pub enum NativeOpcode { #(#variants),* }
        #structs
        #constants
        #raw
        pub(super) static ENCODINGS: &[Encoding] = &[#(#tables),*];
        pub(in crate::tables) const PLATFORM_ENCODINGS: &[Option<usize>] = &[#(#chosen),*];
    };
    let lists = lowering_pool.code;
    Some(([code, quote!(#lists pub(super) static LOWERINGS: &[&[Lowering]] = &[#(#lowerings),*];)], page))
}

/// The name and the description of each instruction of any encoding.
fn opcodes(nodes: &[Node]) -> Result<Vec<(Name, String)>, Diagnostic> {
    let mut all: Vec<(Name, String)> = Vec::new();
    for node in nodes.iter().filter(|node| node.rule() == Rule::native) {
        let name = node.child(1).name().starting_with_letter()?;
        match all.iter().find(|(other, _)| camel(other) == camel(&name)) {
            Some((first, _)) if first.text != name.text => {
                return Err(Diagnostic::duplicate("native", &name, first.span));
            }
            Some(_) => {}
            None => all.push((name, node.item.docs.clone())),
        }
    }
    Ok(all)
}

fn generate(formulas: &Formulas, free: &FreeMeanings) -> Result<TokenStream, Diagnostic> {
    let (&Formulas { encoding, fields, machine, .. }, terms) = (formulas, formulas.generate()?);
    means::check_names(formulas)?;
    let meanings = encoding.all(Rule::native).map(|(name, _)| means::of(&name.text, formulas, free));
    let (meanings, condition) = (meanings.collect::<Result<Vec<_>, _>>()?, means::of_condition(formulas, free)?);
    let pool = &mut **formulas.pool.borrow_mut();
    let (descriptors, depths) = (descriptor::generate(encoding, machine, pool)?, depths(encoding, machine)?);
    let units = descriptor::units(encoding, machine)?;
    let mut common = Owners::of(&encoding.opcode);
    common.claim(Owners::of(&encoding.compacted))?;
    let mut layouts = Layouts { encoding, fields, pool, terms: formulas.numbers(), checked: HashMap::new() };
    encoding.all(Rule::layout).try_for_each(|(name, _)| layouts.named(name).map(drop))?;
    let mut compactions = HashMap::new();
    for (name, node) in encoding.all(Rule::compaction) {
        let (constant, owners) = compaction::check(&node.child(2), encoding, layouts.pool, 0)?;
        common.clone().claim(owners)?;
        compactions.insert(&name.text, constant);
    }

    let (mut instructions, mut taken) = (Vec::new(), HashMap::new());
    let (mut by_opcode, mut by_code) = (Vec::new(), Vec::new());
    for ((name, node), means) in encoding.all(Rule::native).zip(meanings) {
        let (format, code) = (node.child(2).name(), encoding.opcode.place(&node.child(3))?);
        if let Some(first) = taken.insert(code, node.child(3).span()) {
            return Err(node.child(3).error("two instructions have this opcode").label(first, "the other"));
        }
        let layout = layouts.named(&format)?;
        common.clone().claim(layout.owners)?;
        let needs = node.get(Rule::needs).map(|needs| find(&machine.features, &needs.child(0).name())).transpose()?;
        let needs = optional(needs.map(|at| camel(&machine.features[at].name)).map(|it| quote!(Feature::#it)));
        let (opcode, compaction) = (camel(name), optional(compactions.get(&format.text)));
        let layout = layouts.pool.layout_index(layout.function);
        let (marks, index) = (marks(node, MARKS)?, instructions.len());
        by_opcode.push(quote!((NativeOpcode::#opcode as usize, #index)));
        by_code.push(quote!(#code => Some(#index)));
        instructions.push(quote! {
            Form {
                opcode: NativeOpcode::#opcode, code: #code, needs: #needs, marks: 0 #(| 1 << Mark::#marks as u32)*,
                layout: #layout, compaction: #compaction, means: #means,
            }
        });
    }
    let (opcode, compacted, registers) = (encoding.opcode.mask(), encoding.compacted.mask(), registers(encoding)?);
    Ok(quote! {
        Encoding {
            opcode: #opcode, compacted: #compacted,
            by_opcode: sparse(&[#(#by_opcode),*]),
            by_code: |code| match code { #(#by_code,)* _ => None },
            forms: &[#(#instructions),*], registers: &[#(#registers),*], depths: sparse(&[#(#depths),*]),
            condition: #condition, descriptors: #descriptors, units: &[#(#units),*], #terms,
        }
    })
}

fn depths(encoding: &Encoding, machine: &Machine) -> Result<Vec<TokenStream>, Diagnostic> {
    let depth = |(name, node): &(Name, Node)| {
        let pipes = find(&machine.enums, &Name { text: "pipe".into(), span: name.span })?;
        let (pipe, depth) = (find(&machine.enums[pipes].variants, name).map(|_| camel(name))?, number(&node.child(2)));
        Ok(quote!((Pipe::#pipe as usize, #depth)))
    };
    encoding.all(Rule::depth).map(depth).collect()
}

/// The words after a definition's `is`.
fn marks(node: &Node, known: &[&'static str]) -> Result<Vec<Ident>, Diagnostic> {
    let mark = |name: Name| match known.contains(&&*name.text) {
        true => Ok(camel(&name)),
        false => Err(Diagnostic::unknown("property", &name, known.iter().copied())),
    };
    node.all(Rule::marks).flat_map(|marks| marks.children()).map(|word| mark(word.name())).collect()
}

fn registers(encoding: &Encoding) -> Result<Vec<TokenStream>, Diagnostic> {
    let (mut registers, mut taken) = (Vec::new(), Vec::<(u32, u32, &Name)>::new());
    for (name, node) in encoding.all(Rule::register) {
        let numbers: Vec<_> = node.all(Rule::number).map(|it| number(&it)).collect();
        let (first, last, is_numbered) = (numbers[0], numbers[numbers.len() - 1], numbers.len() > 1);
        if let Some((.., other)) = taken.iter().find(|other| first <= other.1 && other.0 <= last) {
            return Err(node.child(2).error("two registers have one number").label(other.span, "the other"));
        }
        taken.push((first, last, name));
        let kind = match &marks(node, &REGISTER_KINDS)?[..] {
            [] => quote!(Plain),
            [kind] => quote!(#kind),
            _ => return Err(Diagnostic::new(name.span, "a register is of one kind")),
        };
        let name = &name.text;
        registers.push(quote! {
            RegisterFile { name: #name, numbers: #first..=#last, is_numbered: #is_numbered, kind: Kind::#kind }
        });
    }
    Ok(registers)
}

fn reference(nodes: &[Node], fields: &Fields, encodings: &[Encoding]) -> String {
    let names: String = encodings.iter().map(|it| format!(" `{}` |", it.name.text)).collect();
    let mut page = format!("## Instructions\n\n| Instruction | Layout |{names} Meaning |\n");
    page += &format!("{}|\n", "|---".repeat(encodings.len() + 3));
    for (name, docs) in opcodes(nodes).unwrap_or_default() {
        let forms: Vec<_> = encodings.iter().map(|encoding| encoding.get(Rule::native, &name.text)).collect();
        let cell = |form: &Option<&Node>| form.map_or(" |".into(), |it| format!(" {:#04x} |", number(&it.child(3))));
        let layout = forms.iter().flatten().next().map(|form| form.child(2).name().text).unwrap_or_default();
        let cells: String = forms.iter().map(cell).collect();
        page += &format!("| `{}` | `{layout}` |{cells} {} |\n", name.text, docs.replace('\n', " "));
    }
    page += &format!("\n## Fields\n\n| Field | Values | Meaning |\n|---|---|---|\n{}", fields.reference());
    page += "\n## Restrictions\n\n| Name | From | Rule |\n|---|---|---|\n";
    for node in nodes.iter().filter(|node| node.rule() == Rule::restriction) {
        let (owner, name) = (node.child(0).string(), node.child(1).string());
        page += &format!("| `{name}` | `{owner}` | {} |\n", node.item.docs.replace('\n', " "));
    }
    for encoding in encodings {
        let is_shown = |node: &&Node| {
            !matches!(node.rule(), Rule::native | Rule::table)
                && family::owner(node).is_some_and(|owner| owner.text == encoding.name.text)
        };
        let own = [&encoding.node].into_iter().chain(nodes.iter().filter(is_shown));
        let text: Vec<_> = own.map(|node| node.item.text.trim_end()).collect();
        page +=
            &format!("\n## {}\n\n{}\n\n```\n{}\n```\n", encoding.name.text, encoding.node.item.docs, text.join("\n"));
    }
    page
}
