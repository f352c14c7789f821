//! Finds a builtin among the definitions and in the run-time library, and fits a call to it.

use super::call::Call;
use crate::llvm::api::{FastMath, IntTest, Module, Ty, Val};
use crate::llvm::igc;
use crate::llvm::names::space;
use crate::llvm::signature::{Number, Parameter, Signature};
use crate::options::Switch;
use crate::tables::{BUILTINS, Builtin, BuiltinClass, BuiltinOperand, BuiltinTarget};

include!(concat!(env!("OUT_DIR"), "/runtime.rs"));

pub(super) fn link(module: &Module, index: usize) {
    module.link(MODULES[index]);
}

/// Links every function whose name starts so.
pub(super) fn link_all(module: &Module, prefix: &str) {
    let mut needed = std::collections::BTreeSet::new();
    for &(_, symbol, index) in FUNCTIONS.iter().filter(|(signature, ..)| signature.starts_with(prefix)) {
        module.add_function(symbol, module.void().function(&[]));
        needed.insert(index);
    }
    needed.into_iter().for_each(|index| link(module, index));
}

#[derive(Clone, Copy)]
enum Implementation {
    Defined(&'static Builtin),
    Linked { symbol: &'static str, module: usize },
}

fn belongs(class: BuiltinClass, parameter: &Parameter) -> bool {
    match class {
        BuiltinClass::Signed => parameter.kind() == Some(Number::Signed),
        BuiltinClass::Unsigned => parameter.kind() == Some(Number::Unsigned),
        BuiltinClass::Int => parameter.kind().is_some_and(|kind| kind != Number::Float),
        BuiltinClass::Float => parameter.float_bits().is_some(),
        BuiltinClass::F32 => parameter.float_bits() == Some(32),
        BuiltinClass::Number => parameter.kind().is_some(),
        BuiltinClass::Pointer => parameter.space().is_some(),
    }
}

fn find(signature: &Signature) -> Option<Implementation> {
    let first = BUILTINS.partition_point(|builtin| builtin.name < signature.name.as_str());
    let parameters = &signature.parameters;
    let fits = |builtin: &&Builtin| {
        let takes_vectors = builtin.whole || !matches!(builtin.target, BuiltinTarget::Intrinsic(_));
        builtin.parameters.len() == parameters.len()
            && builtin.parameters.iter().zip(parameters).all(|(&class, parameter)| belongs(class, parameter))
            && (builtin.whole
                || parameters.iter().all(|each| each.lanes() == if takes_vectors { parameters[0].lanes() } else { 1 }))
    };
    let defined = BUILTINS[first..].iter().take_while(|builtin| builtin.name == signature.name).find(fits);
    defined.map(Implementation::Defined).or_else(|| {
        let key = signature.to_string();
        let (_, symbol, module) = FUNCTIONS[FUNCTIONS.binary_search_by_key(&key.as_str(), |entry| entry.0).ok()?];
        Some(Implementation::Linked { symbol, module })
    })
}

/// How a call differs from the implementation that answers it.
#[derive(Clone, Copy)]
struct Fit {
    half_as_float: bool,
    by_element: bool,
    /// The address space that pointers move to. A private one is a temporary that takes a second result.
    space: Option<u32>,
}

impl Fit {
    fn all() -> impl Iterator<Item = Self> {
        let spaces = [None, Some(space::GENERIC), Some(space::PRIVATE)];
        let ways = [(false, false), (false, true), (true, false), (true, true)];
        ways.into_iter()
            .flat_map(move |(half_as_float, by_element)| spaces.map(|space| Self { half_as_float, by_element, space }))
    }

    fn apply(self, parameter: &Parameter) -> Parameter {
        match *parameter {
            Parameter::Number { kind, bits, lanes } => Parameter::Number {
                kind,
                bits: if self.half_as_float && parameter.float_bits() == Some(16) { 32 } else { bits },
                lanes: if self.by_element { 1 } else { lanes },
            },
            Parameter::Pointer { ref to, .. } if self.space == Some(space::PRIVATE) => {
                Parameter::pointer(space::PRIVATE, self.apply(to))
            }
            Parameter::Pointer { space, ref to } => {
                Parameter::Pointer { space: self.space.unwrap_or(space), to: to.clone() }
            }
            _ => parameter.clone(),
        }
    }
}

impl Call<'_> {
    /// Finds an implementation, spreading a scalar one over vectors and passing half through float where needed.
    pub(super) fn spread(&mut self) -> Option<Val> {
        let native = format!("native_{}", self.signature.name);
        let may_be_native =
            self.options.unsafe_math() && self.signature.parameters.first().and_then(Parameter::float_bits) == Some(32);
        let names = may_be_native.then_some(&native).into_iter().chain([&self.signature.name]);
        let (fit, signature, implementation) =
            names.flat_map(|name| Fit::all().map(move |fit| (name, fit))).find_map(|(name, fit)| {
                let parameters = self.signature.parameters.iter().map(|parameter| fit.apply(parameter)).collect();
                let signature = Signature { name: name.clone(), parameters };
                find(&signature).map(|implementation| (fit, signature, implementation))
            })?;
        let lanes =
            self.signature.parameters.iter().map(Parameter::lanes).max().filter(|_| fit.by_element).unwrap_or(1);
        if lanes > 1 && self.result.lanes() != Some(lanes) {
            return None;
        }
        let is_test = lanes > 1 && (signature.name.starts_with("is") || signature.name == "signbit");
        let module = self.build.module;
        let piece = if lanes > 1 { self.result.element() } else { self.result };
        let result = match piece {
            _ if is_test => module.int(32),
            _ if fit.half_as_float && piece.is_float() => piece.with_element(module.float(32)),
            _ => piece,
        };
        let (mut results, mut seconds) = (Vec::new(), Vec::new());
        for lane in 0..lanes {
            let (value, second) = self.call_piece(fit, &signature, implementation, lane, result);
            seconds.extend(second.map(|second| (lane, second)));
            results.push(match value.ty() {
                _ if is_test => {
                    self.build.resize_int(self.build.compare(IntTest::LLVMIntNE, value, result.zero()), piece, true)
                }
                ty if ty != piece => self.build.resize_float(value, piece),
                _ => value,
            });
        }
        // Side by side, the stores can merge.
        for (lane, (written, destination)) in seconds {
            let element = written.ty().element();
            let address = self.build.offset(element, destination, self.build.i32(lane));
            self.build.store(written, address, element.element_bits() / 8);
        }
        Some(if lanes > 1 { self.build.assemble(self.result, |lane| results[lane as usize]) } else { results[0] })
    }

    /// Gives the result, and any second one with the pointer that it goes through.
    fn call_piece(
        &mut self,
        fit: Fit,
        signature: &Signature,
        implementation: Implementation,
        lane: u32,
        result: Ty,
    ) -> (Val, Option<(Val, Val)>) {
        let mut second_result = None;
        let mut arguments = Vec::new();
        for ((&argument, given), wanted) in
            self.arguments.iter().zip(&self.signature.parameters).zip(&signature.parameters)
        {
            let ty = self.llvm_type(wanted);
            arguments.push(match wanted {
                Parameter::Named(name) => self.as_resource(argument, name),
                Parameter::Pointer { to, .. } if fit.space == Some(space::PRIVATE) => {
                    let temporary = self.build.temporary(self.llvm_type(to));
                    second_result =
                        Some((temporary, self.llvm_type(to), argument, self.llvm_type(given.pointee()).element()));
                    temporary
                }
                Parameter::Pointer { space, .. } => self.build.to_space(argument, *space),
                _ => {
                    let value = if fit.by_element { self.build.lane(argument, lane) } else { argument };
                    if value.ty() == ty { value } else { self.build.resize_float(value, ty) }
                }
            });
        }
        let value = match implementation {
            Implementation::Defined(builtin) => self.call_defined(builtin, &arguments, result),
            Implementation::Linked { symbol, module } => {
                let value = self.build.call_named(symbol, result, &arguments);
                if value.callee().is_declaration() {
                    self.needed.insert(module);
                }
                value
            }
        };
        let second = second_result.map(|(temporary, held, destination, element)| {
            let written = self.build.load(held, temporary, held.element_bits() / 8);
            (if held == element { written } else { self.build.resize_float(written, element) }, destination)
        });
        (value, second)
    }

    /// An image or a sampler as the pointer that intrinsics take.
    pub(super) fn as_resource(&self, handle: Val, name: &str) -> Val {
        let ty = self.build.module.pointer(if name == "ocl_sampler" { igc::SAMPLER_SPACE } else { igc::SURFACE_SPACE });
        if handle.ty() == ty {
            return handle;
        }
        self.build.call_named(&format!("llvm.xegen.handle.{}.{}", ty.suffix(), handle.ty().suffix()), ty, &[handle])
    }

    fn call_defined(&self, builtin: &Builtin, arguments: &[Val], result: Ty) -> Val {
        let (build, module) = (&self.build, self.build.module);
        let operand = |operand: &BuiltinOperand| match *operand {
            BuiltinOperand::Parameter(index) => arguments[index],
            BuiltinOperand::Constant { bits, value } => module.int(bits).int(value.into()),
        };
        let operands: Vec<Val> = builtin.operands.iter().map(operand).collect();
        let value = match builtin.target {
            BuiltinTarget::Intrinsic(intrinsic) => igc::call_intrinsic(build, intrinsic, result, &operands),
            BuiltinTarget::Operation(op) => build.intrinsic(&format!("xegen.op.{}", op.name()), &operands),
            // An operand of a type of its own is named too.
            BuiltinTarget::Llvm(name) if result.is_float() && operands.iter().any(|operand| operand.ty() != result) => {
                let name = format!("llvm.{name}.{}.{}", result.suffix(), operands[1].ty().suffix());
                build.call_named(&name, result, &operands)
            }
            BuiltinTarget::Llvm(name) => build.intrinsic(name, &operands),
        };
        if builtin.native {
            value.set_fast_math(FastMath::APPROXIMATE | FastMath::RECIPROCAL);
        } else if builtin.relaxed && result.element_bits() == 32 && !self.options.has(Switch::CorrectRounding) {
            value.set_fast_math(FastMath::APPROXIMATE);
        }
        value
    }
}
