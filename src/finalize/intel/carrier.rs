//! Wraps vISA in a SPIR-V module.
//!
//! IGC is packaged without a stand-alone finalizer, but it pastes inline assembly into a kernel's vISA and parses the
//! whole. So the text travels in an empty kernel, where each `.kernel` line starts another one. As SPIR-V it
//! avoids IGC's clang, which is slow to load and takes quadratic time over a long `asm` statement.

use std::fmt::Write;

use rspirv::spirv::{self, AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel, Op};

use crate::visa::without_comments;

/// A statement is one SPIR-V instruction, which holds 256 KiB at most.
const STATEMENT_BYTES: usize = 128 * 1024;
const TAG: &str = "//@";

/// Inline assembly that makes the finalizer write `N.asm`, `N.dat` and `N.stats.json` for the Nth text.
fn statements(texts: &[&str]) -> Vec<String> {
    let mut statements = Vec::new();
    let mut statement = "ret (M1, 1)".to_owned();
    for (index, text) in texts.iter().enumerate() {
        for (line, number) in without_comments(text).lines().zip(1..) {
            let line = line.trim();
            if line.is_empty() || [".version", ".kernel_attr OutputAsmPath"].iter().any(|start| line.starts_with(start))
            {
                continue;
            }
            if statement.len() + line.len() > STATEMENT_BYTES {
                statements.push(std::mem::take(&mut statement));
            }
            _ = write!(statement, "\n{} {TAG}{number}", line.replace('$', "$$"));
            if line.starts_with(".kernel ") {
                _ = write!(statement, "\n.kernel_attr OutputAsmPath=\"{index}.asm\"");
            }
        }
    }
    // Left open, the comment swallows the `ret` that IGC appends to the carrier.
    statement.push_str("\n/*");
    statements.push(statement);
    statements
}

/// A literal string's words.
fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// The module, or `None` if a line is too long for a SPIR-V instruction.
pub(super) fn module(texts: &[&str]) -> Option<Vec<u8>> {
    let statements = statements(texts);
    let [void, signature, target, kernel, label, first] = [1, 2, 3, 4, 5, 6];
    let count = statements.len() as u32;
    let assemblies = first..first + count;
    let capabilities = [Capability::Addresses, Capability::Kernel, Capability::SubgroupDispatch, Capability::AsmINTEL];
    let mut instructions: Vec<_> = capabilities.map(|capability| (Op::Capability, vec![capability as u32])).into();
    instructions.extend([
        (Op::Extension, string("SPV_INTEL_inline_assembly")),
        (Op::MemoryModel, vec![AddressingModel::Physical64 as u32, MemoryModel::OpenCL as u32]),
        (Op::EntryPoint, [vec![ExecutionModel::Kernel as u32, kernel], string("xegen_carrier")].concat()),
        // With a required SIMD size, IGC does not tell the finalizer to give up on spills.
        (Op::ExecutionMode, vec![kernel, ExecutionMode::SubgroupSize as u32, 16]),
    ]);
    instructions.extend(assemblies.clone().map(|id| (Op::Decorate, vec![id, Decoration::SideEffectsINTEL as u32])));
    instructions.extend([
        (Op::TypeVoid, vec![void]),
        (Op::TypeFunction, vec![signature, void]),
        (Op::AsmTargetINTEL, [vec![target], string("spir64-unknown-unknown")].concat()),
    ]);
    let define = |(id, text): (u32, &String)| [vec![void, id, signature, target], string(text), string("")].concat();
    instructions.extend(assemblies.clone().zip(&statements).map(|statement| (Op::AsmINTEL, define(statement))));
    instructions.extend([(Op::Function, vec![void, kernel, 0, signature]), (Op::Label, vec![label])]);
    instructions.extend(assemblies.map(|id| (Op::AsmCallINTEL, vec![void, id + count, id])));
    instructions.extend([(Op::Return, vec![]), (Op::FunctionEnd, vec![])]);

    let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0100, 0, first + 2 * count, 0];
    for (op, operands) in instructions {
        words.push(u32::from(u16::try_from(operands.len() + 1).ok()?) << 16 | op as u32);
        words.extend(operands);
    }
    Some(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// The line of our text behind a line of the vISA that IGC parsed.
pub(super) fn original_line(parsed: &str, line: usize) -> Option<usize> {
    parsed.lines().take(line).filter_map(|line| line.rsplit_once(TAG)?.1.parse().ok()).last()
}
