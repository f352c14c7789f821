//! Wraps vISA in OpenCL C.
//!
//! IGC is packaged without a stand-alone finalizer, but it pastes inline assembly into a kernel's vISA and parses the
//! whole. So the text travels in an empty kernel, where each `.kernel` line starts another one.

use std::fmt::Write;

use crate::visa::without_comments;

/// An `asm` statement becomes one SPIR-V string, which holds 256 KiB at most.
const STATEMENT_BYTES: usize = 32 * 1024;
const TAG: &str = "//@";
/// Options of IGC's dumps that steer its own dumps and retries. Replaying them would hide errors.
const NOT_REPLAYED: &[&str] = &["dump", "shaderDump", "hashmovs", "abortonspill", "noverifyCISA", "output", "binary"];

/// The finalizer's options from the text's `//Build option:` line.
pub(super) fn options(text: &str) -> String {
    let line = text.lines().rev().find_map(|line| line.strip_prefix("//Build option:")).unwrap_or_default();
    let line = format!(" {}", line.trim().trim_matches('"'));
    let options = line.split(" -").skip(1).filter(|option| !NOT_REPLAYED.iter().any(|name| option.starts_with(name)));
    options.map(|option| format!("-{} ", option.trim())).collect()
}

/// OpenCL C that makes the finalizer write `N.asm`, `N.dat` and `N.stats.json` for the Nth text.
pub(super) fn source(texts: &[&str]) -> String {
    // With a required SIMD size, IGC does not tell the finalizer to give up on spills.
    let mut source = "kernel __attribute__((intel_reqd_sub_group_size(16))) void xegen_carrier() {\n".to_owned();
    let mut statement = "ret (M1, 1)".to_owned();
    let mut flush = |statement: &mut String| {
        _ = writeln!(source, "__asm__ volatile({statement:?});");
        statement.clear();
    };
    for (index, text) in texts.iter().enumerate() {
        for (line, number) in without_comments(text).lines().zip(1..) {
            let line = line.trim();
            if line.is_empty() || [".version", ".kernel_attr OutputAsmPath"].iter().any(|start| line.starts_with(start))
            {
                continue;
            }
            if statement.len() > STATEMENT_BYTES {
                flush(&mut statement);
            }
            _ = write!(statement, "\n{} {TAG}{number}", line.replace('$', "$$"));
            if line.starts_with(".kernel ") {
                _ = write!(statement, "\n.kernel_attr OutputAsmPath=\"{index}.asm\"");
            }
        }
    }
    // Left open, the comment swallows the `ret` that IGC appends to the carrier.
    statement.push_str("\n/*");
    flush(&mut statement);
    source + "}\n"
}

/// The line of our text behind a line of the vISA that IGC parsed.
pub(super) fn original_line(parsed: &str, line: usize) -> Option<usize> {
    parsed.lines().take(line).filter_map(|line| line.rsplit_once(TAG)?.1.parse().ok()).last()
}
