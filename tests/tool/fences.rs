//! The simulator has no caches, so the fences are compared with those that Intel's compiler emits.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::xegen_on;
use crate::{XEGEN, command, folder_with, ocloc, outcome, run};

/// Statements over the global and the local atomic `a` and `b`.
fn statements() -> Vec<String> {
    let mut all = [
        "barrier(CLK_LOCAL_MEM_FENCE)",
        "barrier(CLK_GLOBAL_MEM_FENCE)",
        "mem_fence(CLK_GLOBAL_MEM_FENCE)",
        "g[i + 300] = atomic_load(a + i)",
        "atomic_store(a + i, 3)",
        "intel_work_group_barrier_arrive(CLK_GLOBAL_MEM_FENCE, memory_scope_device)",
    ]
    .map(String::from)
    .to_vec();
    for scope in ["work_group", "device", "all_svm_devices"] {
        all.push(format!("work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_{scope})"));
        for order in ["relaxed", "acquire", "release", "acq_rel", "seq_cst"] {
            let how = format!("memory_order_{order}, memory_scope_{scope}");
            all.push(format!("atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, {how})"));
            all.push(format!("atomic_fetch_add_explicit(b + i, 2, {how})"));
            // Within a work-group, IGC's atomics flush a cache that its fences do not. Ours are a fence and an atomic.
            all.extend((scope != "work_group").then(|| format!("atomic_fetch_add_explicit(a + i, 2, {how})")));
        }
    }
    all
}

/// The fences, barriers and atomics of a kernel, in order.
fn ordering(visa: &str) -> Vec<String> {
    let opcodes = visa.lines().filter(|line| line.starts_with(' ')).filter_map(|line| line.split_whitespace().next());
    let mut found: Vec<_> = opcodes
        .filter(|opcode| ["fence", "barrier", "atomic", "flush"].iter().any(|word| opcode.contains(word)))
        .map(|opcode| if opcode.contains("atomic") { "atomic" } else { opcode }.to_owned())
        .collect();
    found.dedup();
    found
}

fn kernels_in(folder: &Path) -> BTreeMap<String, Vec<String>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let texts = paths.filter(|path| path.extension().is_some_and(|it| it == "visaasm")).map(fs::read_to_string);
    let named =
        |text: String| (text.split(".kernel \"").nth(1).unwrap().split('"').next().unwrap().into(), ordering(&text));
    texts.map(Result::unwrap).map(named).collect()
}

#[test]
fn each_order_and_scope_has_the_fences_of_intels_compiler() {
    for platform in ["tgllp", "dg2", "mtl", "pvc", "lnl", "bmg", "ptl"] {
        let mut statements = statements();
        if platform != "pvc" {
            statements.push("work_group_barrier(CLK_IMAGE_MEM_FENCE)".into());
        }
        let kernel = |(n, statement): (usize, &String)| {
            format!(
                "kernel void k{n}(global int *g, local int *l, global atomic_int *a, local atomic_int *b) {{
                    int i = get_global_id(0); l[i] = g[i]; g[i + 100] = 1; {statement}; g[i + 200] = l[i ^ 1] + g[i ^ 1];
                }}\n"
            )
        };
        let folder = folder_with(&[("k.cl", &statements.iter().enumerate().map(kernel).collect::<String>())]);
        let mut intel =
            command(folder.path(), ocloc(), &format!("-file k.cl -device {platform} -options -cl-std=CL3.0"));
        intel.envs([("IGC_ShaderDumpEnable", "1"), ("IGC_ShaderDumpRegexFilter", "visaasm")]);
        outcome(intel.env("IGC_DumpToCustomDir", folder.path())).succeeded();
        run(folder.path(), XEGEN, &format!("compile k.cl -p {platform} -cl-std=CL3.0 -o ours"));
        let (theirs, ours) = (kernels_in(folder.path()), kernels_in(&folder.path().join("ours")));
        for (n, statement) in statements.iter().enumerate() {
            // Our atomics also fence the other kind of memory, and our fence for images always empties the sampler.
            let is_local = |opcode: &str| opcode.contains("slm") || opcode.contains("fence_local");
            let counts = |opcode: &&String| match statement {
                _ if statement.contains("(a + i") => !is_local(opcode),
                _ if statement.contains("(b + i") => is_local(opcode) || *opcode == "atomic",
                _ => *opcode != "sampler_cache_flush" || platform == "tgllp",
            };
            let [ours, theirs] =
                [&ours, &theirs].map(|all| all[&format!("k{n}")].iter().filter(counts).collect::<Vec<_>>());
            assert_eq!(ours, theirs, "{statement} on {platform}");
        }
    }
}

#[test]
fn an_order_may_be_chosen_at_run_time() {
    let source = "kernel void k(int order, int scope) { atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, order, scope); }";
    let found = ordering(&xegen_on("k.cl", source, "compile k.cl -p dg2 -cl-std=CL3.0").succeeded());
    for fence in ["none.group", "invalidate.tile", "evict.tile"] {
        assert!(found.contains(&format!("lsc_fence.ugm.{fence}")), "{found:?}");
    }
}

#[test]
fn other_languages_and_named_barriers_release_to_the_device() {
    let source = "kernel void k(global atomic_int *a) { atomic_store(a + get_global_id(0), 3); }";
    let folder = folder_with(&[("k.cl", source)]);
    run(folder.path(), ocloc(), "-file k.cl -device ptl -options -cl-std=CL3.0 -spv_only -output k -output_no_suffix");
    let llvm = "define spir_kernel void @k(ptr addrspace(1) %a) {
        store atomic i32 3, ptr addrspace(1) %a seq_cst, align 4
        ret void
    }";
    for visa in
        [run(folder.path(), XEGEN, "compile k.spv -p ptl"), xegen_on("k.ll", llvm, "compile k.ll -p ptl").succeeded()]
    {
        let mut found = ordering(&visa);
        found.retain(|opcode| !opcode.contains(".slm."));
        assert_eq!(found, ["lsc_fence.ugm.evict.gpu", "atomic", "lsc_fence.ugm.invalidate.gpu"]);
    }
    for (scope, fence) in [("work_group", "lsc_fence.ugm.none.gpu"), ("device", "lsc_fence.ugm.evict.gpu")] {
        let source = format!(
            "kernel void k() {{ work_group_named_barrier(named_barrier_init(2), CLK_GLOBAL_MEM_FENCE, memory_scope_{scope}); }}"
        );
        assert_eq!(ordering(&xegen_on("k.cl", source, "compile k.cl -p ptl -cl-std=CL3.0").succeeded())[0], fence);
    }
}

#[test]
fn intrinsics_keep_their_caches_and_their_order() {
    let compile = |body: &str, platform: &str| {
        let source = format!(
            "#define G __attribute__((overloadable))
            G void __genisa_systemmemoryfence(bool); G int __genisa_movflag(int);
            G int __genisa_LSCAtomicInts(global int *, int, int, int, int, int);
            kernel void k(global int *p) {{ p += get_global_id(0); {body}; }}"
        );
        xegen_on("k.cl", source, &format!("compile k.cl -p {platform}"))
    };
    let system = |platform| ordering(&compile("__genisa_systemmemoryfence(true)", platform).succeeded());
    assert_eq!(system("bmg"), ["lsc_fence.tgm.evict.gpu", "lsc_fence.ugm.evict.sysrel"]);
    assert_eq!(system("pvc"), ["lsc_fence.tgm.none.gpu", "lsc_fence.ugm.evict.sysrel"]);

    let atomic = |cache: u32| compile(&format!("__genisa_LSCAtomicInts(p, 8, 5, 0, 10, {cache})"), "bmg");
    for (cache, message) in
        [(0, "lsc_atomic_xor.ugm "), (1, "lsc_atomic_xor.ugm.uc.uc "), (2, "lsc_atomic_xor.ugm.uc.wb ")]
    {
        let visa = atomic(cache).succeeded();
        assert!(visa.contains(message), "{visa}");
        xegen_on("k.visaasm", visa, "finalize --finalizer intel k.visaasm -p bmg").succeeded();
    }
    atomic(7).failed_with(1, &["an atomic cannot have these cache controls"]);
    compile("*p = __genisa_movflag(0)", "bmg").failed_with(1, &["movflag", "no meaning", "k.cl:4:", "bmg"]);
}
