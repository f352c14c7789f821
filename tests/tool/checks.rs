//! Mistakes in a program that the simulator must name, and what it must let pass.

use rayon::prelude::*;

use crate::support::xegen_on;

/// Each line with a comment is one that a message must name.
const PRODUCT: &str = "kernel void product(global float *a, global float *b, global float *c, local float *spare) {
    local float left[8][COLUMNS], right[8][8];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float parts[4] = {0}, sum START; // 4
    for (int step = 0; step < 16; step += 8) {
        left[y][x] = a[row * 16 + step + x]; // 6
        right[y][x] = spare[y * 8 + x] = b[(step + y) * 16 + column]; // 7
        BARRIER;
        for (int k = 0; k < 8; k++)
            parts[k % PARTS] += left[y][k] * right[k][x]; // 10
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (float *part = parts; part < parts + WALK; part++)
        sum += *part; // 14
    c[row * 16 + column] = sum; // 15
}";

fn product(options: &str, changed: &str, spare: u32) -> crate::Outcome {
    let right = ["COLUMNS=8", "START==0", "BARRIER=barrier(CLK_LOCAL_MEM_FENCE)", "PARTS=4", "WALK=4"];
    let name = |definition: &str| definition.split('=').next().unwrap().to_owned();
    let defined = right.map(|it| format!("-D{}", if name(it) == name(changed) { changed } else { it })).join(" ");
    let buffers = ["a", "b", "c"].map(|name| format!("--arg {name}=zeros:float:256")).join(" ");
    let line = format!("run k.cl {options} -w --global 16,16 --local 8,8 {buffers} --arg spare={spare} {defined}");
    xegen_on("k.cl", PRODUCT, &line)
}

#[test]
fn each_planted_mistake_is_named() {
    ["-p bmg", "-p dg2", "-p bmg --native", "-p tgllp --simd 8"].par_iter().for_each(|options| {
        product(options, "", 256).succeeded();
        for (changed, spare, words) in [
            ("PARTS=5", 256, &["k.cl:10:", "index 4 of the private variable `parts`", "global id 0,0,0"][..]),
            ("WALK=5", 256, &["k.cl:14:", "offset 16 of the private variable `parts`, which has 16"]),
            (
                "START=",
                256,
                &["k.cl:15:", "the private variable `sum` of k.cl:4, which was not set", "global id 0,0,0"],
            ),
            ("COLUMNS=7", 256, &["k.cl:6:", "index 7 of the local variable `left`", "global id 7,0,0"]),
            ("", 64, &["k.cl:7:", "offset 64 of argument 3 (`spare`), which has 64", "global id 0,2,0"]),
            (
                "BARRIER=",
                256,
                &["k.cl:7: race on local memory", "the local variable `right`", "at k.cl:10", "global id"],
            ),
        ] {
            product(options, changed, spare).failed_with(1, words);
        }
    });
}

#[test]
fn without_checks_optimization_hides_a_mistake() {
    product("-p bmg --no-checks", "START=", 256).succeeded();
}

#[test]
fn the_unset_variable_is_found_among_others() {
    let source = "typedef struct { int count; float4 color; } Pixel;
        kernel void k(global float *out, int n) {
            float first, table[5], last; Pixel pixel; global float *target;
            if (n != 0) first = 1;
            for (int i = 0; i < 5 - (n == 1); i++) table[i] = i;
            if (n != 2) last = 1;
            if (n != 3) pixel.color = 1;
            if (n != 4) target = out;
            if (get_global_id(0) > 40) *target = first + table[get_global_id(0) % 5] + last + pixel.color.w;
        }";
    let line = |n| format!("run k.cl -p bmg -w --global 64 --arg out=zeros:float:1 --arg n={n}");
    for (n, name) in ["first", "table", "last", "pixel", "target"].into_iter().enumerate() {
        xegen_on("k.cl", source, &line(n)).failed_with(1, &[&format!("the private variable `{name}` of k.cl:3")]);
    }
    xegen_on("k.cl", source, &line(5)).succeeded();
}

#[test]
fn what_the_language_allows_is_no_fault() {
    let source = "typedef struct { char tag; long unused; float value; } Record;
        float twice(float x) { return 2 * x; }
        kernel void k(global float *out, global Record *records, global float3 *triples, int n) {
            float later, whole, rows[3][4], others[2] = {1, 2}, *flat = &rows[0][0], *end = &rows[2][4];
            while (flat != end) *flat++ = n;
            if (n > 9) later = 1;
            float copy = later, *either = n ? others : rows[1];
            Record record;
            record.tag = 1;
            record.value = fract(twice(n), &whole);
            float3 triple;
            triple.x = triple.y = triple.z = whole;
            *records = record;
            *triples = triple + vload3(3, &rows[0][0]);
            *out = (n > 9 ? copy : 0) + either[n];
        }";
    let buffers = "--arg out=zeros:float:1 --arg records=zeros:char:24 --arg triples=zeros:float3:1";
    for platform in ["bmg", "dg2"] {
        xegen_on("k.cl", source, &format!("run k.cl -p {platform} -w --global 1 {buffers} --arg n=1")).succeeded();
    }
}

#[test]
fn a_2d_block_names_the_rule_that_it_breaks() {
    let source = "__attribute__((intel_reqd_sub_group_size(16))) kernel void k(global uint *a, int width, int pitch) {
        uint rows[8];
        intel_sub_group_2d_block_read_32b_8r16x1c(a, width, 8, pitch, (int2)(0, 0), rows);
        a[get_global_id(0)] = rows[1];
    }";
    for native in ["", " --native"] {
        let run = |width, pitch| {
            let arguments = format!("--arg a=zeros:uint:1024 --arg width={width} --arg pitch={pitch}");
            xegen_on("k.cl", source, &format!("run k.cl -p bmg{native} --global 16 {arguments}"))
        };
        run(64, 80).succeeded();
        run(64, 72).failed_with(1, &["k.cl:3:", "pitch of 72 bytes", "a multiple of 16", "global id 0,0,0"]);
        run(128, 64).failed_with(1, &["k.cl:3:", "less than its width"]);
        run(32, 64).failed_with(1, &["k.cl:3:", "is 32 bytes wide"]);
    }
}

/// Each work-group adds up its values, and the one that finishes last adds up the sums.
const TOTAL: &str = "kernel void total(global int *parts, global int *sums, global atomic_int *done) {
    int group = get_group_id(0), sum = 0;
    parts[get_global_id(0)] = get_global_id(0) + 1; // 3
    BARRIER;
    if (get_local_id(0) != 0) return;
    for (int i = 0; i < 64; i++) sum += parts[64 * group + i]; // 6
    sums[group] = sum; // 7
    if (atomic_fetch_add_explicit(done, 1, ORDER, SCOPE) == 3)
        sums[4] = sums[0] + sums[1] + sums[2] + sums[3]; // 9
}";

#[test]
fn a_missing_fence_or_scope_is_a_race_on_global_memory() {
    let targets =
        ["-p bmg", "-p dg2 --native", "-p cri --native --finalizer xegen", "-p tgllp", "-p ptl --compiler igc"];
    targets.par_iter().for_each(|options| {
        let total = |barrier: &str, order: &str, scope: &str, more: &str| {
            let defined = format!("-DBARRIER={barrier} -DORDER=memory_order_{order} -DSCOPE=memory_scope_{scope}");
            let buffers = "--arg parts=zeros:int:256 --arg sums=zeros:int:5 --arg done=zeros:int:1";
            let line = format!("run k.cl {options} -cl-std=CL3.0 --global 256 --local 64 {buffers} {defined} {more}");
            xegen_on("k.cl", TOTAL, &line)
        };
        let lines = |all: [&'static str; 2]| if options.contains("igc") { ["", ""] } else { all };
        let fenced = "barrier(CLK_GLOBAL_MEM_FENCE)";
        total(fenced, "acq_rel", "device", "").succeeded();
        for barrier in ["", "barrier(CLK_LOCAL_MEM_FENCE)"] {
            let [first, second] = lines(["k.cl:3", "k.cl:6"]);
            total(barrier, "acq_rel", "device", "")
                .failed_with(1, &["race on global memory", "`parts`", first, second]);
        }
        // The older fence has no scope.
        let narrow = (!options.contains("tgllp") && !options.contains("igc")).then_some(("acq_rel", "work_group"));
        for (order, scope) in ["relaxed", "release", "acquire"].map(|it| (it, "device")).into_iter().chain(narrow) {
            let [first, second] = lines(["k.cl:9: race on global", "at k.cl:7"]);
            total(fenced, order, scope, "")
                .failed_with(1, &["`sums`", "of work-group", "device's scope", first, second]);
        }
        total("", "relaxed", "device", "--no-checks").succeeded();
    });
}

#[test]
fn only_accesses_that_can_change_a_result_race() {
    let run = |body: &str, local: u32| {
        let source = format!("kernel void k(global int *x) {{ int i = get_global_id(0); {body}; }}");
        xegen_on("k.cl", &source, &format!("run k.cl -p bmg --global 256 --local {local} --arg x=zeros:int:300"))
    };
    let harmless = [
        "x[299] = 7; x[i] = *(volatile global int *)(x + 299)",
        "((global char *)x)[i * 37 % 256] = i",
        "int old; do old = *(volatile global int *)x; while (atomic_cmpxchg(x, old, old + i) != old)",
    ];
    let harmful = [
        "x[0] = i + 1",
        "x[i] = x[i + 32] + 1",
        "x[i] = -1; ((global char *)x)[(4 * i + 129) % 1024] = 5",
        "if (i == 0) x[0] = 1000; else atomic_inc(x)",
    ];
    [32, 256].par_iter().for_each(|&local| {
        harmless.iter().for_each(|body| _ = run(body, local).succeeded());
        harmful.iter().for_each(|body| run(body, local).failed_with(1, &["race on global memory"]));
    });
}
