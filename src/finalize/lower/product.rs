//! Lowers matrix products, each to the instruction of its own name.

use super::lowerer::Lowerer;
use crate::finalize::code::{DESCRIPTOR, EXTENDED, Place};
use crate::tables::NativeType;
use crate::tables::behaviour::{Behaviour, Element, Role};
use crate::visa::Instruction;

fn native_element(element: Element, bits: i64) -> Result<NativeType, String> {
    Ok(match (element, bits) {
        (Element::Unsigned, 8) => NativeType::Ub,
        (Element::Signed, 8) => NativeType::B,
        (Element::Unsigned, 4) => NativeType::U4,
        (Element::Signed, 4) => NativeType::S4,
        (Element::Unsigned, 2) => NativeType::U2,
        (Element::Signed, 2) => NativeType::S2,
        (Element::Unsigned | Element::Signed, _) => return Err(format!("machine code has no elements of {bits} bit")),
        (Element::Bfloat, _) => NativeType::Bf,
        (Element::Half, _) => NativeType::Hf,
        (Element::Tf32, _) => NativeType::Tf32,
        (Element::Bf8, _) => NativeType::Bf8,
        (Element::Hf8, _) => NativeType::Hf8,
        (Element::E2m1, _) => NativeType::E2m1,
    })
}

impl Lowerer<'_> {
    pub fn matrix_product(&mut self, it: &Instruction, behaviour: &Behaviour) -> Result<(), String> {
        let platform = self.builder.platform;
        let settings =
            (behaviour.settings)(it.form(), platform).map_err(|value| format!("`{value}` has no element"))?;
        let form = self.builder.encoding.form_named(it.opcode.name());
        let mut op = self.like(it, form.ok_or("machine code has no instruction of its name")?.opcode)?;
        let places = [
            (Role::Data, 0),
            (Role::Sum, 1),
            (Role::B, 2),
            (Role::A, 3),
            (Role::BScales, DESCRIPTOR),
            (Role::AScales, EXTENDED),
        ];
        for (index, place) in places.into_iter().filter_map(|(role, place)| Some((it.opcode.operand_for(role)?, place)))
        {
            let block = self.arg(it.operand(index), 1)?.block(it.stated_bytes(index, platform).unwrap_or(0).max(1));
            if place < DESCRIPTOR {
                op.args[place] = block;
            } else if block.place != Place::Null {
                // Scales can start only at some bytes of a register.
                op.args[place] = self.builder.registers(1);
                self.builder.copy_bytes(op.args[place], block, block.extent)?;
                op.args[place].extent = block.extent;
            }
        }
        op.args[2].ty = native_element(settings.b_element, settings.b_bits)?;
        op.args[3].ty = native_element(settings.a_element, settings.a_bits)?;
        // Words that hold floats say so by the matrices' precision.
        let is_float = op.args[3].ty.is_float();
        for arg in &mut op.args[..2] {
            match arg.ty {
                NativeType::Uw | NativeType::W if is_float => arg.ty = NativeType::Bf,
                NativeType::Ud | NativeType::D if is_float => arg.ty = NativeType::F,
                _ => {}
            }
        }
        (op.it.depth, op.it.rows) = (settings.depth as _, settings.height as _);
        self.builder.push(op);
        Ok(())
    }
}
