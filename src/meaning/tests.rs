//! What holds of the opcodes' meanings.

use fastrand::Rng;
use strum::VariantArray;

use super::*;
use crate::tables::{Opcode, Type};

const TYPES: [(Type, u8, Class); 12] = [
    (Type::Ub, 8, Class::Unsigned),
    (Type::Uw, 16, Class::Unsigned),
    (Type::Ud, 32, Class::Unsigned),
    (Type::Uq, 64, Class::Unsigned),
    (Type::B, 8, Class::Signed),
    (Type::W, 16, Class::Signed),
    (Type::D, 32, Class::Signed),
    (Type::Q, 64, Class::Signed),
    (Type::Hf, 16, Class::Float(Format::Half)),
    (Type::Bf, 16, Class::Float(Format::BFloat)),
    (Type::F, 32, Class::Float(Format::Single)),
    (Type::Df, 64, Class::Float(Format::Double)),
];

fn extended(element: Element, bits: u64) -> u64 {
    let unused = 64 - element.bits;
    if element.is_signed() { ((bits << unused) as i64 >> unused) as u64 } else { bits & element.mask() }
}

fn sparse(random: &mut Rng) -> u64 {
    match random.u8(..5) {
        0 => 0,
        1 => 1 << random.u32(..64),
        2 => u64::MAX << random.u32(..64),
        3 => random.u64(..40),
        _ => random.u64(..),
    }
}

/// Whatever the never-written bits hold, the bits that are called known must be the same.
#[test]
fn no_known_bit_depends_on_an_unknown_one() {
    let (random, mut partly_known) = (&mut Rng::with_seed(1), 0);
    for &opcode in Opcode::VARIANTS {
        for row in generated::of_opcode(opcode).iter().flat_map(|row| [row; 12]) {
            let mut draw = |set: u32| {
                let members: Vec<_> = TYPES.iter().filter(|(ty, ..)| set >> *ty as u32 & 1 == 1).collect();
                random.choice(members).map(|&(_, bits, class)| Element { bits, class }).unwrap()
            };
            let (mut results, mut sources) = (Vec::new(), Vec::new());
            for (operand, &set) in opcode.info().operands.iter().zip(row.types) {
                if operand.is_output { &mut results } else { &mut sources }.push(draw(set));
            }
            results.resize(row.outputs.len(), results[0]);
            sources.extend(row.fields.iter().map(|_| Element { bits: 8, class: Class::Unsigned }));
            let typed: Vec<_> = sources.iter().zip(0..).map(|(&element, origin)| Typed { element, origin }).collect();
            let computation = Computation::new(row, &typed, &results, random.u8(..4) == 0);
            let mode = if random.bool() { Mode::IEEE } else { Mode(random.u32(..)) };

            let (mut vague, mut settled) = (Inputs::default(), Inputs::default());
            for (index, &element) in sources.iter().enumerate() {
                for lane in 0..32 {
                    let [value, unknown] = [sparse(random), if random.bool() { sparse(random) } else { 0 }];
                    vague[index].value[lane] = extended(element, value);
                    vague[index].undefined[lane] = extended(element, unknown);
                    settled[index].value[lane] = extended(element, value ^ unknown & random.u64(..));
                }
            }
            let predicate = random.u32(..);
            let [vague, settled] = [vague, settled].map(|inputs| {
                let mut outputs = Outputs::default();
                computation.run(&inputs, &mut outputs, u32::MAX, predicate, (mode, MathError::Least));
                outputs
            });
            for ((vague, settled), element) in vague.iter().zip(&settled).zip(&results) {
                for lane in 0..32 {
                    let known = !vague.undefined[lane] & element.mask();
                    assert_eq!(vague.value[lane] & known, settled.value[lane] & known, "{opcode:?} {computation:?}");
                    partly_known += usize::from(known != 0 && known != element.mask());
                }
            }
        }
    }
    assert!(partly_known > 1000);
}

/// The first lane's results, with operands of one type.
fn results(opcode: Opcode, ty: Type, operands: &[u64], math_error: MathError) -> [u64; 2] {
    let (_, bits, class) = TYPES.into_iter().find(|(other, ..)| *other == ty).unwrap();
    let (element, row) = (Element { bits, class }, Meaning::of_opcode(opcode, &[ty; 6], |_| 0).unwrap());
    let typed: Vec<_> = (0..operands.len() as u8).map(|origin| Typed { element, origin }).collect();
    let (mut inputs, mut outputs) = (Inputs::default(), Outputs::default());
    inputs.iter_mut().zip(operands).for_each(|(input, bits)| input.value[0] = extended(element, *bits));
    let computation = Computation::new(row, &typed, &vec![element; row.outputs.len()], false);
    computation.run(&inputs, &mut outputs, 1, 0, (Mode::IEEE, math_error));
    outputs.map(|output| output.value[0] & element.mask())
}

#[test]
fn whole_powers_and_doubles_are_exact_at_any_math_error() {
    let exp = |x: f32| f32::from_bits(results(Opcode::Exp, Type::F, &[x.to_bits().into()], MathError::Above)[0] as u32);
    assert!(exp(3.0) == 8.0 && exp(0.5) > 2f32.sqrt());
    assert_eq!(results(Opcode::Inv, Type::Df, &[3f64.to_bits()], MathError::Above)[0], (1f64 / 3.0).to_bits());
}

#[test]
fn a_sum_of_three_overflows_by_its_type() {
    let sum = |ty, operands: [u64; 3]| results(Opcode::Add3o, ty, &operands, MathError::Least);
    assert_eq!(sum(Type::Ud, [0xffff_ffff, 1, 2]), [2, 1]);
    assert_eq!(sum(Type::D, [0xffff_ffff, 1, 2]), [2, 0]);
    assert_eq!(sum(Type::D, [0x7fff_ffff, 1, 0]), [0x8000_0000, 1]);
}
