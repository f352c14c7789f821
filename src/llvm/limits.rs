//! Refuses IR that is nested so deeply, or has types so large, that LLVM would overflow its stack or never finish.

use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use rustc_hash::FxHashMap;

use super::api::{Module, Opcode, Shape, Ty};
use crate::error::Result;

pub(crate) const CLANG: &str = "clang-22";

/// Of brackets in text, and of types within types.
const MOST_NESTING: u32 = 256;
/// Of a struct, with those of the structs in it. An array counts as one element.
const MOST_FIELDS: u64 = 1 << 20;
const MOST_LANES: u32 = 1 << 15;
const MOST_BITS: u32 = 1 << 13;

/// One wrong bit can make LLVM's reader take all memory, so another process, with a limit, reads the bitcode first.
/// Its ordinary errors are left to our own reading.
pub(super) fn check_bitcode(bitcode: &[u8]) -> Result<(), String> {
    let bytes = (1 << 30) + 128 * bitcode.len() as u64;
    let mut command = Command::new(CLANG);
    command.args("-cc1 -triple spir64 -x ir -emit-llvm-only -disable-llvm-passes -".split(' '));
    // SAFETY: `setrlimit` is one system call, which is safe between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::setrlimit(libc::RLIMIT_DATA, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            Ok(())
        });
    }
    // Without a stack trace, the crash is quick.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    // Nothing else needs that program, so bitcode is read without it too.
    let Ok(mut child) = command.spawn() else { return Ok(()) };
    let _ = child.stdin.take().map(|mut pipe| pipe.write_all(bitcode));
    match child.wait().ok().and_then(|status| status.signal()) {
        Some(_) => Err("the bitcode is damaged: LLVM crashes or runs out of memory while reading it".into()),
        None => Ok(()),
    }
}

/// The error has the line of the bracket that is one too many.
pub(super) fn check_text(text: &[u8]) -> Result<(), (u32, String)> {
    let (mut depth, mut at) = (0u32, 0);
    while let Some(&byte) = text.get(at) {
        at += 1;
        match byte {
            b'(' | b'[' | b'{' | b'<' if depth == MOST_NESTING => {
                let line = text[..at].iter().filter(|&&byte| byte == b'\n').count() + 1;
                return Err((line as u32, format!("brackets nest more than {MOST_NESTING} deep")));
            }
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth = depth.saturating_sub(1),
            b'"' | b';' => {
                let end = if byte == b'"' { b'"' } else { b'\n' };
                at += text[at..].iter().position(|&byte| byte == end).map_or(text.len(), |length| length + 1);
            }
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn check_types(module: &Module) -> Result<(), String> {
    let mut types = Types::default();
    for variable in module.variables() {
        types.measure(variable.value_type(), 0)?;
    }
    for function in module.definitions() {
        for (parameter, index) in function.parameters().zip(0..) {
            types.measure(function.by_value_type(index).unwrap_or(parameter.ty()), 0)?;
        }
        for instruction in function.instructions() {
            let ty = match instruction.opcode() {
                Some(Opcode::LLVMAlloca) => instruction.allocated_type(),
                Some(Opcode::LLVMGetElementPtr) => instruction.indexed_type(),
                Some(Opcode::LLVMStore) => instruction.operand(0).ty(),
                _ => instruction.ty(),
            };
            types.measure(ty, 0)?;
        }
    }
    Ok(())
}

/// The depth and the fields of each aggregate seen.
#[derive(Default)]
struct Types(FxHashMap<Ty, (u32, u64)>);

impl Types {
    fn measure(&mut self, ty: Ty, outer: u32) -> Result<(u32, u64), String> {
        let shape = ty.shape();
        match shape {
            Shape::Int(bits) if bits > MOST_BITS => {
                return Err(format!("an integer has {bits} bits, and the limit is {MOST_BITS}"));
            }
            Shape::Vector(_, lanes) if lanes > MOST_LANES => {
                return Err(format!("a vector has {lanes} elements, and the limit is {MOST_LANES}"));
            }
            Shape::Vector(element, _) => return self.measure(element, outer),
            Shape::Array(..) | Shape::Struct => {}
            _ => return Ok((0, 1)),
        }
        let known = self.0.get(&ty).copied();
        if outer + known.map_or(1, |(depth, _)| depth) > MOST_NESTING {
            return Err(format!("types nest more than {MOST_NESTING} deep"));
        }
        if let Some(known) = known {
            return Ok(known);
        }
        let members = match shape {
            Shape::Array(element, _) => vec![element],
            _ => (0..ty.field_count()).map(|index| ty.field(index)).collect(),
        };
        let (mut depth, mut fields) = (1, 1);
        for member in members {
            let inner = self.measure(member, outer + 1)?;
            (depth, fields) = (depth.max(inner.0 + 1), fields + inner.1);
        }
        if fields > MOST_FIELDS {
            return Err(format!("a struct has more than {MOST_FIELDS} fields, with those of the structs in it"));
        }
        self.0.insert(ty, (depth, fields));
        Ok((depth, fields))
    }
}
