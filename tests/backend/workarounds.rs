//! The simulator has none of the hardware's faults, so these read the code and what goes with it.

use crate::support::{xegen_in, xegen_on};

const GATHER: &str = "kernel void k(global int *p) { p[0] = p[get_global_id(0)]; }";
const RECURSION: &str = "int f(int n) { return n < 2 ? n : f(n - 1) * f(n - 2) + 1; }
    kernel void k(global int *p) { p[get_global_id(0)] = f(*p); }";

#[test]
fn a_message_is_repeated_for_each_upper_half_of_its_addresses() {
    let loops = |options: &str| {
        let visa = xegen_on("k.cl", GATHER, &format!("compile k.cl --simd 16 -p {options}")).succeeded();
        visa.matches("goto").count()
    };
    assert_eq!([loops("tgllp"), loops("tgllp -cl-intel-disable-a64WA"), loops("dg2")], [2, 0, 0]);
}

#[test]
fn the_finalizer_is_told_of_each_platforms_workarounds() {
    let all =
        ["-noMaskWA", "-waClearHDCWrite", "-LSCFenceWA", "-noSendSrcDstOverlap", "-samplerHeaderWA", "-fusedCallWA"];
    for (platform, wanted) in [
        ("tgllp", &["-noMaskWA", "-waClearHDCWrite", "-fusedCallWA"][..]),
        ("dg2", &["-LSCFenceWA", "-fusedCallWA"]),
        ("mtl", &["-noSendSrcDstOverlap", "-fusedCallWA"]),
        ("pvc", &["-noSendSrcDstOverlap"]),
        ("ptl", &["-samplerHeaderWA"]),
    ] {
        let visa = xegen_on("k.cl", RECURSION, &format!("compile k.cl -p {platform}")).succeeded();
        xegen_on("k.visaasm", &visa, &format!("finalize k.visaasm -p {platform}")).succeeded();
        let options = visa.lines().find(|line| line.starts_with("//Build option")).unwrap();
        assert_eq!(all.into_iter().filter(|option| options.contains(option)).collect::<Vec<_>>(), wanted, "{platform}");
    }
}

#[test]
fn fused_threads_nest_no_calls_at_simd32() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), RECURSION).unwrap();
    let facts = |options: &str| {
        xegen_in(folder.path(), &format!("compile k.cl --emit zebin -o k.bin -p {options}")).succeeded();
        let binary = String::from_utf8_lossy(&std::fs::read(folder.path().join("k.bin")).unwrap()).into_owned();
        (binary.contains("simd_size: 32"), binary.contains("require_disable_eufusion: true"))
    };
    assert_eq!(
        [facts("dg2"), facts("dg2 --simd 32"), facts("mtl --simd 32")],
        [(false, false), (true, true), (true, false)]
    );
}
