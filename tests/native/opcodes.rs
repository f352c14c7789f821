//! The opcodes that only inline assembly or another compiler's vISA has, in xegen's finalizer.

use std::fs;

use rayon::prelude::*;
use xegen::Platform;
use xegen::internals::native::{Code, Instruction};

use crate::simulate::folder_with;
use crate::{intel, said, xegen};

const HEAD: &str = r#".version 4.2
.kernel "k"
.decl A v_type=G type=f num_elts=128 align=GRF
.decl U v_type=G type=ud num_elts=128 align=GRF
.decl H v_type=G type=hf num_elts=128 align=GRF
.decl W v_type=G type=uw num_elts=64 align=GRF
.decl D v_type=G type=ud num_elts=256 align=GRF
.decl P v_type=P num_elts=32
.decl T v_type=T num_elts=1
.decl S v_type=S num_elts=1
.input A offset=64 size=512
.input U offset=576 size=512
.input H offset=1088 size=256
.input W offset=1344 size=128
.kernel_attr Target="3d"
.kernel_attr SimdSize=32
.function "entry"
entry:
movs (M1_NM, 1) T(0) 0x5:ud
movs (M1_NM, 1) S(0) 0x3:ud
"#;

/// The first message of `line` to a unit, as a finalizer sends it.
fn sent(line: &str, platform: Platform, finalizer: &str, unit: &str) -> Instruction {
    let (folder, is_old) = (folder_with(""), ["tgllp", "dg2"].contains(&platform.name()));
    let keep = if is_old { "oword_st (8) T 0x0:ud D.0" } else { "lsc_store.slm (M1, 16) flat[U]:a32 D:d32" };
    fs::write(folder.path().join("k.visaasm"), format!("{HEAD}{line}\n{keep}\nret (M1, 1)\n")).unwrap();
    let (status, message) =
        xegen(folder.path(), &format!("finalize k.visaasm -p {platform} --finalizer {finalizer} -o ."));
    assert_eq!(status, 0, "{line}: {message}");
    let bytes = intel::assemble(&fs::read_to_string(folder.path().join("k.asm")).unwrap(), platform).unwrap();
    let mut all = Code::decode(&bytes, platform).unwrap().instructions.into_iter().map(|it| it.instruction);
    let is_prolog = |it: &Instruction| it.extended_descriptor >> 24 == 0xff || it.descriptor & 0xff == 0xfd;
    all.find(|it| it.unit.to_string() == unit && !is_prolog(it)).unwrap_or_else(|| panic!("{line} by {finalizer}"))
}

#[test]
fn rare_messages_are_those_of_intels_finalizer() {
    let grid = "A(0,0)<0;1,0> A(0,1)<0;1,0> A(0,2)<0;1,0> A(0,3)<0;1,0>";
    let (unorm, more) = (format!("sample_unorm.RGA.8-full S T {grid} D.0"), "A(0,4)<0;1,0> 0x1:ud 0x2:ud");
    let avs = format!("avs.RG T S {grid} {more} AVS_8_FULL A(0,5)<0;1,0> AVS_16x8 0x1:ub D.0");
    let cases = [
        ("bmg", "rc", "rt_write_3d.<LRTW><PS> (M1, 16) T %null.0 A.0 A.64 A.128 A.256"),
        ("bmg", "rc", "rt_write_3d.<CM><NULLRT> (M5, 16) T %null.0 H.0 H.64 H.128 H.192"),
        ("dg2", "rc", "rt_write_3d.<RTI><O><Z> (M1, 16) T %null.0 0x2:ub W.0 A.0 A.64 A.128 A.192 A.256"),
        ("tgllp", "rc", "rt_write_3d.<RTI><ST><NULLRT> (M1, 8) T %null.0 0x2:ub A.0 A.64 A.128 A.192 W.0"),
        ("dg2", "urb", "urb_write_3d (M1, 8) 4 3 U.0 U.64 U.128 A.0"),
        ("bmg", "ugm", "wait 0x0:ub\nlsc_load.ugm (M1, 16) D:d32x2 flat[U]:a32"),
        ("bmg", "ugm", "lsc_apndctr_atomic_add.ugm (M1, 16) D:d32 bti(0x4) U:d32"),
        ("bmg", "ugm", "lsc_apndctr_atomic_sub.ugm.uc.wb (M1, 32) D:d32 bss(U(0,0)) U:d32"),
        ("bmg", "tgm", "lsc_read_state_info.tgm D bti(0x4)[U]"),
        ("bmg", "ugm", "lsc_load_strided.ugm (M1, 16) D:d32x2 flat[U, 0x10]:a32"),
        ("dg2", "dc0", "qw_gather.1 (M1, 8) %slm U.0 D.0"),
        ("tgllp", "smpl", &unorm),
        ("tgllp", "smpl", &avs),
        ("tgllp", "vme", "vme_ime (3,7) T U.0 U.128 W.0 W.32 A.0 D.0"),
        ("tgllp", "cre", "vme_sic T U.0 A.0 D.0"),
        ("tgllp", "cre", "vme_fbr (0x1:ub,0x2:ub,0x3:ub) T U.0 A.0 D.0"),
    ];
    cases.par_iter().for_each(|&(platform, unit, line)| {
        let [ours, theirs] = ["xegen", "intel"].map(|finalizer| {
            let it = sent(line, platform.parse().unwrap(), finalizer, unit);
            (it.opcode, it.lanes, it.first_lane, it.descriptor, it.extended_descriptor, it.second_length)
        });
        assert_eq!(ours, theirs, "{line}");
    });
}

/// The bits are Mesa's, in `lower_fb_write_logical_send`. Intel's finalizer still sends those of the older platforms.
#[test]
fn a_write_of_pixels_says_what_it_has() {
    let write = |line: &str| sent(line, "bmg".parse().unwrap(), "xegen", "rc");
    let it = write("rt_write_3d.<RTI><O><Z> (M1, 16) T %null.0 0x2:ub W.0 A.0 A.64 A.128 A.192 A.256");
    assert_eq!(it.extended_descriptor, 2 << 21 | 1 << 13 | 1 << 12);
    let it = write("rt_write_3d.<A><O><Z> (M1, 32) T %null.0 A.0 W.0 A.0 A.128 A.256 A.384 A.0");
    assert!(it.indirect_extended && it.descriptor >> 8 & 7 == 1);
}

#[test]
fn rare_opcodes_give_the_right_values() {
    let (x, factor) = (|lane: usize| (lane + 1) as f32, |at: usize| (at + 1) as f32);
    let plane = |lane: usize| {
        let pair = |at: usize| if at < 16 { x(at) } else { 2.0 * x(at - 16) };
        factor(0) * pair(lane / 8 * 16 + lane % 8) + factor(1) * pair(lane / 8 * 16 + 8 + lane % 8) + factor(3)
    };
    let first = "(0,0)<0;1,0>";
    let (old, all) = (&["tgllp", "dg2"][..], &["tgllp", "dg2", "bmg"][..]);
    let offsets = ".decl O v_type=G type=ud num_elts=16 align=GRF\nmov (M1, 16) O(0,0)<1> %1(0,0)<1;1,0>\n";
    type Expected<'a> = &'a (dyn Fn(usize) -> f32 + Sync);
    let cases: [(&[&str], String, Expected); 6] = [
        (all, "lrp (M1, 16) %0(0,0)<1> 0.25:f %1(0,0)<1;1,0> 8.0:f".into(), &|lane| x(lane) / 4.0 + 6.0),
        (all, format!("line (M1, 16) %0(0,0)<1> %1{first} %1(0,0)<1;1,0>"), &|lane| x(lane) + factor(3)),
        (all, format!("plane (M1, 16) %0(0,0)<1> %1{first} %2(0,0)<1;1,0>"), &plane),
        (&["dg2", "bmg"], "lsc_load_strided.slm (M1, 16) %0:d32 flat[%3, 0x8]:a32".into(), &|lane| 20.0 * lane as f32),
        (old, format!("{offsets}gather.4 (M1, 16) %%slm 0x3:ud O.0 %0.0"), &|lane| 10.0 * (lane + 4) as f32),
        (
            old,
            format!(
                "{offsets}.decl Q v_type=G type=f num_elts=32 align=GRF\nshl (M1, 16) O(0,0)<1> O(0,0)<1;1,0> 0x3:uw
                qw_gather.1 (M1, 16) %%slm O.0 Q.0\nmov (M1, 16) %0(0,0)<1> Q(0,1)<2;1,0>"
            ),
            &|lane| 10.0 * (2 * lane + 3) as f32,
        ),
    ];
    for (platforms, text, expected) in cases {
        let (text, values) = (text.replace('\n', "\\n"), Vec::from_iter((0..16).map(|it| expected(it).to_string())));
        let folder = folder_with(&format!(
            "/*!\n[config]\nglobal_size: 16 0 0\nlocal_size: 16 0 0\nkernel_name: k\n[test]
            arg_out: 0 buffer float[16] {}\narg_in: 1 int 0\n!*/
            __attribute__((intel_reqd_sub_group_size(16))) kernel void k(global float *out, int zero) {{
                volatile local float table[64];
                int id = get_local_id(0);
                for (int at = id; at < 64; at += 16) table[at] = 10 * at;
                barrier(CLK_LOCAL_MEM_FENCE);
                float x = id + 1, result;
                __asm__ volatile(\"{text}\" : \"=rw\"(result) : \"rw\"(x), \"rw\"((float2)(x, 2 * x)), \"rw\"(zero * id));
                out[id] = result;
            }}",
            values.join(" ")
        ));
        for platform in platforms {
            let (_, message) = said(folder.path(), &format!("test k.cl -p {platform} --native --finalizer xegen"));
            assert!(message.ends_with("1 passed, 0 failed, 0 skipped\n"), "{text} on {platform}: {message}");
        }
    }
}
