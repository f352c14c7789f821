//! `Op`, `Intrinsic` and `ImplicitArg`, their tables, typed access to operands, and the list of rules.

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::machine::generate::{camel, camel_word, optional, snake};
use crate::machine::model::Machine;
use crate::machine::vocabulary::ROLES;
use crate::selection::model::Selection;
use crate::selection::platforms::platforms_with;
use crate::selection::rule::{Body, Lowering, Phase};
use crate::selection::signature::{Implicit, Kind, MARKS, Shape, Signature, Uniformity};
use crate::selection::tokens::{scalar, variant};
use crate::selection::types::Sizing;
use crate::source::Sources;

pub(super) fn generate(selection: &Selection, machine: &Machine, sources: &Sources) -> TokenStream {
    let signatures = &selection.declarations.signatures;
    let of_kind = |kind| signatures.iter().enumerate().filter(move |(_, signature)| signature.kind == kind);
    let variants = |kind| {
        let variants = of_kind(kind).map(|(_, signature)| (variant(signature), &signature.docs));
        variants.map(|(variant, docs)| quote!(#[doc = #docs] #variant))
    };
    let (operations, intrinsics) = (variants(Kind::Operation), variants(Kind::Intrinsic));
    let is_rust = &reaching_rust(selection);
    let infos = |kind| of_kind(kind).map(|(index, it)| info(selection, machine, index, it, is_rust[index]));
    let (operation_infos, intrinsic_infos) = (infos(Kind::Operation), infos(Kind::Intrinsic));
    let places = of_kind(Kind::Operation).zip(0u16..).map(|((_, signature), place)| {
        let variant = variant(signature);
        quote!(Self::#variant => #place)
    });
    let (last_place, intrinsic_count) = (of_kind(Kind::Operation).count() as u16, of_kind(Kind::Intrinsic).count());
    let operation_variants = of_kind(Kind::Operation).map(|(_, signature)| variant(signature));
    let by_name = of_kind(Kind::Intrinsic).map(|(_, signature)| {
        let (name, variant) = (outer_name(selection, signature), variant(signature));
        quote!(#name => Self::#variant)
    });
    let count = signatures.iter().filter(|signature| signature.is_node()).count();
    let marks = MARKS.iter().map(|mark| format_ident!("{}", mark.to_upper_camel_case()));
    let implicits = implicits(&selection.declarations.implicits);
    let rules = selection.rules.iter().map(|rule| rule_info(rule, sources));
    quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { #(#operations,)* Intrinsic(Intrinsic) }

        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::VariantArray)]
        pub enum Intrinsic { #(#intrinsics),* }

        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Mark { #(#marks),* }

        /// In the order of the numbers that stand for an `Op` in memory, so that finding one takes no branch.
        static SIGNATURES: [Signature; #count] = [#(#intrinsic_infos,)* #(#operation_infos),*];
        pub static RULES: &[RuleInfo] = &[#(#rules),*];

        impl Op {
            /// Every operation that is not an intrinsic.
            pub const CORE: &[Self] = &[#(Self::#operation_variants),*];

            #[inline(always)]
            pub fn index(self) -> usize {
                let core = #intrinsic_count + usize::from(self.place());
                if let Self::Intrinsic(intrinsic) = self { intrinsic as usize } else { core }
            }

            /// A match that only numbers the variants compiles to arithmetic. Any other becomes a jump table.
            #[inline]
            fn place(self) -> u16 {
                match self { #(#places,)* Self::Intrinsic(_) => #last_place }
            }

            #[inline(always)]
            pub fn signature(self) -> &'static Signature {
                &SIGNATURES[self.index()]
            }
        }

        impl Intrinsic {
            /// `name` has no `GenISA_` in front.
            pub fn from_name(name: &str) -> Option<Self> {
                Some(match name { #(#by_name,)* _ => return None })
            }
        }

        #implicits
    }
}

fn outer_name<'a>(selection: &Selection, signature: &'a Signature) -> &'a str {
    let mut intrinsics = selection.declarations.signatures.iter().filter(|it| it.kind == Kind::Intrinsic);
    signature
        .named
        .as_deref()
        .filter(|name| !intrinsics.any(|it| it.name.text == *name))
        .unwrap_or(&signature.name.text)
}

fn shape(shape: Shape) -> TokenStream {
    let (scalars, length) = (shape.scalars, optional(shape.length));
    let variable = optional(shape.variable.map(|variable| variable as u8));
    quote!(Shape { scalars: #scalars, variable: #variable, length: #length })
}

/// By signature, whether it is Rust, or a rule calls Rust for it or for anything that it may expand to.
fn reaching_rust(selection: &Selection) -> Vec<bool> {
    let is_rust = |it: &Signature| matches!(it.kind, Kind::Emitter | Kind::Helper) || it.has("imported");
    let mut reaches: Vec<_> = selection.declarations.signatures.iter().map(is_rust).collect();
    let calls: Vec<_> = selection.rules.iter().map(|rule| (rule.operation, rule.callees())).collect();
    while let Some(&(caller, _)) =
        calls.iter().find(|(caller, callees)| !reaches[*caller] && callees.iter().any(|&callee| reaches[callee]))
    {
        reaches[caller] = true;
    }
    reaches
}

fn info(selection: &Selection, machine: &Machine, index: usize, signature: &Signature, is_rust: bool) -> TokenStream {
    let Signature { docs, commutes, .. } = signature;
    let (name, result) = (outer_name(selection, signature), shape(signature.result));
    let parameters = signature.parameters.iter().map(|parameter| {
        let (name, shape) = (&parameter.name.text, shape(parameter.shape));
        let (is_constant, is_variadic) = (parameter.is_constant, parameter.is_variadic);
        let role = optional(parameter.role.map(|role| camel_word(ROLES[role].0)).map(|role| quote!(Role::#role)));
        quote!(Parameter {
            name: #name, shape: #shape, is_constant: #is_constant, is_variadic: #is_variadic, role: #role
        })
    });
    let effect = format_ident!("{}", signature.effect.map(|effect| format!("{effect:?}")).unwrap_or_default());
    let uniform_if = match &signature.uniformity {
        Some(Uniformity::Always) => quote!(Always),
        Some(Uniformity::AllOperands) => quote!(AllOperands),
        Some(Uniformity::AnyOf(operands)) => {
            let operands = operands.iter().map(|&operand| operand as u8);
            quote!(AnyOf(&[#(#operands),*]))
        }
        Some(Uniformity::Never) | None => quote!(Never),
    };
    let marks: u32 = MARKS.iter().enumerate().map(|(bit, mark)| u32::from(signature.has(mark)) << bit).sum();
    let needs = signature.needs.iter().map(|&feature| camel(&machine.features[feature].name));
    let implicit = optional(signature.implicit.map(|(implicit, first)| {
        let implicit = camel(&selection.declarations.implicits[implicit].name);
        quote!((ImplicitArg::#implicit, #first))
    }));

    let rules =
        selection.rules.iter().filter(|rule| rule.operation == index && !matches!(rule.body, Body::Unsupported(_)));
    let mut platforms = rules.clone().fold(0, |all, rule| all | rule.platforms());
    if signature.implicit.is_some() || signature.has("imported") {
        platforms = platforms_with(machine, &signature.needs);
    }
    let lowering = if is_rust { quote!(Lowering::Emitter) } else { quote!(Lowering::Rule) };
    let lowering = optional((platforms != 0).then_some(lowering));
    // Only for atomics, which a pass emulates where they have no rule.
    let direct = rules.clone().filter(|_| signature.has("atomic")).flat_map(|rule| &rule.candidates);
    let typings = direct.filter(|candidate| candidate.tests.len() == 1).map(|candidate| {
        let (first, result, platforms) =
            (candidate.types_at(&vec![0]).unwrap_or(0), candidate.types[0], candidate.platforms);
        quote!((#first, #result, #platforms))
    });
    let example = &signature.example;
    let expansions = rules.clone().filter(|rule| rule.phase == Phase::Expand).flat_map(|rule| &rule.candidates);
    let expanded = expansions.fold(0, |all, candidate| all | candidate.types[0]);
    let sizing = optional(signature.sizing.map(|sizing| match sizing {
        Sizing::Narrows => quote!(Ordering::Less),
        Sizing::Reinterprets => quote!(Ordering::Equal),
        Sizing::Widens | Sizing::Doubles => quote!(Ordering::Greater),
    }));
    quote!(Signature {
        sizing: #sizing,
        expanded: #expanded,
        example: #example,
        typings: &[#(#typings),*],
        name: #name, docs: #docs, parameters: &[#(#parameters),*], result: #result, effect: Effect::#effect,
        uniform_if: UniformIf::#uniform_if, commutes: #commutes, marks: #marks, needs: &[#(Feature::#needs),*],
        implicit: #implicit, lowering: #lowering, platforms: #platforms
    })
}

pub(super) fn accessors(selection: &Selection) -> TokenStream {
    selection.declarations.signatures.iter().filter(|signature| signature.is_node()).map(accessor).collect()
}

fn accessor(signature: &Signature) -> TokenStream {
    let fixed = || signature.parameters.iter().filter(|parameter| !parameter.is_variadic);
    let names: Vec<_> = fixed().map(|parameter| snake(&parameter.name)).collect();
    let types = fixed().map(|parameter| if parameter.is_constant { quote!(u64) } else { quote!(Value) });
    let reads = fixed().enumerate().map(|(index, parameter)| match parameter.is_constant {
        true => quote!(function[function.operand(value, #index)].immediate),
        false => quote!(function.operand(value, #index)),
    });
    let variant = variant(signature);
    quote! {
        pub struct #variant { #(pub #names: #types),* }

        impl #variant {
            #[inline]
            pub fn of(function: &Function, value: Value) -> Self {
                Self { #(#names: #reads),* }
            }
        }
    }
}

fn implicits(implicits: &[Implicit]) -> TokenStream {
    let variants = implicits.iter().map(|implicit| {
        let (variant, docs) = (camel(&implicit.name), &implicit.docs);
        quote!(#[doc = #docs] #variant)
    });
    let infos = implicits.iter().map(|implicit| {
        let Implicit { describes_argument, .. } = implicit;
        let (name, scalar, length) = (&implicit.name.text, scalar(implicit.shape.scalars), implicit.shape.length);
        let [spread, supplier] = [implicit.spread, implicit.supplier].map(|variant| format_ident!("{variant}"));
        quote!(ImplicitInfo {
            name: #name, ty: Type::vector(#scalar, #length), spread: Spread::#spread, describes_argument: #describes_argument,
            supplier: Supplier::#supplier
        })
    });
    quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::VariantArray)]
        pub enum ImplicitArg { #(#variants),* }

        static IMPLICITS: &[ImplicitInfo] = &[#(#infos),*];
    }
}

fn rule_info(rule: &Lowering, sources: &Sources) -> TokenStream {
    let (file, line) = sources.locate(rule.span);
    let (head, line) = (&rule.head, line as u32);
    let (writes_early, packs_used, refusal) = match &rule.body {
        Body::Sequence(sequence) => (sequence.writes_early(), sequence.packs_used(), None),
        Body::Unsupported(reason) => (false, false, Some(reason)),
        Body::Replacement(_) => (false, false, None),
    };
    let refusal = optional(refusal);
    quote!(RuleInfo {
        file: #file, line: #line, head: #head, writes_early: #writes_early, packs_used: #packs_used, refusal: #refusal
    })
}
