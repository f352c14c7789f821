//! The effects that no operand shows.

use super::*;
use crate::visa::Program;

/// The effects of an instruction on `bmg`, but for the reads of the mask, of `r0` and of the modes.
fn effects_of(instruction: &str) -> String {
    let general = ["A", "B", "C", "D"].map(|name| format!(".decl {name} v_type=G type=ud num_elts=128\n")).concat();
    let text =
        format!(".kernel k\n{general}.decl P v_type=P num_elts=32\n.decl X v_type=A num_elts=16\n{instruction}\n");
    let platform: Platform = "bmg".parse().unwrap();
    let kernel = Program::parse(&text, platform).unwrap().kernel;
    let first = kernel.variables.len() - 6;
    let name = |var: VarId| match var {
        VarId::ARG => "%arg",
        VarId::RETVAL => "%retval",
        _ => var.index().checked_sub(first).map_or("", |own| ["A", "B", "C", "D", "P", "X"][own]),
    };
    let describe = |effect: Effect| {
        let place = match effect.storage {
            Storage::Bytes(var, _) if name(var).is_empty() => return None,
            Storage::Bytes(var, bytes) => format!("{}[{bytes:?}]", name(var)),
            other => format!("{other:?}"),
        };
        Some(format!("{} {place}{}", effect.verb, if effect.is_partial { " partly" } else { "" }))
    };
    let mut all: Vec<_> =
        kernel.instructions.last().unwrap().effects(&kernel, platform).into_iter().filter_map(describe).collect();
    all.sort();
    all.dedup();
    all.join(", ")
}

#[test]
fn a_predicate_masks_or_chooses_or_is_written() {
    let operands = "(M5, 16) A(0,0)<1> B(0,0)<1;1,0> 1:ud";
    assert_eq!(effects_of(&format!("(P) or {operands}")), "Reads B[0..64], Reads P[2..4], Writes A[0..64] partly");
    assert_eq!(effects_of(&format!("(P) sel {operands}")), "Reads B[0..64], Reads P[2..4], Writes A[0..64]");
    assert_eq!(effects_of(&format!("(P) add3.o {operands} 2:ud")), "Reads B[0..64], Writes A[0..64], Writes P[2..4]");
}

#[test]
fn a_call_uses_the_registers_that_it_states() {
    assert_eq!(
        effects_of("ifcall (M1, 16) A(0,1)<0;1,0> 3 1"),
        "Clobbers %arg[0..2048], Clobbers %retval[0..768], Clobbers Accumulator, Reads %arg[0..192], Reads A[4..8], \
         Writes %retval[0..64]"
    );
}

#[test]
fn carries_and_products_pass_through_the_accumulator() {
    assert_eq!(
        effects_of("addc (M1, 16) A(0,0)<1> B(1,0)<1> C(0,0)<2;1,0> 1:ud"),
        "Clobbers Accumulator, Reads C[0..124], Writes A[0..64], Writes B[64..128]"
    );
    assert_eq!(
        effects_of("madw (M1, 8) A(0,0)<1> B(0,0)<0;1,0> 3:ud 1:ud"),
        "Clobbers Accumulator, Reads B[0..4], Writes A[0..32], Writes A[64..96]"
    );
    assert_eq!(effects_of("mul (M1, 8) A(0,0)<2> B(0,0)<0;1,0> 3:uw"), "Reads B[0..4], Writes A[0..60] partly");
}

#[test]
fn a_raw_send_moves_the_lengths_of_its_fields() {
    assert_eq!(
        effects_of("raw_sends.15.2.1.4 (M1, 16) 0x0:ud D(0,2)<0;1,0> A.0 B.64 C.128"),
        "Reads A[0..128], Reads B[64..128], Reads D[8..12], Writes C[128..384]"
    );
}

#[test]
fn an_indirect_operand_reaches_what_was_addressed() {
    assert_eq!(effects_of("addr_add (M1_NM, 1) X(2)<1> &B[0] 0x4:uw"), "Addresses B[0..512], Writes X[4..6]");
    assert_eq!(
        effects_of("mov (M1, 16) A(0,0)<1> r[X(2),0]<1;1,0>:ud"),
        "Reads Indirect, Reads X[4..6], Writes A[0..64]"
    );
}
