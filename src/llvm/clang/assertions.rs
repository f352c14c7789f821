//! Gives each call of `runtime/assert.h`'s function what a macro would have: its text and its place.

use rustc_hash::FxHashMap;

use crate::llvm::api::{Builder, FloatTest, IntTest, Module, Shape};
use crate::llvm::names::{KERNEL_BODY, space};
use crate::llvm::signature::Signature;

const ASSERT: &str = "_Z6assertz";
/// `__assert_that(holds, condition, file, line, function)`, of `runtime/assert.cl`.
const CHECK: &str = "_Z13__assert_thatiPU3AS2cS0_iS0_";

/// `files` are those that the program was read from, and `source` is what the first one holds.
pub(super) fn describe(module: &Module, source: &[u8], files: &[String]) {
    let (mut texts, word) = (FxHashMap::default(), module.int(32));
    let calls = module.function(ASSERT).map(|function| function.calls()).unwrap_or_default();
    for call in calls.into_iter().filter(|call| call.argument_count() == 1) {
        let (build, value, Some(place)) = (Builder::before(module, call), call.operand(0), call.place()) else {
            continue;
        };
        let holds = match value.ty().shape() {
            Shape::Float(_) => build.compare_floats(FloatTest::LLVMRealUNE, value, value.ty().zero()),
            Shape::Int(_) | Shape::Pointer(_) => build.compare(IntTest::LLVMIntNE, value, value.ty().zero()),
            _ => continue,
        };
        let lines: &Vec<Vec<u8>> = texts.entry(place.file.clone()).or_insert_with_key(|name| {
            let text =
                match files.iter().position(|file| file.trim_start_matches("./") == name.trim_start_matches("./")) {
                    Some(0) => source.to_vec(),
                    other => other.and_then(|index| std::fs::read(&files[index]).ok()).unwrap_or_default(),
                };
            text.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect()
        });
        let onward = lines.iter().skip(place.line as usize - 1).flatten().skip(place.column.saturating_sub(1) as usize);
        let caller = call.block().function().name().trim_start_matches(KERNEL_BODY);
        let caller = Signature::demangle(caller).map_or_else(|| caller.to_owned(), |signature| signature.name);
        let [condition, file, caller] =
            [condition(onward.copied()), place.file, caller].map(|text| module.text(&text, space::CONSTANT));
        let arguments = [build.resize_int(holds, word, false), condition, file, build.i32(place.line), caller];
        build.call_named(CHECK, module.void(), &arguments);
        call.erase();
    }
}

/// The argument of the call that the text starts with; or all of the call, if it is of a macro around `assert`.
fn condition(text: impl Iterator<Item = u8>) -> String {
    const LONGEST: usize = 1024;
    let (mut call, mut depth) = (Vec::new(), 0);
    for byte in text.take(LONGEST).take_while(|&byte| byte != b';') {
        call.push(byte);
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        if depth == 0 && byte == b')' {
            break;
        }
    }
    let call = String::from_utf8_lossy(&call).split_whitespace().collect::<Vec<_>>().join(" ");
    let argument = call.strip_prefix("assert").and_then(|rest| rest.trim_start().strip_prefix('(')?.strip_suffix(')'));
    argument.unwrap_or(&call).trim().to_owned()
}
