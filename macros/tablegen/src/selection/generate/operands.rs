//! The Rust for a rule's operands and formulas.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::machine::generate::{camel, snake};
use crate::machine::model::Machine;
use crate::selection::grammar::Number;
use crate::selection::operand::KEPT;
use crate::selection::terms::{Cast, Formula, Operand, Source, Typing};

pub(super) fn type_of(machine: &Machine, typing: &Typing) -> TokenStream {
    match typing {
        Typing::Flag => quote!(()),
        &Typing::Fixed(ty) => {
            let ty = camel(&machine.types()[ty].name);
            quote!(Type::#ty)
        }
        Typing::Like(other) => {
            let other = operand(machine, other);
            quote!(#other.ty().unwrap_or(Type::Ud))
        }
    }
}

/// An `i64` that needs no parentheses. No constant of a user's makes it panic.
pub(super) fn formula(machine: &Machine, it: &Formula) -> TokenStream {
    let code = match it {
        Formula::Number(number) => quote!(#number),
        Formula::Local(index) => quote::ToTokens::into_token_stream(format_ident!("n{index}")),
        Formula::Constant(binding) => quote!(e.signed(b[#binding])),
        Formula::Lanes => quote!(i64::from(e.simd)),
        Formula::Chunk => quote!(i64::from(e.chunk)),
        Formula::Feature(feature) => {
            let feature = camel(&machine.features[*feature].name);
            quote!(i64::from(e.platform.has(Feature::#feature)))
        }
        Formula::Parameter(parameter, indices) => {
            let (name, indices) =
                (snake(&machine.parameters[*parameter].name), indices.iter().map(|it| formula(machine, it)));
            quote!(Some(e.platform.#name()) #(.and_then(|it| it.get(#indices as usize).copied()))*.map_or(0, i64::from))
        }
        Formula::Length(parameter) => {
            let name = snake(&machine.parameters[*parameter].name);
            quote!(e.platform.#name().len() as i64)
        }
        Formula::Measure(measure, source) => measured(measure, source),
        Formula::Apply(name, operands) => {
            applied(name, &operands.iter().map(|it| formula(machine, it)).collect::<Vec<_>>())
        }
    };
    quote!((#code))
}

fn measured(measure: &str, source: &Source) -> TokenStream {
    let value = match source {
        Source::Binding(index) => quote!(b[#index]),
        Source::Temporary(index) => {
            let (name, method) = (format_ident!("t{index}"), format_ident!("{measure}"));
            return if measure == "is_true" { quote!(0i64) } else { quote!(i64::from(#name.#method())) };
        }
        _ => quote!(e.current),
    };
    match measure {
        "count" => quote!(i64::from(e.function[#value].ty.count)),
        "bytes" => quote!(i64::from(e.function[#value].ty.scalar.bits() / 8)),
        "is_uniform" => quote!(i64::from(e.is_uniform(#value))),
        _ => quote!(i64::from(e.function.constant_bits(#value) == Some(1))),
    }
}

fn applied(name: &str, operands: &[TokenStream]) -> TokenStream {
    let (a, b) = (&operands[0], operands.get(1));
    match name {
        "if" => {
            let c = &operands[2];
            quote!(if #a != 0 { #b } else { #c })
        }
        "+" => quote!(#a.saturating_add(#b)),
        "-" => quote!(#a.saturating_sub(#b)),
        "*" => quote!(#a.saturating_mul(#b)),
        "/" => quote!(#a.checked_div(#b).unwrap_or(0)),
        "%" => quote!(#a.checked_rem(#b).unwrap_or(0)),
        "<<" => quote!(#a.wrapping_shl(#b as u32)),
        ">>" => quote!(#a.wrapping_shr(#b as u32)),
        "&" => quote!(#a & #b),
        "|" => quote!(#a | #b),
        "and" => quote!(i64::from(#a != 0 && #b != 0)),
        "or" => quote!(i64::from(#a != 0 || #b != 0)),
        "min" => quote!(#a.min(#b)),
        "max" => quote!(#a.max(#b)),
        "ones" => quote!(i64::from(#a.count_ones())),
        "trailing_zeros" => quote!(i64::from(#a.trailing_zeros())),
        comparison => {
            let comparison: TokenStream = comparison.parse().expect("it is Rust's operator too");
            quote!(i64::from(#a #comparison #b))
        }
    }
}

pub(super) fn operand(machine: &Machine, operand: &Operand) -> TokenStream {
    let ty = |ty: usize| camel(&machine.types()[ty].name);
    let (formula, mut casts) = (|it| formula(machine, it), operand.casts.iter());
    let mut code = match &operand.source {
        Source::Null => quote!(Arg::Null),
        Source::Result => quote!(e.result()),
        Source::Binding(index) => quote!(e.arg(b[#index])),
        Source::Temporary(index) => quote::ToTokens::into_token_stream(format_ident!("t{index}")),
        Source::Predefined(name) if name == KEPT => quote!(e.all_kept()),
        Source::Formula(number) => {
            let Some(&Cast::Type(first)) = casts.next() else { unreachable!("a number has a type") };
            let (number, first) = (formula(number), ty(first));
            quote!(Arg::immediate(#number as u64, Type::#first))
        }
        Source::Predefined(name) => {
            let name = format_ident!("{}", name.to_uppercase());
            quote!(Arg::predefined(VarId::#name))
        }
        Source::Nibbles(bindings) => quote!(e.nibbles(&[#(b[#bindings]),*])),
        Source::Literal(number) => {
            let Some(&Cast::Type(first)) = casts.next() else { unreachable!("a number has a type") };
            let first = ty(first);
            match *number {
                Number::Float(bits) => quote!(Arg::float(f64::from_bits(#bits), Type::#first)),
                Number::Integer(number) => {
                    let bits = number as u64;
                    quote!(Arg::immediate(#bits, Type::#first))
                }
            }
        }
    };
    code.extend(operand.element.as_ref().map(formula).map(|index| quote!(.element(#index as u16))));
    for cast in casts {
        code = match cast {
            &Cast::Type(to) => {
                let to = ty(to);
                quote!({ let arg = #code; e.reinterpreted(arg, Type::#to) })
            }
            Cast::Unsigned => quote!(#code.unsigned()),
            Cast::Absolute => quote!(#code.absolute()),
            Cast::First => quote!({ let arg = #code; e.in_first_lane(arg) }),
            Cast::Dwords => quote!({ let arg = #code; e.dwords(arg) }),
            Cast::Storage => quote!({ let arg = #code; e.storage(arg) }),
            Cast::Run => quote!(#code.run(0, 1)),
            Cast::Repeated => quote!({ let arg = #code; e.repeated(arg) }),
            Cast::Block => quote!({ let arg = #code; e.block_of(arg) }),
            Cast::Room => quote!({ let arg = #code; e.block_for(arg) }),
            Cast::Registers => quote!({ let arg = #code; e.registers_of(arg) }),
            Cast::At(byte) => {
                let byte = formula(byte);
                quote!({ let (arg, byte) = (#code, #byte); e.window(arg, byte, Type::Ud, 8).run(0, 1) })
            }
            Cast::From(byte, typing, count) => {
                let (byte, ty, count) = (formula(byte), type_of(machine, typing), formula(count));
                quote!({ let (arg, byte, ty, count) = (#code, #byte, #ty, #count); e.window(arg, byte, ty, count) })
            }
            Cast::Piece(to, index) => {
                let (to, index) = (ty(*to), formula(index));
                quote!({ let arg = #code; e.plain(arg).part(Type::#to, #index as u32) })
            }
            Cast::Lane(lane) => {
                let lane = formula(lane);
                quote!({ let arg = #code; Arg::Fixed(e.operand(arg, #lane as u8)) })
            }
            Cast::Region(region) => {
                let region = region.each_ref().map(formula);
                quote!(#code.in_region([#(#region as u8),*]))
            }
            Cast::Each => quote!({ let arg = #code; e.per_lane(arg) }),
        };
    }
    match operand.modifier {
        Some('-') => quote!(#code.negated()),
        Some(_) => quote!(#code.inverted()),
        None => code,
    }
}
