//! Mistakes in behaviours, effects and roles are reported where they are written.

mod support;

use support::{assert_blamed, outcome};

const BASE: &str = "\
platform only { }
enum type(bytes) { d(4) }
enum unit { near, remote }
opcode plus(out dst, a, b) { types d }
opcode pick(out dst, a, b) { allows predicate; types d }
message get(out data: raw, addresses: raw) { to: unit; count: bits8; size data = 4 * lanes }
message put(place: raw, data: raw) { }
settings plain { space = flat; address_bytes = 8; datum = 4 }
intrinsic fetch(place: i32) -> i32 { reads memory; varying }
";

#[test]
fn mistakes_are_reported_at_their_line_and_column() {
    let cases = [
        ("behaviour ^got: gather { space = flat }", "did you mean `get`?"),
        ("behaviour get: ^gatter { space = flat }", "did you mean `gather`?"),
        ("behaviour ^get: gather { }", "needs the setting `space`"),
        ("behaviour get: gather { space = flat; ^depth = 1 }", "has no setting `depth`"),
        ("behaviour get: gather { space = flat; ^space = local }", "defined twice"),
        ("behaviour get: gather { space = flat; count = ^amount }", "unknown"),
        ("behaviour get: gather { space = flat; roles ^sampler = addresses }", "has no role `sampler`"),
        ("behaviour get: gather { space = flat; roles address = ^place }", "unknown operand"),
        ("behaviour get: gather { with ^usual }", "unknown list of settings"),
        ("behaviour ^get: scatter { space = flat }", "cannot be an `out` operand"),
        ("behaviour ^put: scatter { space = flat }", "the operand `place` has no role"),
        ("behaviour get: fence { }\nbehaviour ^get: fence { }", "defined twice"),
        ("values unit: ^spaces { near = local }", "unknown list of words"),
        ("values unit: space { ^far = local }", "unknown"),
        ("values unit: space { near = ^locale }", "did you mean `local`?"),
        ("values unit: space { near = local; ^near = flat }", "defined twice"),
        ("effects ^minus { reads r0 }", "unknown"),
        ("effects plus { reads ^r1 }", "unknown operand or state"),
        ("effects plus { ^predicate chooses }", "does not allow a predicate"),
        ("effects pick { predicate chooses; ^predicate written }", "stated twice"),
        ("effects plus { halves ^a }", "it is an `out`"),
        ("effects plus { reads a = ^4 }", "gets its size from `size`"),
        ("effects get { size ^data = 4 }", "has a size already"),
        ("roles ^fetcher { address = place }", "unknown"),
        ("roles fetch { ^address }", "unknown operand"),
        ("roles fetch { ^adress = place }", "did you mean `address`?"),
    ];
    for (marked, words) in cases {
        assert_blamed(BASE, marked, words);
    }
}

#[test]
fn renaming_an_operand_cannot_lose_its_role() {
    let behaviour = "behaviour get: gather { with plain }";
    outcome(BASE, behaviour).unwrap();
    assert!(outcome(&BASE.replace("addresses", "places"), behaviour).unwrap_err().contains("`places` has no role"));
    let stated = "behaviour get: gather { with plain; roles address = places }";
    assert!(outcome(&BASE.replace("addresses", "places"), stated).is_ok());
}
