//! The table of what each message does, and the words that it is stated in.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::formula;
use super::tokens::{camel_word, optional, terms};
use crate::machine::model::{Behaviour, Machine, Opcode};
use crate::machine::vocabulary::{FIELD_ROLES, KINDS, ROLES, SETTINGS, STATES, Value, WORD_LISTS};

pub(super) fn generate(machine: &Machine) -> TokenStream {
    let role = terms("Role", ROLES.iter().copied());
    let kind = terms("Kind", KINDS.iter().map(|kind| (kind.name, kind.docs)));
    let lists = WORD_LISTS.iter().map(|list| terms(&list.name.to_upper_camel_case(), list.words.iter().copied()));
    let (settings, glossary, count) = (settings(), glossary(machine), machine.opcodes.len());
    let rows = machine.opcodes.iter().map(|opcode| row(machine, opcode));
    quote! {
        /// What an operand or a field is for.
        #role
        /// What a message does.
        #kind
        #(#lists)*
        #settings
        #glossary

        pub static STATEMENTS: [Statement; #count] = [#(#rows),*];
    }
}

fn settings() -> TokenStream {
    let names: Vec<_> = SETTINGS.iter().map(|(name, ..)| format_ident!("{name}")).collect();
    let docs = SETTINGS.iter().map(|(.., docs)| docs);
    let typed = SETTINGS.iter().map(|(_, value, _)| match *value {
        Value::Number(default) => (quote!(i64), quote!(#default)),
        Value::Derived => (quote!(Option<i64>), quote!(None)),
        Value::Flag(default) => (quote!(bool), quote!(#default)),
        Value::Word(list) => {
            let list = camel_word(list);
            (quote!(#list), quote!(<#list as strum::VariantArray>::VARIANTS[0]))
        }
    });
    let (types, defaults): (Vec<_>, Vec<_>) = typed.unzip();
    quote! {
        /// How one instruction does what its kind does.
        #[derive(Clone, Copy, Debug)]
        pub struct Settings { #(#[doc = #docs] pub #names: #types),* }

        const DEFAULTS: Settings = Settings { #(#names: #defaults),* };
    }
}

fn row(machine: &Machine, opcode: &Opcode) -> TokenStream {
    let [operands, fields] = [false, true].map(|of_fields| {
        let roles = opcode.roles.iter().filter(|(role, _)| FIELD_ROLES.contains(&ROLES[*role].0) == of_fields);
        let (roles, places): (Vec<_>, Vec<usize>) = roles.map(|&(role, at)| (camel_word(ROLES[role].0), at)).unzip();
        quote!(&[#((Role::#roles, #places)),*])
    });
    let behaviour = optional(opcode.behaviour.as_ref().map(|it| behaviour(machine, opcode, it)));
    quote!(Statement { operands: #operands, fields: #fields, behaviour: #behaviour })
}

fn behaviour(machine: &Machine, opcode: &Opcode, behaviour: &Behaviour) -> TokenStream {
    let kind = camel_word(KINDS[behaviour.kind].name);
    let rest = behaviour.rest.iter().map(|(role, condition)| {
        let role = optional(role.map(|role| camel_word(ROLES[role].0)).map(|role| quote!(Role::#role)));
        let condition = optional(condition.as_ref().map(|it| formula::with_text(machine, opcode, it)));
        quote!((#role, #condition))
    });
    let values = behaviour.settings.iter().map(|(setting, (expression, _))| {
        let (name, code) =
            (format_ident!("{}", SETTINGS[*setting].0), formula::code(machine, &opcode.fields, expression));
        if matches!(SETTINGS[*setting].1, Value::Derived) { quote!(#name: Some(#code)) } else { quote!(#name: #code) }
    });
    let texts = behaviour.settings.iter().map(|(setting, (_, text))| format!("{} = {text}", SETTINGS[*setting].0));
    quote!(Behaviour {
        kind: Kind::#kind, rest: &[#(#rest),*], texts: &[#(#texts),*],
        settings: |form, platform| Ok(Settings { #(#values,)* ..DEFAULTS })
    })
}

fn glossary(machine: &Machine) -> TokenStream {
    let owned = |terms: &[(&str, &str)]| terms.iter().map(|&(word, docs)| (word.into(), docs.into())).collect();
    let list = |what, words: &str| if words.is_empty() { String::new() } else { format!(". {what}: `{words}`") };
    let kinds = KINDS.iter().map(|kind| {
        let (roles, settings) = (list("Roles", kind.roles.unwrap_or("")), list("Settings", kind.settings));
        (kind.name.to_owned(), format!("{}{roles}{settings}", kind.docs))
    });
    let settings = SETTINGS.iter().map(|&(name, value, docs)| {
        let ty = match value {
            Value::Number(default) => format!("A number, {default} by default"),
            Value::Derived => "A number".to_owned(),
            Value::Flag(default) => format!("A condition, {default} by default"),
            Value::Word(list) => format!("A word of `{list}`"),
        };
        (name.to_owned(), format!("{docs}. {ty}"))
    });
    let mut sections: Vec<(String, Vec<(String, String)>)> = vec![
        ("Kinds".into(), kinds.collect()),
        ("Roles".into(), owned(ROLES)),
        ("Settings".into(), settings.collect()),
    ];
    for (index, list) in WORD_LISTS.iter().enumerate() {
        let mut rows: Vec<(String, String)> = owned(list.words);
        for map in machine.word_maps.iter().filter(|map| map.list == index) {
            let enumeration = &machine.enums[map.enumeration];
            for (at, variant) in enumeration.variants.iter().enumerate() {
                let Some(word) = map.word(at) else { continue };
                let lead = if rows[word].1 == list.words[word].1 { ". For" } else { "," };
                rows[word].1 += &format!("{lead} `{}.{}`", enumeration.name.text, variant.name.text);
            }
        }
        sections.push((format!("Words of `{}`", list.name), rows));
    }
    sections.push(("State in effects".into(), owned(STATES)));
    let sections = sections.into_iter().map(|(title, rows)| {
        let (words, docs): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        quote!((#title, &[#((#words, #docs)),*]))
    });
    quote! {
        /// For the reference: each list's title, and its words with their meanings.
        pub static GLOSSARY: &[(&str, &[(&str, &str)])] = &[#(#sections),*];
    }
}
