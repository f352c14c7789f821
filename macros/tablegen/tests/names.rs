//! Mistakes in the tables of names are reported where they are written.

mod support;

use support::assert_blamed;

const BASE: &str = "\
feature fast
platform only { }
enum type(bytes) { d(4) }
operation twice(a: i32) -> i32 { pure; uniform if operands; structural }
operation load(address: i64) -> i32 { reads memory; varying; structural }
form llvm_intrinsic scaled(op: operation, factor: real)
form llvm_intrinsic sided(side: left | right, times: number, exact: flag)
form opencl_extension language
form spirv_instruction copy
form spirv_capability known
";

#[test]
fn mistakes_are_reported_at_their_line_and_column() {
    let cases = [
        ("form ^llvm_intrinsics new", "did you mean `llvm_intrinsic`?"),
        ("form llvm_intrinsic ^scaled", "defined twice"),
        ("form llvm_intrinsic new(a: ^colour)", "unknown type"),
        ("llvm_intrinsic exp => ^scale(twice, 2)", "did you mean `scaled`?"),
        ("llvm_intrinsic exp => ^scaled(twice)", "takes 2 values"),
        ("llvm_intrinsic exp => scaled(^thrice, 2)", "unknown operation"),
        ("llvm_intrinsic exp => scaled(^load, 2)", "of its result's type"),
        ("llvm_intrinsic exp => scaled(twice, ^two)", "expected a number"),
        ("llvm_intrinsic exp => sided(^up, 1, true)", "one of left, right"),
        ("llvm_intrinsic exp => sided(left, ^1.5, true)", "a whole number"),
        ("llvm_intrinsic exp => sided(left, 1, ^yes)", "`true` or `false`"),
        ("llvm_intrinsic ^exp* => scaled(twice, 2)", "cannot have this"),
        ("llvm_intrinsic exp => scaled(twice, 2) ^needs fast", "cannot have this"),
        ("llvm_intrinsic exp => scaled(twice, 2)\nllvm_intrinsic ^exp => scaled(twice, 3)", "defined twice"),
        ("opencl_extension cl_new => language needs ^slow", "unknown feature"),
        ("spirv_instruction ^CopyObjekt => copy", "CopyObjekt"),
        ("spirv_instruction GroupIAdd^(Subgroup) => builtin sum()", "operands"),
        ("spirv_instruction GroupIAdd(^Subgruop, Reduce, x) => builtin sum(x)", "is no value of"),
        ("spirv_capability ^Kernal => known", "Kernal"),
    ];
    for (marked, words) in cases {
        assert_blamed(BASE, marked, words);
    }
}
