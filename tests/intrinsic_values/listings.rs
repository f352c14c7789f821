//! What Intel's disassembler reads in the machine code of intrinsics that IGC cannot be made to compile. Each test names
//! the function of IGC that sends the same.

use std::process::Command;

use itertools::Itertools;
use xegen::internals::native::Zebin;

use crate::launch::Launch;

/// Each instruction with the disassembler's comment, which describes a message.
fn listing(kernel: &Launch, target: &str) -> Vec<String> {
    kernel.xegen("compile", &format!("-p {target} --finalizer xegen --emit zebin -o k.bin")).unwrap();
    let binary = std::fs::read(kernel.path("k.bin")).unwrap();
    std::fs::write(kernel.path("code"), Zebin::read(&binary).unwrap().code().unwrap()[0].1).unwrap();
    let tools = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tools/current-igc")).output().unwrap().stdout;
    let mut iga = Command::new(format!("{}/iga64", String::from_utf8(tools).unwrap().lines().last().unwrap()));
    let (_, encoding) =
        [("tgllp", "12p1"), ("dg2", "xehpg"), ("bmg", "xe2")].into_iter().find(|it| target.starts_with(it.0)).unwrap();
    let text = String::from_utf8(
        iga.args(["-d", &format!("-p={encoding}")]).arg(kernel.path("code")).output().unwrap().stdout,
    )
    .unwrap();
    crate::evidence::note_calls("source", &kernel.path("k.cl"), &[target.split(' ').next().unwrap()]);
    text.lines().map(|line| line.split_whitespace().join(" ")).collect()
}

fn kernel(declarations: &str, body: &str) -> Launch {
    Launch::of(&format!(
        "{declarations} kernel void k(volatile global uint *p) {{ uint i = get_global_id(0); {body} }}"
    ))
}

/// What it says of each message to a unit.
fn said_of(lines: &[String], unit: &str) -> Vec<String> {
    let sent = lines.iter().filter(|it| it.contains(&format!("send.{unit} ")));
    sent.map(|it| it.split_once("// ").unwrap().1.to_owned()).collect()
}

/// Whether the thread waits for the answer to the first instruction that has one text, before the next that has another.
fn waits(lines: &[String], message: &str, next: &str) -> bool {
    let mut lines = lines.iter().skip_while(|it| !it.contains(message));
    let token = lines.next().unwrap().split_once('$').unwrap().1.split(|it: char| !it.is_ascii_digit()).next().unwrap();
    lines.take_while(|it| !it.contains(next)).any(|it| it.contains(&format!("${token}.dst")))
}

/// `emitTraceRay`, `emitRayQueryCheckRelease`, `emitBTD` and `emitReadTraceRaySync`.
#[test]
fn rays_are_traced_and_shaders_spawned() {
    let kernel = crate::rays::kernel(
        "__genisa_ReadTraceRaySync(__genisa_TraceRaySync(64, i)); p[i] = 1;
        __genisa_RayQueryCheck(true), __genisa_TraceRayAsync(64, i), __genisa_RayQueryRelease(true);
        __genisa_BindlessThreadDispatch(64, (ushort)i, 128), __genisa_StackIDRelease((ushort)i, true);",
    );
    for (target, lanes, rays, records) in [("dg2", 8, 1, 2), ("dg2", 16, 2, 4), ("bmg", 16, 1, 2)] {
        let lines = listing(&kernel, &format!("{target} --simd {lanes}"));
        let traces = [(rays, 1), (1, 0), (rays, 0), (1, 0)]
            .map(|(sent, back)| format!("wr:1+{sent}, rd:{back}; simd{lanes} trace ray"));
        assert_eq!(said_of(&lines, "rta"), traces, "{target}");
        assert_eq!(
            said_of(&lines, "btd"),
            vec![format!("wr:2+{records}, rd:0; bindless simd{lanes} spawn thread"); 2],
            "{target}"
        );
        assert!(waits(&lines, "send.rta", "store.ugm"), "{target}: {lines:#?}");
    }
}

/// `CShader::URBFence` and `emitFastClearSend`.
#[test]
fn the_urb_is_fenced_and_a_page_cleared() {
    let fence = kernel("G void __genisa_urbfence(void);", "__genisa_urbfence(); p[i] = 1;");
    for (platform, text) in [("dg2", "urb fence"), ("bmg", "fence.urb.evict.local")] {
        let lines = listing(&fence, platform);
        assert_eq!(said_of(&lines, "urb"), [format!("wr:1+0, rd:1; {text}")]);
        assert!(waits(&lines, "send.urb", "store.ugm"), "{platform}: {lines:#?}");
    }
    let clear = kernel("G void __genisa_HDCCCSFastClear(uint4);", "__genisa_HDCCCSFastClear(*(global uint4 *)p);");
    assert_eq!(said_of(&listing(&clear, "dg2"), "dcro"), ["wr:1h+0, rd:0; A64 page CCS update operation"]);
}

/// `EOTGateway` sends the thread's header. The unit is that of the finalizer's `getEOTSFID`.
#[test]
fn a_thread_that_exits_sends_what_its_end_would() {
    let kernel = kernel("G void __genisa_thread_exit(void);", "if (p[0]) __genisa_thread_exit(); p[1] = 1;");
    for platform in ["tgllp", "dg2", "bmg"] {
        let lines = listing(&kernel, platform);
        let ends = lines.iter().filter(|it| it.contains("EOT")).map(|line| {
            let words = line.split(' ').collect_vec();
            (words[1], words[5..8].join(" "), line.split_once("// ").unwrap().1)
        });
        let mut before = lines.iter().take_while(|it| !it.contains("EOT")).skip_while(|it| !it.contains(" cmp "));
        assert!(before.any(|it| it.contains("mov (8|M0)") && it.contains(" r0.0<")), "{platform}: {lines:#?}");
        let [early, last] = &ends.collect_vec()[..] else { panic!("{lines:#?}") };
        assert_eq!((early, early.2), (last, "wr:1+0, rd:0; end of thread"));
    }
}

/// `emitSourceValue`, `emitMovIdentity` and the case of `evaluateSampler`: a value is waited for, though nothing needs it.
#[test]
fn a_value_that_is_kept_is_waited_for() {
    let declarations =
        "G void __genisa_source_value(uint), __genisa_mov_identity(uint), __genisa_evaluateSampler(float4);
        G float4 __genisa_sampleLptr(float, float, float, float, float, surface, surface, surface, int, int, int);";
    for (call, message) in [
        ("__genisa_source_value(p[i + 64])", "load.ugm.d32.a64"),
        ("__genisa_mov_identity(p[i + 64])", "load.ugm.d32.a64"),
        (
            "__genisa_evaluateSampler(__genisa_sampleLptr(1.f, i, 3.f, 0.f, 0.f, 0, (surface)64, (surface)0, 0, 0, 0))",
            "send.smpl",
        ),
    ] {
        let lines = listing(&kernel(declarations, &format!("{call};")), "bmg --simd 16");
        assert!(waits(&lines, message, "illegal"), "{call}: {lines:#?}");
    }
}

/// `emitDummyInst`, `emitDebugPlaceholder`, and the case of `software_exception`.
#[test]
fn placeholders_and_exceptions_are_one_instruction() {
    for (name, opcode, operands) in [
        ("dummyInst", "mov (1|M0)", "null<1>:ud r0.0<0;1,0>:ud"),
        ("CatchAllDebugLine", "mov (1|M0)", "null<1>:ud r0.0<0;1,0>:ud"),
        ("software_exception", "or (1|M0)", "cr0.1<1>:ud cr0.1<0;1,0>:ud 0x20000000:ud"),
    ] {
        let lines = listing(&kernel(&format!("G void __genisa_{name}(void);"), &format!("__genisa_{name}();")), "bmg");
        let own = lines.iter().filter(|it| it.starts_with(&format!("(W) {opcode} {operands}")));
        assert_eq!(own.count(), 1, "{name}: {lines:#?}");
    }
}
