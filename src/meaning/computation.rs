//! Finds a meaning, fits it to its operands' types, and runs it.

use rustc_apfloat::Round;

use super::context::{Context, Types};
use super::element::{Bits, Class, Element, Inputs, MOST_INPUTS, MOST_OUTPUTS, Outputs, each_lane};
use super::format::Format;
use super::generated;
use super::math_error::MathError;
use super::mode::Mode;
use super::table::{Code, Meaning, Output, View};
use crate::tables::value::Scalar;
use crate::tables::{Op, Opcode, Type};

impl Meaning {
    /// Whether the definitions state any meaning of the opcode.
    pub fn is_stated(opcode: Opcode) -> bool {
        !generated::of_opcode(opcode).is_empty()
    }

    /// For operands of these types, and these values of the opcode's fields.
    pub fn of_opcode(opcode: Opcode, types: &[Type], field: impl Fn(usize) -> i64) -> Option<&'static Self> {
        let is_set = |meaning: &Self| meaning.settings.iter().all(|&(index, value)| field(index) == value);
        let types = || types.iter().map(|ty| *ty as u32);
        generated::of_opcode(opcode).iter().find(|meaning| meaning.admits(types()) && is_set(meaning))
    }

    /// One that only machine code has.
    pub fn of_machine_code(index: usize, types: &[Type]) -> Option<&'static Self> {
        generated::of_machine_code(index).iter().find(|meaning| meaning.admits(types.iter().map(|ty| *ty as u32)))
    }

    fn admits(&self, types: impl Iterator<Item = u32>) -> bool {
        self.types.iter().zip(types).all(|(set, ty)| set >> ty & 1 == 1)
    }
}

/// An input of a meaning.
#[derive(Clone, Copy)]
pub(crate) struct Typed {
    pub element: Element,
    /// The first input that is the very same operand.
    pub origin: u8,
}

/// A meaning at its operands' types.
#[derive(Clone, Debug)]
pub struct Computation {
    code: &'static Code,
    types: Types,
    counts: (usize, usize),
    /// Whether the types allow the plain case.
    is_plain: bool,
    /// Whether the compiler may put its result in its place.
    pub is_folded: bool,
}

impl Computation {
    pub(crate) fn new(meaning: &Meaning, inputs: &[Typed], outputs: &[Element], saturate: bool) -> Self {
        let unused = Element { bits: 64, class: Class::Unsigned };
        let (origins, format) = ([0; MOST_INPUTS], Format::Double);
        let mut types = Types { inputs: [unused; _], outputs: [unused; _], origins, saturate, format };
        for (index, input) in inputs.iter().enumerate() {
            (types.inputs[index], types.origins[index]) = (input.element, input.origin);
        }
        for ((slot, &element), output) in types.outputs.iter_mut().zip(outputs).zip(meaning.outputs) {
            *slot = match output {
                Output::Operand(View::Unsigned) => Element { class: Class::Unsigned, ..element },
                Output::Operand(View::Signed) => Element { class: Class::Signed, ..element },
                _ => element,
            };
        }

        let mut code = meaning.code;
        let reals = each_lane(code.real_inputs.into()).map(|input| types.inputs[input]);
        let mut formats = types.outputs.into_iter().chain(reals).filter_map(Element::format);
        let first = formats.next();
        let has_one_format = formats.all(|format| Some(format) == first);
        types.format = first.unwrap_or(Format::Double);
        if let Some(on_bits) = meaning.on_bits.filter(|_| has_one_format && !saturate) {
            code = on_bits;
            let floats = types.inputs.iter_mut().chain(&mut types.outputs).filter(|it| it.format().is_some());
            floats.for_each(|element| element.class = Class::Unsigned);
        }
        let is_real = |output: usize| code.real_outputs >> output & 1 == 1;
        let converts = (0..outputs.len()).any(|output| is_real(output) != types.outputs[output].format().is_some());
        let is_plain = !saturate && !converts && (!code.has_reals || has_one_format && types.format == Format::Single);
        Self { code, types, counts: (inputs.len(), outputs.len()), is_plain, is_folded: meaning.is_folded }
    }

    /// Whether the definitions state any meaning of the operation.
    pub fn is_stated(op: Op) -> bool {
        !generated::of_operation(op).is_empty()
    }

    /// The operation at these types, if the definitions state its meaning.
    pub fn of_operation(op: Op, result: Scalar, operands: &[Scalar]) -> Option<Self> {
        let types = || [&result].into_iter().chain(operands).map(|scalar| *scalar as u32);
        let meaning = generated::of_operation(op).iter().find(|meaning| meaning.admits(types()))?;
        let mut inputs = [Typed { element: element(result), origin: 0 }; MOST_INPUTS];
        for ((input, &scalar), origin) in inputs.iter_mut().zip(operands).zip(0..) {
            *input = Typed { element: element(scalar), origin };
        }
        Some(Self::new(meaning, &inputs[..operands.len()], &[element(result)], false))
    }

    /// Whether the result is computed as a real, so that a NaN's bits are anything.
    pub fn gives_real(&self) -> bool {
        self.code.real_outputs & 1 == 1
    }

    /// An operation's result for the bits of its operands, unless the meaning leaves it open.
    pub fn evaluate(&self, operands: impl IntoIterator<Item = u64>) -> Option<u64> {
        let cx = Context {
            types: &self.types,
            mode: Mode::IEEE,
            math_error: MathError::Least,
            predicate: 0,
            is_plain: false,
        };
        let (mut inputs, mut outputs) = ([Bits::default(); MOST_INPUTS], [Bits::default(); MOST_OUTPUTS]);
        for (index, bits) in operands.into_iter().enumerate() {
            let is_signed = self.types.inputs[index].is_signed();
            inputs[index].value = if is_signed { cx.signed(index, bits) as u64 } else { bits };
        }
        (self.code.partial)(&cx, &inputs, &mut outputs, 0);
        let mask = self.types.outputs[0].mask();
        (outputs[0].undefined & mask == 0).then_some(outputs[0].value & mask)
    }

    /// Computes the `active` lanes of an instruction. `predicate` has a bit for each lane.
    #[inline]
    pub(crate) fn run(
        &self,
        inputs: &Inputs,
        outputs: &mut Outputs,
        active: u32,
        predicate: u32,
        modes: (Mode, MathError),
    ) {
        let ((mode, math_error), count) = (modes, 32 - active.leading_zeros() as usize);
        let is_ieee = || mode.rounding() == Round::NearestTiesToEven && mode.keeps_denormals(Format::Single);
        let is_plain = self.is_plain && (!self.code.has_reals || is_ieee());
        let cx = Context { types: &self.types, mode, math_error, predicate, is_plain };
        let (inputs_used, outputs_used) = (&inputs[..self.counts.0], self.counts.1);
        if let Some(lanes) = self.code.lanes {
            lanes(&cx, inputs, outputs, active);
            outputs[..outputs_used].iter_mut().for_each(|output| output.undefined[..count].fill(0));
            if inputs_used.iter().all(|input| input.undefined[..count].iter().fold(0, |all, lane| all | lane) == 0) {
                return;
            }
        }
        for lane in each_lane(active) {
            if self.code.lanes.is_some() && inputs_used.iter().all(|input| input.undefined[lane] == 0) {
                continue;
            }
            let bits =
                std::array::from_fn(|at| Bits { value: inputs[at].value[lane], undefined: inputs[at].undefined[lane] });
            let mut results = [Bits::default(); MOST_OUTPUTS];
            (self.code.partial)(&cx, &bits, &mut results, lane);
            for (output, result) in outputs.iter_mut().zip(results) {
                (output.value[lane], output.undefined[lane]) = (result.value, result.undefined);
            }
        }
    }
}

/// The IR's integers are signed unless a meaning says otherwise, as in rules.
fn element(scalar: Scalar) -> Element {
    let class = match scalar {
        Scalar::F16 => Class::Float(Format::Half),
        Scalar::F32 => Class::Float(Format::Single),
        Scalar::F64 => Class::Float(Format::Double),
        _ => Class::Signed,
    };
    Element { bits: scalar.bits() as u8, class }
}
