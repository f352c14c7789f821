//! Calls of OpenCL's builtins.

use super::translator::Translator;
use super::types::{Ty, Value, list};
use super::words::Result;
use crate::llvm::signature::Signature;
use crate::tables::{SpirvArgument, SpirvCall, SpirvLength, SpirvOpencl, SpirvPassing, SpirvPattern};

const WORK_GROUP: u64 = 2;

impl<'a> Translator<'a> {
    pub(super) fn builtin(&mut self, name: &str, result: Ty, arguments: &[Value<'a>]) -> Result<String> {
        let parameters = arguments.iter().map(|argument| argument.ty.parameter(argument.is_signed));
        let signature = parameters.collect::<Option<_>>().map(|parameters| Signature { name: name.into(), parameters });
        let refusal = || format!("no builtin takes `{}`", list(arguments.iter().map(|argument| argument.ty)));
        Ok(self.external(&signature.and_then(|signature| signature.mangle()).ok_or_else(refusal)?, result, arguments))
    }

    /// A call of a function that is declared on the spot. The call's own types are the ones that count.
    pub(super) fn external(&mut self, symbol: &str, result: Ty, arguments: &[Value]) -> String {
        let declaration = || format!("declare spir_func {result} @{symbol}(...) convergent nounwind");
        self.declarations.entry(format!("@{symbol}")).or_insert_with(declaration);
        format!("call spir_func {result} @{symbol}({})", list(arguments))
    }

    /// Writes a call of a builtin, and gives its result.
    pub(super) fn called(&mut self, name: &str, result: Ty<'a>, arguments: &[Value<'a>]) -> Result<Value<'a>> {
        self.builtin(name, result, arguments).map(|call| self.emit(result, call))
    }

    /// A builtin's answer of `bits` bits, as an element of `ty`.
    pub(super) fn ask(&mut self, name: &str, bits: u32, arguments: &[Value<'a>], ty: Ty<'a>) -> Result<Value<'a>> {
        self.called(name, self.int(bits), arguments).map(|answer| self.resized(answer, ty.bits()))
    }

    /// An instruction of `OpenCL.std`.
    pub(super) fn extended(&mut self, number: u32, operands: &[u32], ty: Ty<'a>) -> Result<String> {
        match SpirvOpencl::of(number).ok_or("the extended instruction is unknown")? {
            SpirvOpencl::Builtin(rows) => self.listed_call(rows, operands, ty),
            SpirvOpencl::Printf => {
                let arguments = self.each_value(operands)?;
                let format = arguments.first().ok_or("an operand is missing")?.ty;
                self.declarations
                    .insert("@printf".into(), "declare spir_func i32 @printf(ptr addrspace(2), ...)".into());
                Ok(format!("call spir_func i32 ({format}, ...) @printf({})", list(arguments)))
            }
        }
    }

    fn fits(&self, row: &SpirvCall, operands: &[u32]) -> bool {
        let constant = |id: &u32| self.values.get(id)?.bits;
        let fits = |(index, pattern): (usize, &SpirvPattern)| match (pattern, operands.get(index)) {
            (SpirvPattern::Unused, _) | (SpirvPattern::Any, Some(_)) => true,
            (SpirvPattern::Literal(wanted), Some(word)) => word == wanted,
            (SpirvPattern::Workgroup, Some(scope)) => constant(scope) == Some(WORK_GROUP),
            (SpirvPattern::Subgroup, Some(scope)) => constant(scope).is_some_and(|scope| scope != WORK_GROUP),
            (_, None) => false,
        };
        operands.len() <= row.patterns.len() && row.patterns.iter().enumerate().all(fits)
    }

    /// The call that one of an instruction's rows describes. Builtins take and give truth values as integers.
    pub(super) fn listed_call(&mut self, rows: &[SpirvCall], operands: &[u32], ty: Ty<'a>) -> Result<String> {
        let row = rows.iter().find(|row| self.fits(row, operands)).ok_or("these operands are not supported")?;
        let mut arguments = Vec::new();
        for &argument in row.arguments {
            let (value, passing) = match argument {
                SpirvArgument::Constant(number) => (self.word(number.into()), SpirvPassing::Unsigned),
                SpirvArgument::Operand(index, passing) => (self.value(operands[index])?, passing),
            };
            match passing {
                SpirvPassing::Fence => arguments.push(self.fence_flags(value.bits.unwrap_or(u64::MAX))),
                SpirvPassing::Scope => arguments.push(self.memory_scope(value)),
                _ if value.ty.text == "i1" => arguments.push(self.resized(value, 32)),
                SpirvPassing::Signed => arguments.push(value),
                SpirvPassing::Unsigned => arguments.push(value.unsigned()),
                SpirvPassing::Int => arguments.push(self.resized(value, 32)),
                SpirvPassing::Uint => arguments.push(self.resized(value, 32).unsigned()),
                SpirvPassing::Ulong => arguments.push(self.resized(value, 64).unsigned()),
                SpirvPassing::Axes => {
                    arguments.extend(self.elements(value).into_iter().map(|axis| self.resized(axis, 64).unsigned()))
                }
            }
        }
        let lanes = match row.length {
            SpirvLength::None => None,
            SpirvLength::OfResult => ty.lanes(),
            SpirvLength::OfOperand(index) => self.value(operands[index])?.ty.lanes(),
        };
        let name = row.name.join(&lanes.map(|lanes| lanes.to_string()).unwrap_or_default());
        if ty.bits() != 1 {
            return self.builtin(&name, ty, &arguments);
        }
        let bits = arguments.first().filter(|_| ty.lanes().is_some()).map_or(32, |tested| tested.ty.bits());
        Ok(format!("icmp ne {}, zeroinitializer", self.called(&name, self.like(ty, bits), &arguments)?))
    }
}
