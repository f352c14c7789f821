fn main() {
    xegen_tablegen::build(&["isa-defs", "intrinsics-defs"]);
}
